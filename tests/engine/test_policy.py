from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
import torch

from crosscut_engine.fitted import Fitted
from crosscut_engine.policy.accounting import Holding, account, net_returns
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.fit import _prepare, fit_policy, score_policy, weight_sensitivities
from crosscut_engine.policy.interpretation import dependence, returns_without
from crosscut_engine.policy.linear import lasso_path, mean_variance
from crosscut_engine.policy.portfolio import earned
from crosscut_engine.policy.surrogate import surrogates
from crosscut_engine.policy.utility import realised_utility
from crosscut_engine.simulation import MARKET_VOLATILITY, OWN_VOLATILITY, SLOPE_VOLATILITY
from crosscut_engine.specs import PolicySpec
from tests.support.reference import nearest_weights


def expected_utility(truth, weights):
    means = [w @ month.expected for month, w in zip(truth, weights, strict=True)]
    variances = [
        MARKET_VOLATILITY**2
        + SLOPE_VOLATILITY**2 * np.square(w @ month.characteristics).sum()
        + OWN_VOLATILITY**2 * w @ w
        for month, w in zip(truth, weights, strict=True)
    ]
    return np.mean(means) - 2.5 * (np.mean(variances) + np.var(means))


def test_the_linear_path_meets_its_optimality_conditions():
    random = np.random.default_rng(0)
    managed, benchmark = random.normal(0.002, 0.01, (120, 9)), random.normal(0.006, 0.04, 120)
    covariance = np.cov(managed.T, benchmark, ddof=0)
    gains, risks = mean_variance(managed, benchmark, gamma=5)
    penalties = np.abs(gains).max() * np.geomspace(1, 3e-3, 20)
    path = lasso_path(gains, risks, penalties)
    assert not path[0].any()
    for penalty, slopes in zip(penalties, path, strict=True):
        gradient = managed.mean(axis=0) - 5 * covariance[:9] @ np.append(slopes, 1)
        np.testing.assert_allclose(gradient[slopes != 0], penalty * np.sign(slopes[slopes != 0]), atol=1e-9)
        assert np.abs(gradient).max() <= penalty + 1e-9


def test_deep_beats_linear_and_linear_beats_the_benchmark_on_true_utility(market):
    truth, sections = market(200, 500, seed=3, method="rank")
    utility = {"benchmark": expected_utility(truth[180:], [np.full(500, 1 / 500)] * 20)}
    for network in ("linear", "deep"):
        spec = PolicySpec(kind="policy", network=network, max_weight=None, train_months=144, valid_months=36, **FREE)
        fitted = fit_policy(sections[:180], spec)
        weights = [score_policy(fitted, section.scores, None, spec) for section in sections[180:]]
        utility[network] = expected_utility(truth[180:], weights)
    assert utility["benchmark"] + 0.03 < utility["linear"] < utility["deep"] - 0.01


def test_value_weights_leave_out_assets_without_a_positive_cap():
    assert benchmark_weights("value", 4, np.array([1, np.nan, -5, 3])) == pytest.approx([0.25, 0, 0, 0.75])


FREE = {"costs": False, "max_short": None}


def policy(**fields):
    return PolicySpec(**{"kind": "policy", "network": "linear", "train_months": 96, "valid_months": 24} | FREE | fields)


def managed_returns(sections):
    x = [(s.scores - s.scores.mean(axis=0, dtype=float)) / len(s.scores) for s in sections]
    return (
        x,
        np.array([s.returns @ one for s, one in zip(sections, x, strict=True)]),
        np.array([s.returns.mean() for s in sections]),
    )


def test_the_unpenalised_linear_policy_equals_its_closed_form(market):
    _, sections = market(121, 200, method="rank")
    spec = policy(penalty=0, max_weight=None, utility={"gamma": 8})
    x, managed, benchmark = managed_returns(sections)
    covariance = np.cov(managed[:96].T, benchmark[:96], ddof=0)
    slopes = np.linalg.solve(covariance[:8, :8], managed[:96].mean(axis=0) / 8 - covariance[:8, 8])
    weights = score_policy(fit_policy(sections[:120], spec), sections[120].scores, None, spec)
    np.testing.assert_allclose(weights, 1 / 200 + x[120] @ slopes, atol=1e-7)


@pytest.mark.parametrize("limits", [{}, {"long_only": True}, {"max_short": 0.5}])
def test_a_limited_linear_policy_agrees_with_a_convex_solver(market, limits):
    _, sections = market(72, 50, method="rank")
    spec = policy(penalty=0, train_months=48, **{"max_weight": 0.06} | limits)
    fitted, (x, managed, benchmark) = fit_policy(sections, spec), managed_returns(sections[:48])
    served = [score_policy(fitted, section.scores, None, spec) for section in sections[:48]]
    wanted = 0.02 + x[0] @ fitted.networks[0].layers().skip[0].numpy()
    np.testing.assert_allclose(served[0], nearest_weights(wanted, spec.max_weight, spec.short_budget), atol=1e-6)

    # The best policy that is linear and never needs the mapping is one of ours, so ours does at least as well.
    slopes = cp.Variable(8)
    weights, returns = cp.reshape(0.02 + np.vstack(x) @ slopes, (48, 50), order="C"), benchmark + managed @ slopes
    rules = [cp.abs(weights) <= spec.max_weight]
    rules += [] if spec.short_budget is None else [cp.sum(cp.neg(weights), axis=1) <= spec.short_budget]
    best = cp.Problem(
        cp.Maximize(cp.mean(returns) - 2.5 * cp.sum_squares(returns - cp.mean(returns)) / 48), rules
    ).solve()
    ours = np.array([w @ section.returns for w, section in zip(served, sections, strict=False)])
    assert ours.mean() - 2.5 * ours.var() >= best


def test_training_with_costs_trades_less_and_earns_more_net(market):
    truth, sections = market(200, 300, method="rank")
    sections = [replace(s, ids=m.ids) for s, m in zip(sections, truth, strict=True)]
    net, turnover = [], []
    for costs in (False, 0.008):
        spec = policy(costs=costs, train_months=120, valid_months=40)
        fitted = fit_policy(sections[:160], spec)
        weights = [score_policy(fitted, s.scores, None, spec) for s in sections[160:]]
        ledger = account(
            [
                Holding(s.month, s.ids, w, s.returns, s.caps, s.caps)
                for s, w in zip(sections[160:], weights, strict=True)
            ]
        )
        turnover.append(ledger["turnover"][1:, 0].mean())
        net.append(expected_utility(truth[160:], weights) - 0.008 * turnover[-1])
    assert turnover[1] < 0.95 * turnover[0]
    assert net[1] > net[0]


def test_the_training_objective_charges_what_the_ledger_does(market):
    truth, sections = market(8, 60, method="rank")
    spreads = np.random.default_rng(0).choice([np.nan, 0.002, 0.01], (8, 60))
    sections = [replace(s, ids=m.ids, half_spread=h) for s, m, h in zip(sections, truth, spreads, strict=True)]
    spec = policy(costs=True, max_weight=None)
    months = _prepare(sections, 8, spec, torch.device("cpu"), lambda: None)[1]
    weights = [month.benchmark + month.x[:, 0] / 20 for month in months]
    ledger = account(
        [
            Holding(s.month, s.ids, w.numpy(), s.returns, s.caps, s.half_spread)
            for s, w in zip(sections, weights, strict=True)
        ]
    )
    assert sum(len(month.trading[1]) for month in months) > 0
    np.testing.assert_allclose(
        earned([w[None] for w in weights], months)[0], net_returns(ledger, None)[1:, 0], atol=1e-6
    )


def test_each_investor_prefers_their_own_policy(market):
    _, sections = market(120, 200, method="rank")
    specs = [
        policy(utility=utility, max_weight=0.1)
        for utility in ({"name": "crra", "gamma": 20}, {"name": "loss_aversion"})
    ]
    fits = [fit_policy(sections, spec) for spec in specs]
    returns = np.array([[score_policy(f, s.scores, None, specs[0]) @ s.returns for s in sections] for f in fits])
    assert [realised_utility(returns, spec.utility).argmax() for spec in specs] == [0, 1]


@pytest.fixture(scope="module")
def network(market):
    """The paper's network, with a split first layer, in float64."""
    _, sections = market(36, 80, method="rank")
    spec = policy(network="deep", screen=False, layers=4, train_months=24, valid_months=12, max_short=0.5)
    arrays, description = fit_policy(sections, spec, groups=np.array([0, 0, 1, 1, 1, 2, 2, 2])).to_arrays()
    exact = {name: array.astype(float) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    return Fitted.from_arrays(exact, description), replace(sections[0], scores=sections[0].scores.astype(float)), spec


def test_the_papers_network_has_five_seeds_and_a_split_first_layer(network):
    fitted, _, _ = network
    assert [member.widths for member in fitted.networks] == [(32, 16, 8, 4)] * 5
    layers = fitted.networks[0].layers()
    assert {tuple(unit.nonzero()[:, 0].tolist()) for unit in layers.weights[0][0]} == {(0, 1), (2, 3, 4), (5, 6, 7)}
    assert not layers.skip.any()


def test_weight_sensitivities_match_finite_differences_with_the_statistics_fixed(network):
    fitted, section, _ = network
    x = fitted.tensor(section.scores)
    fixed = [member.with_fixed_statistics(x) for member in fitted.networks]
    steps = 1e-7 * torch.eye(8, dtype=x.dtype)
    expected = [
        sum((m.forward(x + d).output - m.forward(x - d).output)[0] for m in fixed) / 2e-7 / 5 / 80 for d in steps
    ]
    sensitivities = weight_sensitivities(fitted, section.scores)
    assert np.abs(sensitivities).max() > 1e-3
    np.testing.assert_allclose(sensitivities, np.transpose(expected), atol=1e-8)


def test_setting_a_characteristic_to_zero_equals_scoring_without_it(network, market):
    linear = policy(penalty=0, train_months=24, valid_months=12)
    for fitted, section, spec in (network, (fit_policy(market(36, 80, method="rank")[1], linear), network[1], linear)):
        expected = [
            score_policy(fitted, section.scores * keep, None, spec) @ section.returns for keep in 1 - np.eye(9, 8)
        ]
        np.testing.assert_allclose(returns_without(fitted, section, spec), expected, atol=1e-10)


def test_partial_dependence_of_a_linear_policy_is_its_slope(market):
    _, sections = market(120, 100, method="rank")
    spec = policy(penalty=0)
    fitted = fit_policy(sections, spec)
    slopes = weight_sensitivities(fitted, sections[0].scores)[0]
    curve = dependence(fitted, sections[0], spec, [{1: -1.0}, {1: 2.0}, {1: 2.0, 7: 1.0}])
    np.testing.assert_allclose(
        curve[:, 0], 0.01 + np.array([-slopes[1], 2 * slopes[1], 2 * slopes[1] + slopes[7]]), atol=1e-9
    )
    assert curve[1, 1] - curve[0, 1] == pytest.approx(3 * slopes[1] * sections[0].returns.sum())


def test_surrogates_recover_a_known_interaction():
    x = np.random.default_rng(0).normal(size=(3, 2000, 6))
    x -= x.mean(axis=1, keepdims=True)
    tilts = x[..., 0] + x[..., 2] * x[..., 4]
    fit = surrogates(list(x), list(tilts - tilts.mean(axis=1, keepdims=True)))
    assert (fit.linear_r2, fit.two_way_r2) == (pytest.approx(0.5, abs=0.03), pytest.approx(1))
    assert fit.pairs[np.abs(fit.interactions) > 1e-6].tolist() == [[2, 4]]
    np.testing.assert_allclose(fit.slopes, np.eye(6)[0], atol=0.05)
