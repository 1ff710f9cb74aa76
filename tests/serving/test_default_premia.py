"""The default estimator, its one premium, and the tests of it, through the API."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import statsmodels.api as sm
from statsmodels.stats.multitest import multipletests

from crosscut_engine.errors import InputError
from crosscut_engine.model import Model
from crosscut_engine.simulation import CHARACTERISTICS
from tests.support import reference
from tests.support.inline import OLS, inline_service, small_frame
from tests.support.panels import simulated_frame
from tests.support.results import same

FRAME = simulated_frame(months=50, assets=200, seed=4)
NEWEST = FRAME.date.max()


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """A service with `FRAME` as the panel `stocks`, the default model as `default`, and `ols`."""
    folder = tmp_path_factory.mktemp("default")
    with inline_service(f"sqlite:///{folder}/s.db", folder) as api:
        api.upload("stocks", FRAME)
        api.fit_all("stocks", {"default": {"kind": "premia"}, "ols": OLS})
        yield api


def weighted_regression(returns, scores):
    """Feasible GLS: log squared residuals are regressed on the scores, and trusted as far as they beat chance."""
    squares = sm.OLS(returns, scores).fit().resid ** 2
    size = np.log(squares / squares.mean() + 0.1)
    fitted = sm.OLS(size, scores).fit().fittedvalues - size.mean()
    trust = max(1 - len(CHARACTERISTICS) / len(size) * size.var() / fitted.var(), 0)
    found = sm.WLS(returns, scores, np.exp(-(trust * fitted).clip(-2, 2))).fit().params
    found["const"] += (returns - scores @ found).mean()
    return found


def monthly_regressions(frame):
    """A row for each month: the intercept as `const`, and the slopes."""
    scores, closed = sm.add_constant(reference.rank_normal(FRAME, CHARACTERISTICS)), frame.dropna(subset="ret_next")
    return closed.groupby("date").apply(lambda month: weighted_regression(month.ret_next, scores.loc[month.index]))


def test_the_premium_lies_in_its_band_and_strong_premia_are_important(fitted):
    reply = fitted.get("/v1/models/default/premia").json()
    rows = pd.DataFrame(reply["data"])
    assert (reply["meta"]["band"], reply["meta"]["spec"]["estimator"]) == ("calibrated", "pooled")
    assert ((rows.lower < rows.premium) & (rows.premium < rows.upper)).all()
    assert rows.important.tolist() == (rows.lower * rows.upper > 0).tolist()
    assert rows.known_at.equals(rows.month)
    newest = rows[rows.month == NEWEST].set_index("characteristic")
    assert newest.important[["momentum", "noise_1", "noise_2"]].tolist() == [True, False, False]
    assert newest.lower.momentum < 0.005 < newest.upper.momentum


@pytest.mark.parametrize("band", ["rolling", "newey_west", "resample", "percentile"])
def test_every_band_has_the_same_premium(fitted, band):
    assert fitted.table("default/premia", band=band).premium.equals(fitted.table("default/premia").premium)


@pytest.mark.parametrize("by", [{}, {"by": "industry"}])
def test_a_row_uses_nothing_from_after_its_month(api, fitted, by):
    cut = "2012-07"
    api.upload("stocks", FRAME[FRAME.date <= cut].assign(ret_next=FRAME.ret_next.where(FRAME.date < cut)))
    api.fit("default", "stocks", kind="premia")
    for band in ("calibrated", "newey_west"):
        same(api.table("default/premia", band=band, **by), fitted.table("default/premia", band=band, to=cut, **by))


def test_the_summary_is_fama_macbeth_with_students_test_and_holms_correction(fitted):
    slopes, served = monthly_regressions(FRAME), fitted.table("default/premia/summary").set_index("characteristic")
    tests = [sm.OLS(slopes[name], np.ones(len(slopes))).fit() for name in served.index]
    expected = [[test.params.item(), test.bse.item(), test.pvalues.item()] for test in tests]
    np.testing.assert_allclose(served[["mean", "se", "p"]], expected, rtol=5e-3)
    np.testing.assert_allclose(served.p_adjusted, multipletests(served.p, method="holm")[1])
    np.testing.assert_allclose(
        served[["intercept", "intercept_se"]].iloc[0], [slopes.const.mean(), slopes.const.sem()], rtol=1e-4
    )
    newest = fitted.table("default/premia", month=NEWEST).set_index("characteristic")
    same(served[["premium", "lower", "upper", "important"]], newest[["premium", "lower", "upper", "important"]])
    one = fitted.table("default/premia/summary", characteristic="size")
    assert one.p_adjusted.item() == served.p_adjusted["size"]


def test_monthly_ols_reports_the_fama_macbeth_intercept(api):
    frame = small_frame().dropna()
    api.upload("stocks", frame)
    api.fit("ols", "stocks", **OLS, refit="month", transform="none")
    fits = frame.groupby("date").apply(lambda m: sm.OLS(m.ret_next, sm.add_constant(m[CHARACTERISTICS])).fit().params)
    served = api.table("ols/premia/summary", lags=0).iloc[0]
    assert [served.intercept, served.intercept_se] == pytest.approx([fits.const.mean(), fits.const.sem()], rel=1e-5)


@pytest.mark.parametrize("spec", [{"kind": "premia"}, OLS])
def test_a_premium_in_small_stocks_alone_is_found_there_alone(api, spec):
    frame = simulated_frame(months=37, assets=300, seed=2)[["date", "asset", "mktcap", "noise_1", "noise_2"]]
    small = frame.groupby("date").mktcap.rank(pct=True) <= 0.6
    noise = np.random.default_rng(0).normal(0, 0.03, len(frame))
    api.upload("stocks", frame.assign(ret_next=noise + 0.005 * small * frame.noise_1.fillna(0)))
    api.fit("model", "stocks", **spec)
    summary = api.table("model/premia/summary", by="size", characteristic="noise_1").set_index("group")
    truth = pd.Series({"largest_20": 0, "middle_20": 0, "smallest_60": 0.005})
    assert ((summary["mean"] - truth).abs() < 3 * summary.se).all()
    newest = api.table("model/premia", by="size", characteristic="noise_1", month=frame.date.max()).set_index("group")
    assert newest.important.to_dict() == (truth > 0).to_dict()


def test_size_classes_keep_their_names_where_nyse_stocks_are_marked(api):
    api.upload("stocks", small_frame().assign(nyse=lambda rows: rows.asset.astype(int) % 2))
    api.fit("ols", "stocks", **OLS)
    assert set(api.table("ols/spread", by="size").group) == {"micro", "small", "large"}


@pytest.mark.parametrize("query", [{}, {"smoothing": "expanding"}, {"by": "industry"}])
def test_explain_adds_up_to_the_premium_from_the_monthly_slopes(fitted, query):
    query = query | {"characteristic": "value", "month": "2013-06"}
    rows, premia = fitted.table("default/premia/explain", **query), fitted.table("default/premia", **query)
    if "by" in query:
        rows, premia = rows[rows.group == "B"], premia[premia.group == "B"]
    slopes = monthly_regressions(FRAME[(FRAME.industry == "B") | ("by" not in query)]).value[:"2013-05"]
    np.testing.assert_allclose(rows.raw, slopes, atol=1e-5)
    assert rows.raw @ rows.weight == pytest.approx(premia.premium.item())
    assert set(rows.premium) == {premia.premium.item()}


@pytest.mark.parametrize("first", ["2009-12", "2010-04"])
def test_any_thirteen_months_are_enough(api, first):
    months = sorted(set(FRAME.date[FRAME.date >= first]))[:13]
    api.upload("stocks", FRAME[FRAME.date.isin(months)].assign(ret_next=FRAME.ret_next.where(FRAME.date < months[-1])))
    api.fit("default", "stocks", kind="premia")
    premia = api.table("default/premia")
    assert (set(premia.month), premia.notna().all(axis=None)) == ({months[-1]}, True)
    assert api.table("default/forecasts").forecast.std() > 0


def test_every_analysis_and_route_works(fitted):
    analyses = {"sorts": {"characteristic": "value"}, "correlations": {}, "lowess": {}, "universe": {}}
    for kind, fields in analyses.items():
        assert len(fitted.table(fitted.analyse("default", kind=kind, **fields)))
    for route in ("importance", "importance/summary", "spread", "sensitivities/inputs", "sensitivities/extremes"):
        assert fitted.table(f"default/{route}", by="industry").notna().all(axis=None)
    raw = fitted.table("default/premia", month=NEWEST).raw
    np.testing.assert_allclose(raw, fitted.table("default/sensitivities")[CHARACTERISTICS].median(), rtol=1e-5)


def test_the_bootstrap_band_is_about_the_error_of_a_pooled_slope(fitted):
    fitted.analyse("default", kind="bootstrap", resamples=50)
    band = fitted.table("default/premia", band="bootstrap", multiplier=1, month=NEWEST)
    # Each asset's own returns deviate by 0.08, and shrinkage can only lower the error.
    unshrunk = 0.08 / np.sqrt(48 * 200)
    assert (band.upper - band.raw).between(0.3 * unshrunk, 1.3 * unshrunk).all()


def test_multipliers_and_universes_apply(api, fitted):
    api.upload("stocks", FRAME)
    universe = {"characteristics": ["momentum", "value"], "exclude_microcaps": True}
    api.fit("damped", "stocks", kind="premia", penalty={"multipliers": {"momentum": 1e5}})
    api.fit("narrow", "stocks", kind="premia", universe=universe)
    plain, damped = fitted.table("default/sensitivities"), api.table("damped/sensitivities")
    assert damped.momentum.abs().max() < 0.1 * plain.momentum.mean()
    assert damped.value.mean() > 0.5 * plain.value.mean()

    kept = FRAME[FRAME.mktcap >= FRAME.groupby("date").mktcap.transform("quantile", 0.6)]
    api.upload("part", kept[["date", "asset", "ret_next", "mktcap", "momentum", "value"]])
    api.fit("part", "part", kind="premia")
    for route in ("premia", "forecasts", "sensitivities"):
        same(api.history(f"narrow/{route}"), api.history(f"part/{route}"))


def test_an_export_gives_the_served_numbers_or_says_what_it_needs(fitted):
    with zipfile.ZipFile(io.BytesIO(fitted.get("/v1/models/default/export").content)) as export:
        arrays = safetensors.numpy.load(export.read("model.safetensors"))
        model = Model.from_arrays(arrays, json.loads(export.read("model.json")))
    now, past = FRAME[FRAME.date == NEWEST], FRAME[FRAME.date.between("2013-01", "2013-12")]
    with pytest.raises(InputError, match="`assets`"):
        model.predict(now, NEWEST)
    with pytest.raises(InputError, match=r"does not have '2013-01'\..*`with_past`"):
        model.with_past(past[200:], past.date[200:], past.asset[200:]).predict(now, NEWEST, assets=now.asset)
    model = model.with_past(past, past.date, past.asset)
    with pytest.raises(InputError, match="only 0 of these 200 ids"):
        model.predict(now, NEWEST, assets=now.asset + ".0")
    later = pd.concat([now, now.assign(date="2014-03")])
    with pytest.raises(InputError, match="does not have '2014-02'"):
        model.with_past(later, later.date, later.asset).predict(now, "2014-04", assets=now.asset)
    backwards = model.predict(now[::-1], NEWEST, assets=now.asset[::-1])
    np.testing.assert_allclose(backwards.forecasts[::-1], fitted.table("default/forecasts").forecast, atol=1e-8)


def test_scoring_the_next_month_gives_what_appending_it_would(api, fitted):
    api.upload("stocks", FRAME[FRAME.date < NEWEST])
    api.fit("default", "stocks", kind="premia")
    rows = FRAME[FRAME.date == NEWEST]
    scored = api.post("/v1/models/default/score", files={"file": rows.to_csv()}).raise_for_status().json()["data"]
    assert [row["forecast"] for row in scored] == fitted.table("default/forecasts").forecast.tolist()
    refusal = api.post("/v1/models/default/score", files={"file": rows.assign(date="2014-03").to_csv()})
    assert (refusal.status_code, "does not have '2014-01', '2014-02'" in refusal.json()["detail"]) == (422, True)


def test_scoring_keeps_characteristics_that_are_named_like_its_own_columns(api):
    frame = small_frame().rename(columns={"value": "forecast", "size": "forecast_sensitivity"})
    api.upload("stocks", frame)
    api.fit("ols", "stocks", **OLS)
    row = api.post("/v1/models/ols/score", files={"file": frame[frame.date == "2011-03"].to_csv()}).json()["data"][0]
    served = api.table("ols/sensitivities").iloc[0]
    found = row["forecast_sensitivity_sensitivity"], row["forecast_sensitivity"], row["forecast"]
    assert found == pytest.approx(
        (served.forecast, served.forecast_sensitivity, api.table("ols/forecasts").forecast[0])
    )


@pytest.mark.parametrize(
    ("settings", "estimator"),
    [({}, "pooled"), ({"window_months": 12}, "pooled"), ({"search": {"draws": 1}}, "nn-j1-m")],
)
def test_a_setting_of_the_papers_protocol_chooses_its_estimator(api, settings, estimator):
    api.upload("stocks", small_frame())
    api.fit("model", "stocks", kind="premia", **settings)
    spec = api.get("/v1/models/model").json()["spec"]
    assert (spec["estimator"], spec["history"]) == (estimator, estimator == "pooled")
    assert api.fit("again", "stocks", **spec)["result"]["trained_windows"] == 0
    assert (
        "pooled cannot take `dropout`"
        in api.submit("x", "stocks", kind="premia", estimator="pooled", dropout=True).text
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda rows: rows[rows.asset == rows.asset[0]], "no cross-section to price"),
        (lambda rows: rows.assign(**rows.groupby("date")[CHARACTERISTICS].transform("mean")), "`betas`"),
    ],
)
def test_a_panel_with_no_cross_section_is_refused(api, change, said):
    api.upload("flat", change(small_frame()))
    refusal = api.submit("flat", "flat", **OLS)
    assert (refusal.status_code, said in refusal.json()["detail"]) == (422, True)


def test_labels_cost_no_more_than_the_groups_that_each_month_has(api):
    frame = small_frame()
    api.upload("stocks", frame.assign(cohort=frame.date + frame.industry, company="firm " + frame.asset))
    api.fit("ols", "stocks", **OLS)
    assert "nearly one for each asset" in api.get("/v1/models/ols/premia?by=company").json()["detail"]
    rows = api.table("ols/spread", by="cohort")
    assert (len(rows), rows.group.str[:7].equals(rows.month)) == (12 * 3 * len(CHARACTERISTICS), True)
    assert len(api.table("ols/premia", by="cohort")) == (12 + 4) * 3 * len(CHARACTERISTICS)
