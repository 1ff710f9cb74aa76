import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tests.support import reference


@pytest.mark.parametrize("model", ["linear", "deep"])
def test_every_months_weights_sum_to_one_and_keep_the_cap(api, frame, model):
    weights = api.history(f"{model}/weights")
    assert (
        weights[["month", "asset"]].values.tolist() == frame[frame.date >= "2013-12"][["date", "asset"]].values.tolist()
    )
    np.testing.assert_allclose(weights.groupby("month").weight.sum(), 1, atol=1e-12)
    rows = frame[frame.date >= "2013-12"]
    # The linear model's benchmark is the value one, whose own large weights the default cap leaves whole.
    own = (rows.mktcap / rows.groupby("date").mktcap.transform("sum")).to_numpy() if model == "linear" else 0
    assert (weights.weight - np.maximum(own, 0.03)).max() == pytest.approx(0, abs=1e-12)
    assert weights.weight.min() >= -0.03
    assert (weights.weight.max() > 0.1) == (model == "linear")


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
    returns, weights = api.table("deep/returns")[:-1], api.table("deep/weights", to="2016-02").groupby("month").weight
    performance = api.table("deep/performance").set_index(["portfolio", "basis"])
    for row, series in {
        ("policy", "gross"): returns.gross,
        ("policy", "net"): returns.net,
        ("equal", "gross"): returns.benchmark,
    }.items():
        expected = [27, series.mean(), series.std(), series.mean() - 2.5 * series.var()]
        assert performance.loc[row, ["months", "mean", "volatility", "utility"]].tolist() == pytest.approx(expected)
    policy = performance.loc["policy", "gross"]
    expected = [returns.turnover.mean(), weights.max().mean(), weights.agg(lambda w: -w[w < 0].sum()).mean()]
    assert policy[["turnover", "max_weight", "shorts"]].tolist() == pytest.approx(expected)
    assert policy.training_volatility > 0


def test_models_side_by_side_with_alphas(api, factors):
    table = api.table("deep/performance", compare="linear", factors="made-up", cost=0.001).query("basis == 'net'")
    assert table.portfolio.tolist() == ["policy", "policy", "equal", "value"]
    np.testing.assert_allclose(table.utility_difference, table.utility.iloc[0] - table.utility)
    others = table[1:]
    assert (
        (others.utility_difference_lower < others.utility_difference)
        & (others.utility_difference < others.utility_difference_upper)
    ).all()
    returns = api.table("linear/returns", cost=0.001)[:-1]
    fit = sm.OLS(returns.net.to_numpy(), sm.add_constant(factors.loc[returns.holding_month, ["market", "other"]])).fit(
        cov_type="HC1"
    )
    assert table.iloc[1][["model", "alpha", "alpha_se"]].tolist() == [
        "linear",
        pytest.approx(fit.params.const),
        pytest.approx(fit.bse.const),
    ]


@pytest.mark.parametrize(
    "spec",
    [
        {"long_only": True, "benchmark": "value", "utility": "crra", "max_weight": 0.03},
        {"max_short": 0.25, "costs": True, "layers": 2, "groups": {"price": ["momentum", "reversal"]}},
        {"max_short": 0.5, "max_weight": None, "costs": 0.001, "utility": {"name": "loss_aversion"}, "screen": False},
    ],
)
def test_limits_hold_in_every_served_month(api, frame, spec):
    name = f"limited-{len(str(spec))}"
    api.fit(name, "stocks", kind="policy", train_months=52, valid_months=12, penalty=1e-4, **spec)
    weights, budget = api.history(f"{name}/weights"), spec.get("max_short", 0)
    shorts = -weights.weight.clip(upper=0).groupby(weights.month).sum()
    np.testing.assert_allclose(weights.groupby("month").weight.sum(), 1, atol=1e-9)
    assert budget / 2 <= shorts.max() <= budget + 1e-9
    assert weights.weight.abs().max() <= (spec.get("max_weight", 0.03) or np.inf) + 1e-12
    expected = reference.portfolio_ledger(weights, frame)
    cost = 0.001 * expected.turnover if spec.get("costs") == 0.001 else expected.cost
    np.testing.assert_allclose(api.table(f"{name}/returns").net, expected.gross - cost, atol=1e-12)


def test_the_trade_list_from_drifted_holdings_is_the_months_turnover(api, frame):
    weights = api.history("deep/weights")
    assets = weights.groupby("month").asset.agg(set)
    before, month = next((a, b) for a, b in zip(assets.index, assets.index[1:], strict=False) if assets[a] - assets[b])
    held = weights[weights.month == before].set_index("asset").weight
    held *= 1 + frame[frame.date == before].set_index("asset").ret_next.fillna(0)
    holdings = [{"asset": asset, "weight": weight} for asset, weight in (held / held.sum()).items()]
    reply = api.post("/v1/models/deep/trades", json={"holdings": holdings[::-1], "month": month}).json()
    trades, returns = pd.DataFrame(reply["data"]).set_index("asset"), api.table("deep/returns", month=month).iloc[0]
    assert (trades.trade.abs().sum(), reply["meta"]["total_cost"]) == pytest.approx(
        (returns.turnover, returns.gross - returns.net)
    )
    assert set(trades.index[trades.outside_universe]) == assets[before] - assets[month]
    assert (trades.target[trades.outside_universe] == 0).all()


def test_trades_from_cash_and_bad_holdings(api):
    def trades(*holdings):
        return api.post(
            "/v1/models/deep/trades", json={"holdings": [{"asset": a, "weight": w} for a, w in holdings], "cost": 0.01}
        )

    newest = api.table("deep/weights")
    assert [row["trade"] for row in trades().json()["data"]] == newest.weight.tolist()
    sold = trades(("unknown", -0.2)).json()["data"][-1]
    assert (sold["asset"], sold["trade"], sold["cost"], sold["outside_universe"]) == ("unknown", 0.2, 0.002, True)
    assert "listed 2 times" in trades(("a", 0.1), ("a", 0.1)).json()["detail"]
    assert "Give decimals" in trades(("a", 60), ("b", 40)).json()["detail"]
