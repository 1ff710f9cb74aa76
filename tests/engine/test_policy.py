import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq

from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.policy.limits import project, tilted
from crosscut_engine.policy.linear import lasso_path
from crosscut_engine.simulation import MARKET_VOLATILITY, OWN_VOLATILITY, SLOPE_VOLATILITY
from crosscut_engine.specs import PolicySpec


def expected_utility(truth, weights):
    means = [w @ month.expected for month, w in zip(truth, weights, strict=True)]
    variances = [
        MARKET_VOLATILITY**2
        + SLOPE_VOLATILITY**2 * np.square(w @ month.characteristics).sum()
        + OWN_VOLATILITY**2 * w @ w
        for month, w in zip(truth, weights, strict=True)
    ]
    return np.mean(means) - 2.5 * (np.mean(variances) + np.var(means))


@given(st.integers(1, 300), st.floats(1, 20), st.floats(0, 1000), st.integers(0, 1000))
def test_projection_keeps_the_limits_and_matches_a_root_finder(assets, slack, spread, seed):
    random, cap = np.random.default_rng(seed), slack / assets
    benchmark = torch.tensor(benchmark_weights("value", assets, random.lognormal(0, 2, assets)))
    wanted = tilted(benchmark, torch.tensor(spread * random.standard_t(3, (2, assets))))
    for before, after in zip(wanted.numpy(), project(wanted, cap).numpy(), strict=True):
        assert abs(after.sum() - 1) < 1e-9
        assert np.abs(after).max() <= cap
        if slack > 1.001:
            shift = brentq(lambda s, w=before: (w - s).clip(-cap, cap).sum() - 1, -1e6, 1e6, xtol=1e-14, maxiter=500)
            np.testing.assert_allclose(after, (before - shift).clip(-cap, cap), atol=1e-9)


def test_the_projections_gradient_matches_finite_differences():
    output = torch.tensor(np.random.default_rng(0).normal(0, 3, (2, 40)), requires_grad=True)
    benchmark = torch.full((40,), 1 / 40, dtype=torch.float64)
    assert tilted(benchmark, output).abs().max() > 0.06
    assert torch.autograd.gradcheck(lambda output: project(tilted(benchmark, output), 0.06), output)


def test_the_linear_path_meets_its_optimality_conditions_and_ends_at_the_closed_form():
    random = np.random.default_rng(0)
    managed, benchmark = random.normal(0.002, 0.01, (120, 9)), random.normal(0.006, 0.04, 120)
    covariance = np.cov(managed.T, benchmark, ddof=0)
    penalties, path = lasso_path(managed, benchmark, gamma=5)
    closed_form = np.linalg.solve(covariance[:9, :9], managed.mean(axis=0) / 5 - covariance[:9, 9])
    np.testing.assert_allclose(path[-1], closed_form, rtol=1e-5)
    assert not path[0].any()
    for penalty, slopes in zip(penalties, path, strict=True):
        gradient = managed.mean(axis=0) - 5 * covariance[:9] @ np.append(slopes, 1)
        np.testing.assert_allclose(gradient[slopes != 0], penalty * np.sign(slopes[slopes != 0]), atol=1e-9)
        assert np.abs(gradient).max() <= penalty + 1e-9


def test_deep_beats_linear_and_linear_beats_the_benchmark_on_true_utility(market):
    truth, sections = market(200, 500, seed=3, method="rank")
    utility = {"benchmark": expected_utility(truth[180:], [np.full(500, 1 / 500)] * 20)}
    for network in ("linear", "deep"):
        spec = PolicySpec(kind="policy", network=network, max_weight=None, train_months=144, valid_months=36)
        fitted = fit_policy(sections[:180], spec)
        weights = [score_policy(fitted, section.scores, None, spec) for section in sections[180:]]
        utility[network] = expected_utility(truth[180:], weights)
    assert utility["benchmark"] + 0.03 < utility["linear"] < utility["deep"] - 0.01


def test_value_weights_leave_out_assets_without_a_positive_cap():
    assert benchmark_weights("value", 4, np.array([1, np.nan, -5, 3])) == pytest.approx([0.25, 0, 0, 0.75])
