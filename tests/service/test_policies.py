import numpy as np
import pytest

from tests.support import reference


@pytest.mark.parametrize("model", ["linear", "deep"])
def test_every_months_weights_sum_to_one_and_keep_the_cap(api, frame, model):
    weights = api.history(f"{model}/weights")
    assert (
        weights[["month", "asset"]].values.tolist() == frame[frame.date >= "2013-12"][["date", "asset"]].values.tolist()
    )
    np.testing.assert_allclose(weights.groupby("month").weight.sum(), 1, atol=1e-12)
    assert weights.weight.abs().max() == pytest.approx(0.03, abs=1e-12)


@pytest.mark.parametrize("model", ["linear", "deep"])
def test_returns_and_costs_follow_from_the_served_weights(api, frame, model):
    expected = reference.portfolio_ledger(api.history(f"{model}/weights"), frame)
    returns = api.table(f"{model}/returns")
    assert returns.month.tolist() == expected.index.tolist()
    np.testing.assert_allclose(returns[["gross", "turnover"]], expected[["gross", "turnover"]], atol=1e-12)
    np.testing.assert_allclose(returns.net, expected.gross - expected.cost, atol=1e-12)
    flat = api.table(f"{model}/returns", cost=0.002)
    np.testing.assert_allclose(flat.net, expected.gross - 0.002 * expected.turnover, atol=1e-12)


def test_both_benchmarks_are_uncapped_and_count_a_missing_return_as_zero(api, frame):
    rows = frame[frame.date.between("2013-12", "2016-02")].fillna({"ret_next": 0})
    value = (rows.ret_next * rows.mktcap).groupby(rows.date).sum() / rows.mktcap.groupby(rows.date).sum()
    np.testing.assert_allclose(api.table("linear/returns").benchmark[:-1], value)
    np.testing.assert_allclose(api.table("deep/returns").benchmark[:-1], rows.groupby("date").ret_next.mean())


def test_performance_summarises_the_realised_returns(api):
    returns, performance = api.table("deep/returns")[:-1], api.table("deep/performance").set_index("portfolio")
    for portfolio, series in {"gross": returns.gross, "net": returns.net, "equal_benchmark": returns.benchmark}.items():
        expected = [27, series.mean(), series.std(), series.mean() - 2.5 * series.var()]
        assert performance.loc[portfolio, ["months", "mean", "volatility", "utility"]].tolist() == pytest.approx(
            expected
        )
    assert performance.turnover.gross == pytest.approx(returns.turnover.mean())
