"""Uploads, submissions and their refusals."""

import pytest
from sqlalchemy import func, select

from crosscut.store.database import Store
from crosscut.store.tables import Block, Panel, PanelMonth, PanelVersion, UploadPart
from crosscut_engine.simulation import CHARACTERISTICS


def detail(response, status=422):
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()["detail"]


def test_a_panel_describes_itself(api, frame):
    panel = api.get("/v1/panels/stocks").json()
    assert panel.pop("report")["open_months"] == ["2016-03"]
    assert panel == {
        "name": "stocks",
        "version": 1,
        "rows": len(frame),
        "assets": frame.asset.nunique(),
        "first_month": "2009-12",
        "last_month": "2016-03",
        "open_months": ["2016-03"],
        "characteristics": CHARACTERISTICS,
        "labels": ["industry"],
        "betas": None,
    }


def test_a_model_gives_its_resolved_spec_and_windows(api):
    model = api.get("/v1/models/network").json()
    assert (model["spec"]["estimator"], model["spec"]["window_months"]) == ("nn-j1-m", 12)
    assert [window["known_at"] for window in model["windows"]] == [f"{year}-12" for year in range(2010, 2016)]
    assert len(model["windows"][0]["fit"]["members"]) == 2


def test_a_bad_file_stores_nothing_and_frees_its_name(api, frame):
    def counts():
        with Store(api.database_url).read() as session:
            tables = Block, Panel, PanelMonth, PanelVersion, UploadPart
            return [session.scalar(select(func.count()).select_from(table)) for table in tables]

    before, bad = counts(), frame.astype({"value": object})
    bad.loc[4999, "value"] = "oops"
    job = api.finish(api.send_panel("mended", bad.to_csv(index=False).encode()), "failed")
    assert (job["error"]["column"], job["error"]["row"], job["result"]) == ("value", 5000, None)
    assert counts() == before
    assert "no panel" in detail(api.get("/v1/panels/mended"), 404)
    assert "Upload it again" in detail(api.post(f"/v1/jobs/{job['id']}/retry"), 409)

    api.upload("mended", frame.to_csv(index=False).encode())
    assert counts()[0] == before[0], "the CSV's blocks are those of the Parquet file"


def test_names_in_use_are_refused(api, frame):
    assert "already exists" in detail(api.send_panel("stocks", frame), 409)
    assert "already exists" in detail(api.submit("ols", "stocks", kind="premia"), 409)


@pytest.mark.parametrize(
    ("fields", "said"),
    [({"timming": "next"}, "'timming'"), ({"timing": "later"}, "'lagged'"), ({"ignore": ["a", "b"]}, "commas")],
)
def test_bad_upload_fields_are_refused_at_once(api, fields, said):
    assert said in detail(api.send_panel("refused", b"date", **fields))


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({}, "kind"),
        ({"kind": "premia", "estimater": "ols"}, "Unknown field 'spec.estimater'"),
        ({"kind": "premia", "search": {"draws": 10**6}}, "CROSSCUT_MAX_DRAWS"),
        ({"kind": "premia", "estimator": "ols", "window_months": 120}, "no window to fit"),
        ({"kind": "policy", "train_months": 240}, "lower train_months"),
        ({"kind": "policy", "max_weight": 0.005}, "smallest cap that works is 0.008334"),
        ({"kind": "policy", "long_only": True, "max_short": 1}, "Choose one"),
        ({"kind": "policy", "utility": "loss_aversion", "max_weight": None, "max_short": None}, "unlimited leverage"),
        ({"kind": "policy", "utility": {"name": "crra", "loss": 2}}, "Unknown field"),
        ({"kind": "policy", "groups": {"a": ["size"], "b": ["SIZE"]}}, "appears twice"),
        ({"kind": "premia", "estimator": "nn-j3"}, "'nn-j1j2-m'"),
        ({"kind": "premia", "universe": {"characteristics": ["nope"]}}, "no characteristic 'nope'"),
        ({"kind": "premia", "penalty": {"multipliers": {"nope": 2}}}, "no characteristic 'nope'"),
        ({"kind": "premia", "estimator": "ols", "penalty": {"multipliers": {"size": 2}}}, "has no penalty"),
        ({"kind": "premia", "estimator": "nn-w1", "penalty": {"row_weights": "inverse_market_cap"}}, "Jacobian"),
    ],
)
def test_an_impossible_spec_is_refused_at_submission(api, spec, said):
    assert said in detail(api.submit("refused", "stocks", **spec))
    assert "no model" in detail(api.get("/v1/models/refused"), 404)


def test_what_needs_market_data_is_refused_without_it(api, frame):
    api.upload("capless", frame.drop(columns=["mktcap", "half_spread"]))
    for spec in (
        {"kind": "policy", "benchmark": "value"},
        {"kind": "premia", "estimator": "wls"},
        {"kind": "premia", "universe": {"exclude_microcaps": True}},
        {"kind": "premia", "penalty": {"row_weights": "inverse_market_cap"}},
    ):
        assert "needs market caps" in detail(api.submit("refused", "capless", **spec))
    assert "flat rate" in detail(api.submit("refused", "capless", kind="policy", costs=True))
    api.fit("capless", "capless", kind="premia", estimator="ols")
    assert "needs market caps" in detail(api.get("/v1/models/capless/premia?by=size"))
    assert "needs market caps" in detail(api.post("/v1/models/capless/analyses", json={"kind": "lowess"}))
    api.fit("flat", "capless", kind="policy", network="linear")
    flat = api.table("flat/returns")[:-1]
    assert flat.net.tolist() == pytest.approx((flat.gross - 0.002 * flat.turnover).tolist())
    api.fit("costless", "capless", kind="policy", network="linear", costs=False)
    assert api.table("costless/returns").net.isna().all()
    assert api.table("costless/performance").months.tolist() == [25, 0, 25, 0, 0, 0]


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("models/ols/premia?mnth=2012-01", 422, "Unknown query parameter 'mnth'"),
        ("models/ols/premia?month=2012-13", 422, "month"),
        ("models/ols/premia?month=2012-01&month=2012-02", 422, "Give it once"),
        ("models/ols/premia?month=2012-01&to=2013-01", 422, "either"),
        ("models/ols/premia?from=2014-01&to=2013-01", 422, "after"),
        ("models/ols/premia?from_=2014-01", 422, "from_"),
        ("models/ols/premia?characteristic=nope", 422, "no characteristic 'nope'"),
        ("models/ols/premia?version=2", 404, "no version 2"),
        ("models/ols/premia?by=sector", 422, "no label 'sector'. Choose from 'size', 'industry'"),
        ("models/ols/premia?band=percentile&multiplier=2.5", 422, "1, 2 or 3"),
        ("models/linear/performance?factors=nope", 404, "no factors"),
        ("models/ols/weights", 422, "is a premia model"),
        ("models/deep/returns?cost=nan", 422, "cost"),
        ("models/nope/weights", 404, "no model"),
        ("panels/a%00b", 422, "name"),
        ("jobs/nope", 404, "no job"),
        ("nope", 404, "no route"),
    ],
)
def test_a_bad_read_is_explained(api, path, status, said):
    assert said in detail(api.get(f"/v1/{path}"), status)
