"""Groups, universes, the other four bands and the interpretation routes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support import reference


@pytest.fixture(scope="module")
def curved(api):
    """A model whose sensitivities differ across assets."""
    api.fit("curved", "stocks", kind="premia", estimator="nn-w2", screen=False, window_months=24, search={"draws": 2})
    return "curved"


@pytest.mark.parametrize("by", [None, "industry"])
def test_newey_west_on_ols_is_the_mean_of_monthly_fama_macbeth_slopes(api, frame, by):
    rows = frame[(frame.date >= "2010-12") & frame.ret_next.notna() & ((frame.industry == "B") | (by is None))]
    scores = sm.add_constant(reference.rank_normal(frame, CHARACTERISTICS))
    slopes = rows.groupby("date").apply(
        lambda month: sm.OLS(month.ret_next, scores.loc[month.index]).fit().params.value
    )
    served = api.table("ols/premia", band="newey_west", characteristic="value", **({"by": by} if by else {}))
    served = (served[served.group == "B"] if by else served).set_index("month")
    np.testing.assert_allclose(served.debiased[slopes.index], slopes.rolling(60, min_periods=1).mean(), atol=1e-8)
    error = sm.OLS(slopes[-60:], np.ones(60)).fit(cov_type="HAC", cov_kwds={"maxlags": 3}).bse.item()
    assert (served.upper - served.debiased)[-2:].tolist() == pytest.approx([3 * error] * 2, rel=1e-5)
    assert (served.lower.first_valid_index(), served.important.first_valid_index()) == ("2012-11", "2012-11")
    assert served.known_at[["2014-05", "2016-02", "2016-03"]].tolist() == ["2014-12", "2016-03", "2016-03"]
    assert served.premium.tolist() == api.table("ols/premia", characteristic="value").premium.tolist()


def test_group_means_add_up_to_the_overall_mean(api, frame, curved):
    overall, groups = (
        api.table("curved/premia", aggregate="mean", month="2012-06", **by) for by in ({}, {"by": "INDUSTRY"})
    )
    shares = frame[frame.date == "2012-06"].industry.value_counts(normalize=True)
    assert groups.raw.nunique() == 24
    np.testing.assert_allclose(
        (groups.raw * groups.group.map(shares)).groupby(groups.characteristic).sum(), overall.raw, atol=1e-8
    )
    reply = api.get("/v1/models/curved/premia/summary?by=size").json()
    assert ({row["group"] for row in reply["data"]}, reply["meta"]["size_breakpoints"]) == (
        {"smallest_60", "middle_20", "largest_20"},
        ["all_stocks"],
    )


def test_bands_across_assets_are_around_raw_and_claim_nothing(api, curved):
    spread = api.table("curved/spread", month="2012-06")
    percentile, resample = (
        api.table("curved/premia", month="2012-06", band=band, multiplier=1) for band in ("percentile", "resample")
    )
    ordered = [
        spread["min"],
        percentile.lower,
        spread.q1,
        resample.lower,
        resample.raw,
        resample.upper,
        spread.q3,
        percentile.upper,
        spread["max"],
    ]
    assert (np.diff(ordered, axis=0) >= 0).mean() > 0.95
    assert spread["median"].equals(resample.raw.rename("median"))
    assert pd.concat([percentile, resample]).important.isna().all()


def test_the_bootstrap_band_needs_its_job(api, curved):
    assert '"kind": "bootstrap"' in api.get("/v1/models/curved/premia?band=bootstrap").json()["detail"]
    for model in ("ols", curved):
        errors = api.table(api.analyse(model, kind="bootstrap", resamples=20, by="size"))
        band = api.table(f"{model}/premia", band="bootstrap", multiplier=2, to="2015-11")
        np.testing.assert_allclose(band.upper - band.raw, 2 * errors.median_error)
        assert band.important.isna().all()
        assert 0.0002 < errors.median_error.median() < 0.003
        assert api.table(f"{model}/premia", band="bootstrap", multiplier=2, as_of="2012-12", to="2012-11").equals(
            band[: 36 * 8]
        )


@pytest.mark.parametrize(("smoothing", "months"), [("rolling", 60), ("expanding", 72)])
def test_explain_adds_up_to_the_premium(api, smoothing, months):
    query = {"characteristic": "value", "month": "2016-02", "smoothing": smoothing}
    reply = api.get("/v1/models/network/premia/explain", params=query).json()
    rows, premium = pd.DataFrame(reply["data"]), api.table("network/premia", **query).premium.item()
    assert (len(rows), rows.raw @ rows.weight, rows.premium[0]) == (months, pytest.approx(premium), premium)
    windows = reply["meta"]["windows"]
    assert [window["known_at"] for window in windows] == rows.known_at.unique().tolist()
    assert set(windows[0]["fit"]["members"][0]) >= {"widths", "learning_rate", "jacobian_l1", "epochs", "fold_losses"}
    assert {name for window in windows for name in window["fit"]["screen"]["characteristics"]} <= set(CHARACTERISTICS)


def test_a_universe_equals_uploading_only_that_part(api, frame):
    kept = frame[frame.mktcap >= frame.groupby("date").mktcap.transform("quantile", 0.6)]
    api.upload("part", kept[["date", "asset", "ret_next", "mktcap", "size", "value"]])
    api.fit("part", "part", kind="premia", estimator="wls")
    universe = {"characteristics": ["Value", "size"], "exclude_microcaps": True}
    api.fit("universe", "stocks", kind="premia", estimator="wls", universe=universe)
    for route in ("premia", "forecasts", "sensitivities"):
        pd.testing.assert_frame_equal(api.history(f"universe/{route}"), api.history(f"part/{route}"), check_exact=True)


def test_importance_is_the_absolute_raw_premium_ranked(api):
    raw, importance = api.table("ols/premia", to="2015-11"), api.table("ols/importance")
    np.testing.assert_array_equal(importance.importance, raw.raw.abs())
    assert importance["rank"].tolist() == importance.groupby("month").importance.rank(ascending=False).tolist()
    means = importance[importance.month >= "2013-01"].groupby("characteristic").importance.mean()
    (row,) = api.table("ols/importance/summary", characteristic="size", **{"from": "2013-01"}).itertuples()
    assert (row.importance, row.rank) == (pytest.approx(means["size"]), means.rank(ascending=False)["size"])


def test_sensitivities_beside_their_inputs_and_the_most_extreme(api, frame, curved):
    served, rows = api.table("curved/sensitivities"), frame[frame.date == "2016-03"]
    scatter = api.table("curved/sensitivities/inputs", characteristic="value", by="industry")
    assert (scatter.sensitivity.tolist(), scatter.group.tolist()) == (served.value.tolist(), rows.industry.tolist())
    np.testing.assert_allclose(scatter.input, reference.rank_normal(rows, ["value"]).value, atol=1e-6)
    extremes = api.table("curved/sensitivities/extremes", characteristic="value", count=3)
    assert (
        extremes.asset.tolist() == served.asset[(served.value - served.value.median()).abs().nlargest(3).index].tolist()
    )


def test_lowess_between_sensitivities_matches_statsmodels(api, curved):
    curves = api.table(api.analyse(curved, kind="lowess", characteristics=["value", "size"], month="2015-01"))
    scatter = api.table("curved/sensitivities/inputs", month="2015-01").query("group == 'smallest_60'")
    x, y = (scatter.sensitivity[scatter.characteristic == name].astype(float) for name in ("value", "size"))
    curve = curves.query("group == 'smallest_60' and x == 'value'")
    expected = np.interp(curve.x_sensitivity, *sm.nonparametric.lowess(y, x).T)
    np.testing.assert_allclose(curve.y_sensitivity, expected, atol=0.02 * np.ptp(y))
    assert len(curves) == 3 * 2 * 25
