"""Work and reads belong to the things that they looked up, and never to whatever has the name later."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from alembic import command
from sqlalchemy import event, text

from crosscut.jobs.queue import claim
from crosscut.jobs.submit import Submitter
from crosscut.store.schema import alembic_config
from crosscut_worker import score
from tests.support.inline import LINEAR, OLS, factor_file, small_frame

BOTH_STORES = pytest.mark.parametrize("api", ["sqlite", "postgres"], indirect=True)
SORTS = {"kind": "sorts", "characteristic": "value", "factors": ["f"]}
EVALUATION = {"kind": "evaluation", "compare": ["other"]}
FRAME = small_frame()


def elsewhere(act):
    """Run it as another caller would: in a thread that shares nothing with this request."""
    with ThreadPoolExecutor(1) as thread:
        thread.submit(act).result()


def just_before_submission(monkeypatch, act):
    """The next request has looked everything up, and has yet to commit its job."""
    submit = Submitter.submit

    def interrupted(*arguments):
        monkeypatch.setattr(Submitter, "submit", submit)
        elsewhere(act)
        return submit(*arguments)

    monkeypatch.setattr(Submitter, "submit", interrupted)


@BOTH_STORES
@pytest.mark.parametrize(("route", "body"), [("refits", None), ("analyses", {"kind": "universe"})])
def test_work_for_a_deleted_model_does_not_land_on_its_namesake(api, monkeypatch, route, body):
    def remake():
        api.delete("/v1/models/m").raise_for_status()
        api.fit("m", "second", **OLS)

    api.upload("first", FRAME)
    api.upload("second", small_frame(seed=1))
    api.fit("m", "first", **OLS)
    just_before_submission(monkeypatch, remake)
    assert api.post(f"/v1/models/m/{route}", json=body).status_code == 404
    assert (api.count("model_versions"), api.count("analyses")) == (1, 0)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("models", {"json": {"name": "m", "panel": "p", "spec": OLS}}),
        ("panels/p/betas", {"json": {"name": "b", "factors": ["f"], "min_months": 6}}),
        ("panels/p/months", {"files": {"file": FRAME[-40:].to_csv()}}),
    ],
)
def test_work_for_a_deleted_panel_does_not_land_on_its_namesake(api, monkeypatch, path, body):
    def remake():
        api.delete("/v1/panels/p").raise_for_status()
        api.upload("p", small_frame(seed=1))

    api.upload_factors("f", factor_file())
    api.upload("p", FRAME)
    just_before_submission(monkeypatch, remake)
    assert api.post(f"/v1/{path}", **body).status_code == 404
    assert (api.count("panel_versions"), api.count("models"), api.count("upload_parts")) == (1, 0, 0)


def test_a_slow_refit_does_not_put_older_data_in_a_newer_version(api, monkeypatch):
    api.upload("p", FRAME[:-40])
    api.fit("m", "p", **OLS)
    just_before_submission(monkeypatch, lambda: (api.append("p", FRAME[-40:]), api.refit("m")))
    assert api.post("/v1/models/m/refits").status_code == 409
    assert api.table("m/forecasts").month[0] == "2011-03"


@BOTH_STORES
@pytest.mark.parametrize("from_old_store", [False, True])
@pytest.mark.parametrize(("body", "path"), [(SORTS, "/v1/factors/f"), (EVALUATION, "/v1/models/other")])
def test_what_a_job_reads_is_held_and_a_retry_does_not_take_a_namesake(api, body, path, from_old_store):
    def make():
        return api.upload_factors("f", factor_file()) if body is SORTS else api.fit("other", "p", **OLS)

    api.upload("p", FRAME)
    api.fit("m", "p", **OLS)
    make()
    job = api.post("/v1/models/m/analyses", json=body).json()["id"]
    if from_old_store:
        with api.service.store.write() as session:
            session.execute(text("DROP TABLE job_inputs"))
            config = alembic_config()
            config.attributes["connection"] = session.connection()
            command.stamp(config, "0002")
            command.upgrade(config, "0003")
    assert job in api.delete(path).json()["detail"]
    api.post(f"/v1/jobs/{job}/cancel")
    api.post(f"/v1/jobs/{job}/retry").raise_for_status()
    api.post(f"/v1/jobs/{job}/cancel")
    api.delete(path).raise_for_status()
    make()
    refusal = api.post(f"/v1/jobs/{job}/retry")
    assert (refusal.status_code, f"{path}, which has been deleted" in refusal.json()["detail"]) == (409, True)


def test_an_append_waits_for_the_risk_free_rate_that_was_sent_before_it(api):
    api.upload_factors("f", factor_file())
    api.upload("p", FRAME[:-40], risk_free="f")
    rates = api.post("/v1/factors/f/months", files={"file": factor_file(scale=2)}, data={"restate": True})
    api.send_panel("p/months", FRAME[-40:])
    assert claim(api.service.store, "short", 60).job_id == rates.json()["id"]
    assert claim(api.service.store, "short", 60) is None


def at_each_query(api, read, interrupt):
    """Read once for each of the read's queries, and `interrupt` it just before that one. Yields each reply."""
    countdown = 0

    def count(*_):
        nonlocal countdown
        countdown -= 1
        if countdown == 0:
            elsewhere(interrupt)

    event.listen(api.service.store.reader, "before_cursor_execute", count)
    for place in range(1, 100):
        countdown = place
        reply = read()
        if countdown > 0:
            break
        yield reply
    event.remove(api.service.store.reader, "before_cursor_execute", count)


@pytest.mark.parametrize(
    ("route", "remade"),
    [
        ("forecasts", True),
        ("forecasts?asset=1", False),
        ("premia/summary", True),
        ("versions", False),
        ("export", False),
    ],
)
def test_a_read_that_a_deletion_interrupts_is_whole_or_404(api, route, remade):
    def rows(reply):
        """Those of `versions` and `export` differ from one fit to the next."""
        if route == "export":
            return len(reply.content) > 1000
        return len(reply.json()["data"]) if route == "versions" else reply.json()["data"]

    def fit(panel):
        api.delete("/v1/models/m")
        if panel:
            api.fit("m", panel, **OLS)

    expected = {}
    for panel, seed in (("second", 1), ("first", 0)):
        api.upload(panel, small_frame(seed))
        fit(panel)
        expected[panel] = rows(api.get(f"/v1/models/m/{route}"))
    fit("first")
    statuses = []
    for reply in at_each_query(api, lambda: api.get(f"/v1/models/m/{route}"), lambda: fit(remade and "second")):
        statuses.append(reply.status_code)
        if reply.is_success:
            named = "first" if route in ("versions", "export") else reply.json()["meta"]["panel"]
            assert rows(reply) == expected[named]
        fit("first")
    assert 404 in statuses
    assert set(statuses) <= {200, 404}


def test_a_read_of_an_analysis_that_is_deleted_meanwhile_is_404(api):
    def analyse():
        paths.append("/v1/models/" + api.analyse("m", kind="universe"))

    api.upload("p", FRAME)
    api.fit("m", "p", **OLS)
    paths = []
    analyse()
    whole = api.get(paths[-1]).json()["data"]
    for reply in at_each_query(api, lambda: api.get(paths[-1]), lambda: api.delete(paths[-1])):
        assert reply.status_code == 404 or reply.json()["data"] == whole
        analyse()


@pytest.mark.parametrize(
    ("spec", "role", "spoil", "said"),
    [
        (LINEAR, "weights", lambda values: 9 * values, "the weights sum to 9,"),
        (LINEAR, "weights", lambda values: values[1:], "weights output is not of the month's assets"),
        (OLS, "forecasts", lambda values: values * np.nan, "forecasts output is not finite"),
        (OLS, "sensitivities", lambda values: values + np.inf, "sensitivities output is not finite"),
    ],
)
def test_a_version_that_breaks_an_invariant_is_not_published(api, monkeypatch, spec, role, spoil, said):
    def spoiled(*arguments):
        roles = scorer(*arguments)
        values, details = roles[role]()
        return roles | {role: lambda: (spoil(values), details)}

    api.upload("p", FRAME[:-40])
    api.fit("m", "p", **spec)
    api.append("p", FRAME[-40:])
    scorer = getattr(score, f"_{spec['kind']}")
    monkeypatch.setattr(score, f"_{spec['kind']}", spoiled)
    # The second refit finds the spoiled output already stored.
    for _ in range(2):
        detail = api.finish(api.post("/v1/models/m/refits"), "failed")["error"]["detail"]
        assert ("in 2011-03" in detail, said in detail) == (True, True), detail
    assert api.get("/v1/models/m").json()["version"] == 1
