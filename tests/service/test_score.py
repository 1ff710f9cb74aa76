"""Scoring a posted cross-section, and an exported model, give the served numbers."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from crosscut_engine.model import Model
from tests.support.results import same


def score(api, model, rows=None, file=None, **fields):
    if file is None:
        body = {"rows": rows.astype(object).where(rows.notna(), None).to_dict("records")} | fields
        return api.post(f"/v1/models/{model}/score", json=body)
    return api.post(f"/v1/models/{model}/score", files={"file": file}, data=fields)


def served(api, model, month):
    if model in ("linear", "deep"):
        return pd.DataFrame(api.get(f"/v1/models/{model}/weights?month={month}").json()["data"])
    parts = (
        api.get(f"/v1/models/{model}/{route}?month={month}").json()["data"] for route in ("forecasts", "sensitivities")
    )
    return pd.merge(*map(pd.DataFrame, parts))


@pytest.mark.parametrize("model", ["ols", "network", "pooled", "linear", "deep"])
@pytest.mark.parametrize("month", ["2014-06", "2016-03"])
def test_a_stored_months_raw_rows_score_as_served(api, frame, model, month):
    rows = frame[frame.date == month].sample(frac=1, random_state=0)
    bare = rows.drop(columns=["date", "ret_next", "industry", "half_spread"])
    for reply in (score(api, model, rows), score(api, model, file=rows.to_csv()), score(api, model, bare, month=month)):
        same(pd.DataFrame(reply.raise_for_status().json()["data"]), served(api, model, month))
        assert reply.json()["meta"]["warnings"] == []


def test_the_panels_timing_and_filter_and_the_models_universe_apply(api, frame):
    raw = frame[frame.date < "2011-03"].rename(columns={"asset": "firm", "ret_next": "ret"})
    api.upload("narrow-rows", raw, asset="firm", timing="lagged", where="industry != A")
    universe = {"characteristics": ["value", "size"], "exclude_microcaps": True}
    api.fit("narrow-rows", "narrow-rows", kind="premia", estimator="ols", refit="month", universe=universe)
    rows = raw[raw.date == "2010-10"]
    for posted in (rows, rows[["date", "firm", "industry", "mktcap", "value", "size"]]):
        same(pd.DataFrame(score(api, "narrow-rows", posted).json()["data"]), served(api, "narrow-rows", "2010-09"))


def test_a_bare_list_of_undated_rows_is_the_newest_month(api, frame):
    rows = frame[frame.date == "2016-03"].drop(columns="date").assign(value=lambda rows: 1000 * rows.value)
    reply = api.post("/v1/models/deep/score", content=json.dumps(rows.to_dict("records"))).json()
    same(pd.DataFrame(reply["data"]), served(api, "deep", "2016-03"))
    assert "the scale of 'value'" in reply["meta"]["warnings"][0]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: rows[:40], "40 assets are a fragment"),
        (lambda rows: rows.drop(columns="value"), "lacks the panel's column 'value'"),
        (lambda rows: rows.drop(columns="mktcap"), "lacks the panel's column 'mktcap'"),
        (lambda rows: rows.assign(mktcap=np.nan), "needs market caps"),
        (lambda rows: rows.assign(valeu=1), "does not have the file's column 'valeu'"),
        (lambda rows: rows.assign(date="2011-01"), "No window was known by 2011-01"),
        (lambda rows: pd.concat([rows, rows.assign(date="2016-04")]), "one month at a time"),
        (lambda rows: pd.concat([rows, rows[:1].assign(value=9)]), "duplicate rows"),
        (lambda rows: rows[:0], "at least 1"),
    ],
)
def test_rows_that_cannot_be_scored_are_explained(api, frame, change, said):
    reply = score(api, "linear", change(frame[frame.date == "2016-03"]))
    assert (reply.status_code, said in reply.json()["detail"]) == (422, True), reply.text


@pytest.mark.parametrize(("name", "route"), [("network", "forecasts"), ("deep", "weights"), ("linear", "weights")])
def test_an_export_scores_with_the_engine_alone(api, frame, name, route):
    with zipfile.ZipFile(io.BytesIO(api.get(f"/v1/models/{name}/export").content)) as export:
        model = Model.from_arrays(
            safetensors.numpy.load(export.read("model.safetensors")), json.loads(export.read("model.json"))
        )
    for month in ("2014-06", "2016-03"):
        rows = frame[frame.date == month]
        predicted = model.predict(rows[model.characteristics], month, rows.mktcap)
        np.testing.assert_allclose(
            getattr(predicted, route), api.table(f"{name}/{route}", month=month).iloc[:, -1], rtol=1e-5
        )
        np.testing.assert_allclose(
            predicted.sensitivities, api.table(f"{name}/sensitivities", month=month).iloc[:, 2:], rtol=1e-5
        )
