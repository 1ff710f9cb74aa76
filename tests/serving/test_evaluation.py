"""An evaluation that noise cannot pass, with every model on the same rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support.inline import OLS
from tests.support.panels import simulated_frame

FRAME = simulated_frame(months=37, assets=100, seed=3)


def scored_rows(api, model):
    rows = FRAME.merge(api.history(f"{model}/forecasts").rename(columns={"month": "date"})).dropna(subset="ret_next")
    both = rows[["ret_next", "forecast"]]
    return rows.assign(**both - both.groupby(rows.date).transform("mean"))


def monthly_ic(rows, method="pearson"):
    return rows.groupby("date").apply(lambda month: month.ret_next.corr(month.forecast, method=method))


def test_the_figures_and_the_paired_test_match_pandas_and_scipy(api):
    api.upload("stocks", FRAME)
    api.fit_all("stocks", {"ols": OLS, "ridge": OLS | {"estimator": "ridge"}})
    path = api.analyse("ols", kind="evaluation", compare=["ridge"], by="industry")
    served, rows, other = api.table(path).set_index("model"), scored_rows(api, "ols"), scored_rows(api, "ridge")
    y, f, ic = rows.ret_next, rows.forecast, monthly_ic(rows)
    expected = {
        "ic": ic.mean(),
        "ic_se": ic.sem(),
        "rank_ic": monthly_ic(rows, "spearman").mean(),
        "r2": 1 - ((y - f) ** 2).sum() / (y**2).sum(),
        "slope": f @ y / (f @ f),
    }
    assert served.loc["ols", list(expected)].to_dict() == pytest.approx(expected)
    # A slope's error, clustered by month.
    scatter = (f * (y - expected["slope"] * f)).groupby(rows.date).sum()
    assert served.slope_se["ols"] == pytest.approx(np.sqrt((scatter**2).sum() * 24 / 23) / (f @ f))
    assert served.ic_difference["ridge"] == pytest.approx((ic - monthly_ic(other)).mean())
    assert served.ic_difference_p["ridge"] == pytest.approx(stats.ttest_rel(ic, monthly_ic(other)).pvalue)
    assert served.r2_difference["ridge"] == pytest.approx(served.r2["ols"] - served.r2["ridge"])
    groups = api.table(path, table="groups").set_index(["model", "group"])
    assert groups.ic["ols", "B"] == pytest.approx(monthly_ic(rows[rows.industry == "B"]).mean())


def test_random_columns_score_nothing_and_equation_38_is_shown_beside_its_no_signal_level(api):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(FRAME), 8)), columns=CHARACTERISTICS)
    api.upload("noise", FRAME.assign(**noise, ret_next=FRAME.ret_next + 0.02))
    api.fit("noise", "noise", kind="premia")
    (row,) = api.table(api.analyse("noise", kind="evaluation")).itertuples()
    assert abs(row.ic) < 3 * row.ic_se
    assert abs(row.r2) < 0.002
    assert row.cross_sectional_r2 > 0.2
    assert row.cross_sectional_r2 == pytest.approx(row.no_signal_r2, abs=0.01)


def test_a_model_that_is_a_month_behind_scores_the_same_as_its_twin(api):
    last = FRAME.date[FRAME.ret_next.notna()].max()
    api.upload("stocks", FRAME[FRAME.date <= last].assign(ret_next=FRAME.ret_next.where(FRAME.date < last)))
    api.fit("behind", "stocks", **OLS)
    api.append("stocks", FRAME[FRAME.date >= last])
    api.fit("current", "stocks", **OLS)
    for first, second in (("current", "behind"), ("behind", "current")):
        table = api.table(api.analyse(first, kind="evaluation", compare=[second]))
        figures = table.drop(columns="model")
        pd.testing.assert_series_equal(figures.iloc[0], figures.iloc[1], check_names=False)


def test_a_narrower_universe_narrows_every_models_rows(api):
    api.upload("stocks", FRAME)
    api.fit_all("stocks", {"all": OLS, "large": OLS | {"universe": {"exclude_microcaps": True}}})
    table = api.table(api.analyse("all", kind="evaluation", compare=["large"]))
    assert table.rows.tolist() == [len(scored_rows(api, "large"))] * 2
