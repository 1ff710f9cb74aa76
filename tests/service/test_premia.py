import numpy as np
import pandas as pd
import pytest

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support import reference


@pytest.fixture(scope="module")
def slopes(frame):
    return reference.pooled_slopes(frame, CHARACTERISTICS, "year").loc[:2015]


def test_petersens_published_answer(api, published_data):
    data = pd.read_csv(published_data / "petersen.csv")
    data["year"] = [f"2001-{year:02d}" for year in data.year]
    fields = {"date": "year", "asset": "firm", "return": "y", "timing": "next", "unit": "none"}
    api.upload("petersen", data.to_csv(index=False).encode(), **fields)
    api.fit("petersen", "petersen", kind="premia", estimator="ols", transform="none", refit="month")
    for lags, error in ((0, 0.033342), (3, 0.025883)):
        reply = api.get("/v1/models/petersen/premia/summary", params={"lags": lags}).json()
        (row,) = reply["data"]
        assert (round(row["mean"], 6), round(row["se"], 6), reply["meta"]["lags"]) == (1.035586, error, lags)


def test_ols_premia_and_bands_match_pandas_and_statsmodels(api, slopes):
    served = api.table("ols/premia").pivot(index="month", columns="characteristic")
    raw = slopes.loc[slopes.index.repeat(12)]
    premium, deviation = raw.rolling(60, min_periods=1).mean(), raw.rolling(60).std()
    expected = {"raw": raw, "premium": premium, "lower": premium - 3 * deviation, "upper": premium + 3 * deviation}
    for name, values in expected.items():
        np.testing.assert_allclose(served[name].iloc[:72], values, atol=1e-8)
    assert served.known_at.value.tolist() == [f"{year}-12" for year in raw.index] + ["2015-12"] * 4
    assert served.raw.iloc[72:].isna().all(axis=None)
    assert (served.upper.iloc[72:] == served.upper.iloc[71]).all(axis=None)


def test_important_means_that_zero_is_outside_the_band(api):
    premia = api.table("ols/premia", multiplier=0.5)
    banded = premia[premia.lower.notna()]
    assert premia.important.isna().equals(premia.lower.isna())
    assert banded.important.tolist() == (banded.lower * banded.upper > 0).tolist()
    assert set(banded.important) == {True, False}


def test_the_summary_has_one_observation_a_year(api, slopes):
    summary = api.table("ols/premia/summary", lags=0, **{"from": "2010-12"})
    np.testing.assert_allclose(summary[["mean", "se"]].T, [slopes[1:].mean(), slopes[1:].sem()], atol=1e-8)
    np.testing.assert_allclose(summary.t, summary["mean"] / summary.se)
    assert set(summary.refits) == {5}


def test_as_of_hides_a_window_until_its_last_return(api):
    early, known = (api.table("ols/premia", characteristic="Value", as_of=month) for month in ("2013-11", "2013-12"))
    assert early.tail(1)[["month", "known_at"]].values.tolist() == [["2013-11", "2012-12"]]
    assert (early.raw.count(), known.raw.count()) == (36, 48)


def test_forecasts_and_sensitivities_come_from_the_year_before(api, frame, slopes):
    rows = frame[frame.date == "2012-11"]
    scores = reference.rank_normal(rows, CHARACTERISTICS)
    mean_return = frame.ret_next[frame.date.between("2010-12", "2011-11")].mean()
    forecasts = api.table("ols/forecasts", month="2012-11")
    assert forecasts.asset.tolist() == rows.asset.tolist()
    np.testing.assert_allclose(forecasts.forecast, mean_return + (scores - scores.mean()) @ slopes.loc[2011], atol=1e-7)
    sensitivities = api.table("ols/sensitivities", month="2012-11")[CHARACTERISTICS]
    np.testing.assert_allclose(sensitivities, np.tile(slopes.loc[2011], (len(rows), 1)), atol=1e-8)
    assert api.history("ols/forecasts").month.min() == "2010-12"


@pytest.mark.parametrize(
    ("transform", "refit", "first_served"),
    [("standardise", "fiscal_year", "2011-06"), ("rank", "month", "2010-01"), ("none", "calendar_year", "2010-12")],
)
@pytest.mark.usually_on("deployed")
def test_other_transforms_and_schedules(api, frame, transform, refit, first_served):
    api.upload(transform, frame[frame.date < "2011-09"])
    api.fit(transform, transform, kind="premia", transform=transform, refit=refit, search={"draws": 1})
    sensitivities = api.history(f"{transform}/sensitivities")
    assert (sensitivities.month.min(), sensitivities.month.max()) == (first_served, "2011-08")
    assert sensitivities.notna().all(axis=None)
