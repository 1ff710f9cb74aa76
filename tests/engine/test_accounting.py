import numpy as np
import pytest

from crosscut_engine.policy.accounting import Holding, account, net_returns
from crosscut_engine.policy.performance import performance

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
    np.testing.assert_allclose(ledger["gross"], [0.25, NAN])
    np.testing.assert_allclose(ledger["turnover"], [1, 0.1 + 0.4 + 0.75 + 0.25])
    np.testing.assert_allclose(ledger["spread_cost"], [0.015, 0.1 * 0.01 + 0.4 * 0.02 + 0.75 * 0.03 + 0.25 * 0.02])
    np.testing.assert_allclose(net_returns(ledger, None), [0.235, NAN])
    np.testing.assert_allclose(net_returns(ledger, 0.1), [0.15, NAN])
    assert ledger["missing_returns"].tolist() == [1, 3]
    assert ledger["shorts"].tolist() == [0, 0.25]


def test_with_no_spreads_there_is_no_net_return():
    assert np.isnan(net_returns(account([holding(1, "a", [1.0], [0.1])]), None)).all()


def test_after_ruin_the_next_month_trades_from_cash():
    ledger = account([holding(1, "ab", [2, -1.0], [-0.25, 0.5]), holding(2, "ab", [0.5, 0.5], [0.0, 0.0])])
    assert ledger["turnover"].tolist() == [3, 1]
    result = performance(ledger["gross"], gamma=5)
    assert (result.ruined, result.max_drawdown) == (True, 1)


def test_performance_worked_by_hand():
    result = performance(np.array([-0.1, 0.1, 0.3, NAN]), gamma=5)
    assert (result.months, result.ruined) == (3, False)
    assert (result.mean, result.volatility, result.utility) == pytest.approx((0.1, 0.2, 0))
    assert result.sharpe == pytest.approx(0.5 * 12**0.5)
    assert result.max_drawdown == pytest.approx(0.1)
