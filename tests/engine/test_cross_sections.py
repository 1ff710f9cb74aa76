"""Groups, spreads, debiasing, sorts, R², the bootstrap and betas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from crosscut_engine.groups import Groups, size_classes
from crosscut_engine.premia.betas import linear_betas, neural_betas
from crosscut_engine.premia.bootstrap import Histories, bootstrap, premium_errors, resample_counts
from crosscut_engine.premia.evaluation import cross_sectional_r2, predictive_r2
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.monthly import debiased_slopes
from crosscut_engine.premia.scoring import score_premia
from crosscut_engine.premia.sorts import bins_of, sorted_returns
from crosscut_engine.premia.spread import STATISTICS, describe
from crosscut_engine.specs import PremiaSpec


def test_size_classes_use_nyse_breakpoints_where_there_are_any():
    caps = np.array([*range(1, 11), np.nan])
    by_all, by_nyse = size_classes(caps, np.full(11, np.nan)), size_classes(caps, 1.0 * (caps >= 5))
    assert (by_all.basis, by_all.groups.codes.tolist()) == ("all_stocks", [0] * 6 + [1] * 2 + [2] * 2 + [-1])
    assert (by_nyse.basis, by_nyse.groups.codes.tolist()) == ("nyse", [0] * 5 + [1] * 2 + [2] * 3 + [-1])


@given(st.lists(st.sampled_from(["a", "b", "c", None]), min_size=1, max_size=60), st.integers(0, 100))
def test_spreads_match_pandas(labels, seed):
    values = pd.DataFrame(np.random.default_rng(seed).standard_t(2, (len(labels), 2)) / 1000).assign(
        flat=0.003, dead=np.nan
    )
    groups = Groups.of(labels)
    described = dict(zip(STATISTICS, describe(values.to_numpy(), groups), strict=True))
    for at, name in enumerate(groups.names):
        rows = values[np.array(labels) == name]
        q1, q3 = rows.quantile(0.25), rows.quantile(0.75)
        expected = {
            **{"median": rows.median(), "mean": rows.mean(), "min": rows.min(), "q3": q3},
            "lower_2": rows.quantile(norm.cdf(-2)),
            "mean_error": rows.sem(ddof=0),
            "outliers": ((rows < q1 - 1.5 * (q3 - q1)) | (rows > q3 + 1.5 * (q3 - q1))).sum(),
            "near_zero": (rows.abs() <= 5e-4).mean(),
        }
        for statistic, column in expected.items():
            np.testing.assert_allclose(described[statistic][at], [*column[:3], np.nan], atol=1e-12)


def test_the_medians_error_is_that_of_resampling():
    random = np.random.default_rng(0)
    values = random.lognormal(size=201)
    error = describe(values[:, None], Groups.everything(201))[STATISTICS.index("median_error")]
    assert error.item() == pytest.approx(np.median(random.choice(values, (40_000, 201)), axis=1).std(), rel=0.02)


def test_debiasing_a_linear_model_gives_the_months_own_slopes(market):
    _, sections = market(13, 300)
    scored = score_premia(fit_premia(sections[:12], PremiaSpec(kind="premia", estimator="ridge")), sections[12].scores)
    section, groups = sections[12], Groups(["a", "b", "few"], np.repeat([0, 1, 2, -1], [150, 140, 5, 5]))
    section.returns[:4] = np.nan
    debiased = debiased_slopes(section, groups, True, scored.forecasts, scored.sensitivities).slopes
    for group in (0, 1):
        rows = groups.codes == group
        fit = sm.OLS(section.returns[rows], sm.add_constant(section.scores[rows].astype(float)), missing="drop").fit()
        np.testing.assert_allclose(debiased[group], fit.params[1:], atol=1e-12)
    assert np.isnan(debiased[2]).all()


def test_equal_values_share_a_bin():
    assert bins_of(np.array([0, 0, 0, 0, 0, 0, 1, 1, 1, 1, np.nan]), 5).tolist() == [1] * 6 + [4] * 4 + [-1]


def test_sorts_worked_by_hand():
    characteristic, sensitivity = np.array([1, 2, 3, 4, 5, 6, np.nan]), np.array([2, 1, 3, 4, 6, 5, 0.0])
    returns, caps = np.array([0.1, 0.2, 0.3, 0.4, np.nan, 0.6, 0.7]), np.array([1, 3, 1, 1, 2, np.nan, 2])
    found = {row[:3]: row[3:] for row in sorted_returns(characteristic, sensitivity, returns, caps, bins=2)}
    assert found["single", 1, None] == (3, pytest.approx(0.2))
    assert found["single", 2, None] == (2, pytest.approx(0.4 / 3))
    # High characteristic and low sensitivity is the fourth asset. The opposite is the first and the third.
    assert found["double_long_short", None, None] == (3, pytest.approx(0.4 - 0.2))
    assert found["market", None, None] == (6, pytest.approx(0.28))


def test_r2_worked_by_hand():
    cells, assets = np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1])
    returns, forecasts = np.array([0.1, 0.3, 0.4, 0.2]), np.array([0.1, 0.1, 0.1, 0.2])
    np.testing.assert_allclose(
        cross_sectional_r2(cells, assets, returns, forecasts), [1 - (2 * 0.01 + 0.09) / (2 * 0.04 + 0.16), 1]
    )
    np.testing.assert_allclose(predictive_r2(cells, returns, forecasts), [1 - 0.13 / 0.26, 1])


def test_a_stratified_resample_keeps_each_stratums_size():
    strata = np.array([0, 1, 1, 0, 1, 2])
    counts = resample_counts(strata, 50, seed=0)
    assert (counts @ np.eye(3)[strata] == [2, 3, 1]).all()
    assert counts.max() > 1


@pytest.mark.parametrize(("estimator", "tolerance"), [("ols", 0.15), ("nn", 0.4), ("nn-j1-m", 0.4)])
def test_bootstrap_errors_are_near_errors_clustered_by_asset(market, estimator, tolerance):
    truth, sections = market(12, 600)
    spec, ids = (
        PremiaSpec(kind="premia", estimator=estimator, search={"draws": 3}),
        np.concatenate([m.ids for m in truth]),
    )
    x = np.column_stack([np.vstack([s.scores for s in sections]), np.repeat(np.eye(12), 600, axis=0)])
    expected = sm.OLS(np.concatenate([s.returns for s in sections]), x).fit(
        cov_type="cluster", cov_kwds={"groups": ids}
    )
    fitted = fit_premia(sections, spec)
    networks = bootstrap(sections, Histories(ids, np.zeros(len(ids))), fitted, spec, 200)
    clear = np.abs(expected.tvalues[:8]) > 3
    assert clear.sum() >= 2
    for errors in premium_errors(fitted, networks, sections[0].scores):
        np.testing.assert_allclose(errors[clear], expected.bse[:8][clear], rtol=tolerance)


def test_linear_betas_match_statsmodels():
    random = np.random.default_rng(0)
    factors, returns = random.normal(0.005, 0.04, (60, 3)), random.normal(0, 0.1, (60, 4))
    returns[:20, 1], returns[:40, 2] = np.nan, np.nan
    betas = linear_betas(returns, factors, min_months=24)
    assert np.isnan(betas[2]).all()
    for asset in (0, 1, 3):
        np.testing.assert_allclose(
            betas[asset], sm.OLS(returns[:, asset], sm.add_constant(factors), missing="drop").fit().params[1:]
        )


def test_neural_betas_are_mean_slopes_and_ignore_other_assets():
    random = np.random.default_rng(0)
    factors = random.normal(0, 0.05, (120, 1)) + 0.3 * (np.arange(120) < 6)[:, None]
    # A payoff that is flat above a strike: the few large factor returns drag a straight line down.
    returns = np.minimum(factors, 0.1) + random.normal(0, 0.01, (120, 30))
    linear, neural = linear_betas(returns, factors, 24), neural_betas(returns, factors, 24)
    truth = (factors < 0.1).mean()
    assert np.abs(neural - truth).mean() < 0.5 * np.abs(linear - truth).mean()
    np.testing.assert_allclose(neural_betas(returns[:, 7:9], factors, 24), neural[7:9], atol=1e-4)
