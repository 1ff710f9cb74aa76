import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support import reference


def test_evaluation_matches_equations_38_and_39(api, frame):
    path = api.analyse("ols", kind="evaluation", compare=["network"], by="industry")
    for model in ("ols", "network"):
        rows = (
            frame.reset_index()
            .merge(api.history(f"{model}/forecasts").rename(columns={"month": "date"}))
            .set_index("index")
        )
        scores = reference.rank_normal(rows, CHARACTERISTICS)
        premia = api.table(f"{model}/premia").pivot(index="month", columns="characteristic").premium
        # Each December's return completes the window whose last month is November.
        known = premia.loc[[f"{year - 1}-11" for year in (pd.PeriodIndex(rows.date, freq="M") + 1).year]].to_numpy()
        rows = rows.assign(priced=((scores - scores.groupby(rows.date).transform("mean")) * known).sum(axis=1)).dropna(
            subset="ret_next"
        )
        year = rows.date.between("2012-12", "2013-11")
        cells = {
            "overall": ("", rows),
            "groups": (" and group == 'B'", rows[rows.industry == "B"]),
            "years": (" and year == 2013", rows[year]),
        }
        for table, (where, cell) in cells.items():
            assets = cell.assign(error=cell.ret_next - cell.forecast).groupby("asset")
            expected = [
                len(cell),
                1 - assets.size() @ assets.error.mean() ** 2 / (assets.size() @ assets.ret_next.mean() ** 2),
                1 - ((cell.ret_next - cell.priced) ** 2).sum() / (cell.ret_next**2).sum(),
            ]
            (served,) = (
                api.table(path, table=table)
                .query(f"model == '{model}'{where}")[["rows", "cross_sectional_r2", "predictive_r2"]]
                .to_numpy()
            )
            np.testing.assert_allclose(served, expected, atol=1e-7)

    cell = frame[frame.date.between("2012-12", "2013-11") & (frame.industry == "B")].dropna(subset="ret_next")
    scores = reference.rank_normal(frame, CHARACTERISTICS)
    own = api.table("ols/premia", by="industry").query("group == 'B'").pivot(index="month", columns="characteristic")
    priced = (
        (scores - scores.groupby(frame.date).transform("mean")).loc[cell.index] * own.premium.loc[cell.date].to_numpy()
    ).sum(axis=1)
    served = api.table(path, table="group_years").query("model == 'ols' and group == 'B' and year == 2013")
    expected = 1 - ((cell.ret_next - priced) ** 2).sum() / (cell.ret_next**2).sum()
    assert served.own_predictive_r2.item() == pytest.approx(expected, abs=1e-7)


def test_sorts_match_pandas(api, frame, factors):
    api.fit("sorted", "stocks", kind="premia", estimator="nn", screen=False, search={"draws": 1})
    path = api.analyse("sorted", kind="sorts", characteristic="Value", bins=3, factors=["made-up"])
    served = api.history("sorted/sensitivities").rename(columns={"month": "date", "value": "slope"})[
        ["date", "asset", "slope"]
    ]
    rows = frame[frame.date < "2016-03"].dropna(subset="value").fillna({"ret_next": 0}).merge(served)

    def thirds(values):
        return 3 * (values.rank() - 0.5) // len(values)

    rows["first"] = rows.groupby("date").value.transform(thirds)
    rows["second"] = rows.groupby(["date", "first"]).slope.transform(thirds)
    cells = rows.assign(earned=rows.ret_next * rows.mktcap).groupby(["first", "second", "date"])
    returns = cells.earned.sum() / cells.mktcap.sum()
    spread = returns[2, 0].sub(returns[0, 2]).reindex(rows.date.unique())
    chosen = "weighting == 'value' and sort == 'double_long_short'"
    np.testing.assert_allclose(api.table(path, table="returns").query(chosen)["return"], spread)
    fit = sm.OLS(spread.to_numpy(), sm.add_constant(factors.loc["2011-01":, ["market", "other"]]), missing="drop").fit()
    expected = [12 * spread.mean(), 12**0.5 * spread.mean() / spread.std(), fit.params.const, fit.params.market]
    portfolios = api.table(path)
    np.testing.assert_allclose(
        portfolios.query(chosen)[["annual_return", "sharpe", "alpha", "beta_market"]].iloc[0], expected
    )
    top = portfolios.query("weighting == 'equal' and sort == 'single' and characteristic_bin == 3").annual_return.item()
    assert top == pytest.approx(12 * rows[rows["first"] == 2].groupby("date").ret_next.mean().mean())
    large = api.table(api.analyse("ols", kind="sorts", characteristic="value", exclude_microcaps=True))
    assert large.query("sort == 'market'").assets.tolist() == [48, 48]


def test_correlations_among_the_most_important(api, frame):
    served = api.table(api.analyse("ols", kind="correlations", to="2012-12"))
    top = api.table("ols/importance/summary", to="2012-12").sort_values("rank").characteristic[:5].tolist()
    expected = frame[frame.date <= "2012-12"].groupby("date")[top].corr("spearman").groupby(level=1).mean().loc[top]
    np.testing.assert_allclose(served.correlation, expected.to_numpy().ravel(), atol=1e-9)


def test_the_universe_by_size_class(api, frame):
    path, rows = api.analyse("deep", kind="universe"), frame[frame.date == "2012-01"]
    served, large = api.table(path, month="2012-01").set_index("group"), rows.nlargest(24, "mktcap")
    expected = [24, large.mktcap.sum() / rows.mktcap.sum(), large.mktcap.min(), large.ret_next.mean()]
    assert served.loc[
        "largest_20", ["assets", "market_share", "smallest_cap", "equal_return"]
    ].tolist() == pytest.approx(expected)
    assert served.assets.tolist() == [120, 24, 24, 72]
    assert 0.3 < api.table(path, table="changes").mean_change.mean() < 0.5


def test_a_linear_policys_interpretation_agrees_with_its_slopes(api, frame):
    free = {"max_weight": None, "max_short": None, "costs": False}
    api.fit("plain", "stocks", kind="policy", network="linear", penalty=0, train_months=52, valid_months=12, **free)
    slopes = api.table("plain/sensitivities")[CHARACTERISTICS].iloc[0]
    path = api.analyse("plain", kind="surrogate")
    np.testing.assert_allclose(api.table(path)[["linear_r2", "two_way_r2"]], 1, atol=1e-9)
    main = api.table(path, table="characteristics").set_index("characteristic").importance
    np.testing.assert_allclose(main[slopes.index], slopes.abs() / slopes.abs().sum(), atol=0.01)

    curves = api.table(
        api.analyse(
            "plain", kind="partial_dependence", characteristics=["value"], values=[0, 1], given="size", given_values=[2]
        )
    )
    np.testing.assert_allclose(
        curves.mean_weight, 1 / 120 + 2 * slopes["size"] + np.array([0, slopes.value]), atol=1e-7
    )

    returns = api.table("plain/returns")[:-1]
    scatter = pd.concat(
        api.table("plain/sensitivities/inputs", month=month, characteristic="value") for month in returns.month
    )
    rows = scatter.rename(columns={"month": "date"}).merge(frame)
    without = returns.gross - (rows.input * rows.sensitivity * rows.ret_next).groupby(rows.date).sum().to_numpy()
    losses = api.table(api.analyse("plain", kind="importance")).set_index("characteristic")
    expected = returns.gross.mean() - without.mean() - 2.5 * (returns.gross.var() - without.var())
    assert (losses.utility_loss.value, losses.importance.sum()) == pytest.approx((expected, 1), abs=1e-6)


def test_analyses_are_listed_and_bad_ones_refused_at_submission(api):
    path = api.analyse("deep", kind="surrogate")
    assert api.get("/v1/models/deep/analyses").json()["data"][-1]["url"] == f"/v1/models/{path}"
    assert "Choose from 'years'" in api.get(f"/v1/models/{path}?table=nope").json()["detail"]
    assert api.get(f"/v1/models/{path.replace('deep', 'ols')}").status_code == 404
    for model, request, said in [
        ("deep", {"kind": "bootstrap"}, "is a policy model"),
        ("ols", {"kind": "bootstrap", "by": "sector"}, "no label 'sector'"),
        ("ols", {"kind": "bootstrap", "resamples": 1001}, "limit of 1,000"),
        ("ols", {"kind": "sorts", "characteristic": "nope"}, "no characteristic 'nope'"),
        ("ols", {"kind": "evaluation", "to": "2010-01"}, "No month"),
        ("ols", {"kind": "nope"}, "'evaluation'"),
    ]:
        response = api.post(f"/v1/models/{model}/analyses", json=request)
        assert (response.status_code, said in response.json()["detail"]) == (422, True), response.text
