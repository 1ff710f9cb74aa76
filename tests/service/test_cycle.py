"""The monthly cycle: append, refit, and choose between versions."""

import numpy as np
import pandas as pd
import pytest

from tests.support.results import EVERYTHING, same

RETURNS = ["date", "asset", "ret_next"]


def live(frame, month):
    return frame[frame.date == month].assign(ret_next=np.nan)


def windows(results):
    return [(result["trained_windows"], result["reused_windows"]) for result in results]


def test_appends_and_refits_equal_a_fresh_fit_and_leave_old_versions_alone(api, empty, frame, specs):
    empty.upload("stocks", pd.concat([frame[frame.date < "2015-11"], live(frame, "2015-11")]))
    empty.fit_all("stocks", specs)
    first = {path: empty.history(path) for path in EVERYTHING}

    # November's returns complete a window of each kind. Nothing waits between these two.
    closing = empty.send_panel("stocks/months", frame[frame.date == "2015-11"][RETURNS])
    assert empty.append("stocks", live(frame, "2015-12").to_csv())["version"] == 3
    assert empty.finish(closing)["result"]["closed_months"] == ["2015-11"]
    assert windows(empty.refit(*specs)) == [(1, 5), (1, 5), (1, 5), (1, 2), (1, 2)]

    later = empty.append("stocks", frame[frame.date > "2015-12"])
    assert later["warnings"] == ["2015-12 is left open. Send its returns to close it."]
    empty.append("stocks", frame[frame.date == "2015-12"][RETURNS])
    assert windows(empty.refit(*specs)) == [(0, 6), (0, 6), (0, 6), (0, 3), (0, 3)]

    for path in EVERYTHING:
        same(empty.history(path), api.history(path))
        same(empty.table(path, version=1, **{"from": "1900-01"}), first[path])
    ours, theirs = (service.get("/v1/panels/stocks").json() for service in (empty, api))
    assert (ours.pop("version"), theirs.pop("version")) == (5, 1)
    assert ours | {"report": None} == theirs | {"report": None}
    assert empty.get("/v1/panels/stocks?version=1").json()["last_month"] == "2015-11"


@pytest.mark.usually_on("deployed")
def test_restating_a_month_retrains_only_the_windows_that_read_it(api, empty, frame, specs):
    at = frame.date == "2015-03"
    empty.upload("stocks", frame.assign(value=frame.value.mask(at, -frame.value)))
    empty.fit_all("stocks", specs)
    assert "`restate`" in empty.finish(empty.send_panel("stocks/months", frame[at]), "failed")["error"]["detail"]
    restated = empty.append("stocks", frame[at], restate=True)
    assert (restated["version"], restated["restated_months"]) == (2, ["2015-03"])
    assert windows(empty.refit(*specs)) == [(1, 5), (1, 5), (1, 5), (1, 2), (1, 2)]
    for path in EVERYTHING:
        same(empty.history(path), api.history(path))

    for path, key, value in (("ols/premia", "characteristic", "premium"), ("linear/weights", "asset", "weight")):
        before, after = (
            empty.table(path, version=n, **{"from": "1900-01"}).set_index(["month", key])[value] for n in (1, 2)
        )
        expected = (after - before).loc[lambda change: change != 0]
        changes = empty.table(f"{path.split('/')[0]}/changes").set_index(["month", key])
        assert changes.change.abs().is_monotonic_decreasing
        assert changes.change.to_dict() == expected.to_dict() != {}


@pytest.fixture(scope="module")
def versioned(api, frame, specs):
    """The model `desk`, fitted to February and refitted to March."""
    api.upload("desk", frame[frame.date < "2016-03"])
    api.fit("desk", "desk", **specs["linear"])
    api.append("desk", frame[frame.date == "2016-03"])
    api.refit("desk")
    return api


def test_versions_are_listed_with_what_made_them(versioned):
    first, second = versioned.get("/v1/models/desk/versions").json()["data"]
    assert [(v["version"], v["panel_version"], v["state"], v["served"]) for v in (first, second)] == [
        (1, 1, "succeeded", False),
        (2, 2, "succeeded", True),
    ]
    assert (second["device"], second["libraries"]["numpy"], second["spec"]["train_months"]) == (
        "cpu",
        np.__version__,
        36,
    )
    assert [v["version"] for v in versioned.get("/v1/panels/desk/versions?after=1").json()["data"]] == [2]


def test_a_pinned_version_is_served_until_it_is_unpinned(versioned):
    def served():
        return versioned.table("desk/weights").month[0], versioned.get("/v1/models/desk").json()["pinned"]

    assert versioned.put("/v1/models/desk/pin", json={"version": 9}).status_code == 404
    versioned.put("/v1/models/desk/pin", json={"version": 1}).raise_for_status()
    assert served() == ("2016-02", 1)
    assert versioned.table("desk/weights", version=2).month[0] == "2016-03"
    versioned.delete("/v1/models/desk/pin").raise_for_status()
    assert served() == ("2016-03", None)


def test_the_newest_months_of_two_versions_are_compared(versioned):
    assert versioned.get("/v1/models/desk/changes").json()["meta"]["added_months"] == ["2016-03"]
    before, after = (versioned.table("desk/weights", version=n).set_index("asset").weight for n in (1, 2))
    changes = versioned.table("desk/changes", newest=True).set_index("asset").change
    assert changes.to_dict() == after.sub(before, fill_value=0).loc[lambda change: change != 0].to_dict()


def test_a_refit_does_not_overtake_an_append(versioned, frame):
    months = pd.period_range("2016-04", periods=300, freq="M").astype(str)
    long = pd.concat(live(frame, "2016-03").assign(date=month) for month in months).to_csv()
    appends = [versioned.send_panel("desk/months", long, dry_run=True) for _ in range(3)]
    refusal = versioned.post("/v1/models/desk/refits")
    assert (refusal.status_code, "Wait with GET /v1/jobs/" in refusal.json()["detail"]) == (409, True)
    assert len(versioned.finish(appends[-1])["result"]["report"]["open_months"]) == 300
    assert versioned.get("/v1/panels/desk").json()["version"] == 2


def test_a_dry_run_reports_and_stores_nothing(api, frame):
    blocks = api.count("blocks")
    report = api.finish(api.send_panel("dry", frame.assign(value=1), dry_run=True))["result"]["report"]
    assert (report["timing"], report["columns"]["mktcap"], len(report["coverage_by_month"])) == (
        "next",
        "market_cap",
        76,
    )
    assert (api.get("/v1/panels/dry").status_code, api.count("blocks"), api.count("upload_parts")) == (404, blocks, 0)


def test_coverage_by_month_and_characteristic(api, frame):
    rows = pd.DataFrame(api.get("/v1/panels/stocks/coverage").json()["data"])
    assert rows[rows.characteristic == "value"].present.tolist() == frame.groupby("date").value.count().tolist()
    assert api.get("/v1/panels/stocks/coverage?month=1990-01").status_code == 404


def test_appends_and_betas_use_the_newest_factors_and_name_a_month_that_they_lack(api, frame):
    frame = frame[frame.date <= "2011-01"]
    earned = pd.period_range("2010-01", "2011-02", freq="M").astype(str)
    factors = pd.DataFrame({"date": earned, "market": np.sin(range(14)) / 20, "RF": np.arange(14) / 1e4})
    api.upload_factors("rates", factors[:-1].to_csv().encode())
    old, new = frame[frame.date < "2011-01"], frame[frame.date == "2011-01"]
    api.upload("raw", old.drop(columns="ret_next"), returns=old[RETURNS], risk_free="rates")
    api.finish(api.post("/v1/panels/raw/betas", json={"name": "raw-betas", "factors": ["rates"], "min_months": 6}))
    api.fit("on-betas", "raw-betas", kind="premia", estimator="ols", refit="month")

    assert "no RF for 2011-02" in api.finish(api.send_panel("raw/months", new), "failed")["error"]["detail"]
    api.finish(api.post("/v1/factors/rates/months", files={"file": factors[-1:].to_csv().encode()}))
    assert api.get(api.append("raw", new)["url"]).json()["report"]["risk_free"] == {"rates": 2}
    assert "/v1/panels/raw-betas/refits" in api.post("/v1/models/on-betas/refits").json()["detail"]
    api.finish(api.post("/v1/panels/raw-betas/refits"))
    assert windows(api.refit("on-betas")) == [(1, 7)]

    api.fit("raw", "raw", kind="policy", network="linear", train_months=6, valid_months=2)
    assert api.table("raw/returns").benchmark.iloc[-1] == pytest.approx((new.ret_next - 13e-4).fillna(0).mean())
    assert "/v1/panels/raw, /v1/panels/raw-betas" in api.delete("/v1/factors/rates").json()["detail"]
