import numpy as np
import pytest
import scipy.stats
import torch

from crosscut_engine.policy.accounting import Holding, account, net_returns
from crosscut_engine.policy.performance import performance, utility_difference
from crosscut_engine.policy.utility import monthly_utilities
from crosscut_engine.specs import Crra, LossAversion, MeanVariance

NAN = np.nan


def holding(month, ids, weights, returns, half_spread=None):
    unknown = [NAN] * len(ids)
    return Holding(month, np.array(list(ids)), *map(np.array, (weights, returns, unknown, half_spread or unknown)))


def test_a_ledger_worked_by_hand():
    ledger = account(
        [
            holding(1, "ab", [0.5, 0.5], [0.5, NAN], [0.01, 0.02]),
            # The holdings have drifted to 0.6 and 0.4. b leaves, paying its last spread, as c and d join.
            holding(2, "acd", [0.5, 0.75, -0.25], [NAN, NAN, NAN], [0.01, 0.03, NAN]),
        ]
    )
    np.testing.assert_allclose(ledger["gross"][:, 0], [0.25, NAN])
    np.testing.assert_allclose(ledger["turnover"][:, 0], [1, 0.1 + 0.4 + 0.75 + 0.25])
    np.testing.assert_allclose(
        ledger["spread_cost"][:, 0], [0.015, 0.1 * 0.01 + 0.4 * 0.02 + 0.75 * 0.03 + 0.25 * 0.02]
    )
    np.testing.assert_allclose(net_returns(ledger, None)[:, 0], [0.235, NAN])
    np.testing.assert_allclose(net_returns(ledger, 0.1)[:, 0], [0.15, NAN])
    assert ledger["missing_returns"].tolist() == [1, 3]
    assert ledger["shorts"][:, 0].tolist() == [0, 0.25]


def test_with_no_spreads_there_is_no_net_return():
    assert np.isnan(net_returns(account([holding(1, "a", [1.0], [0.1])]), None)).all()


def test_after_ruin_the_next_month_trades_from_cash():
    ledger = account([holding(1, "ab", [2, -1.0], [-0.25, 0.5]), holding(2, "ab", [0.5, 0.5], [0.0, 0.0])])
    assert ledger["turnover"][:, 0].tolist() == [3, 1]
    result = performance(ledger["gross"][:, 0], MeanVariance())
    assert (result.ruined, result.max_drawdown) == (True, 1)


def test_performance_worked_by_hand():
    result = performance(np.array([-0.1, 0.1, 0.3, NAN]), MeanVariance())
    assert (result.months, result.ruined) == (3, False)
    assert (result.mean, result.volatility, result.utility) == pytest.approx((0.1, 0.2, 0))
    assert result.sharpe == pytest.approx(0.5 * 12**0.5)
    assert result.max_drawdown == pytest.approx(0.1)


def test_higher_moments_match_scipy():
    returns = np.random.default_rng(0).lognormal(0, 0.3, 200) - 1
    result = performance(returns, MeanVariance())
    assert (result.skewness, result.excess_kurtosis) == pytest.approx(
        (scipy.stats.skew(returns), scipy.stats.kurtosis(returns))
    )


@pytest.mark.parametrize(
    ("utility", "value", "equivalent"),
    [
        (Crra(gamma=2), -(2 + 0.5) / 2, -0.2),
        (Crra(gamma=1), 0, 0),
        (LossAversion(), (-1.25 + 1) / 2, -0.05),
        (LossAversion(loss=1, curvature=0.5, reference=0.75), (-0.5 + 1.25**0.5) / 2, 0.0954915 - 0.25),
    ],
)
def test_utilities_worked_by_hand(utility, value, equivalent):
    result = performance(np.array([-0.5, 1.0]), utility)
    assert (result.utility, result.certainty_equivalent) == pytest.approx((value, equivalent), abs=1e-7)


@pytest.mark.parametrize("gamma", [0.5, 1, 5, 100])
def test_crra_and_its_gradient_stay_finite_through_ruin(gamma):
    returns = torch.tensor([-3, -1, -0.999999, -0.5, 0], requires_grad=True)
    utilities = monthly_utilities(returns, Crra(gamma=gamma))
    (gradient,) = torch.autograd.grad(utilities.sum(), returns)
    assert (utilities.diff() >= 0).all()
    assert ((gradient > 0) & (gradient <= 1001)).all()
    assert gradient[-1] == pytest.approx(1, abs=1e-3)
    ruined = performance(returns.detach().numpy(), Crra(gamma=gamma))
    assert (ruined.ruined, np.isnan(ruined.utility)) == (True, True)


def test_the_interval_on_a_utility_difference_covers_the_truth():
    random, covered = np.random.default_rng(0), 0
    for _ in range(100):
        market = random.normal(0.006, 0.04, 240)
        _, lower, upper = utility_difference(market + random.normal(0.01, 0.05, 240), market, MeanVariance())
        covered += lower < 0.01 - 2.5 * 0.05**2 < upper
    assert 88 <= covered < 100
