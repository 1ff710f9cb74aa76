import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from crosscut_engine.premia.statistics import RawPremia, smooth, summarise
from crosscut_engine.specs import PremiaSpec

ANNUAL, MONTHLY = PremiaSpec(kind="premia"), PremiaSpec(kind="premia", refit="month")


def raw_premia(values, refit_months=12):
    months = np.arange(len(values))
    return RawPremia(months, (months // refit_months + 1) * refit_months, values)


def noise(months, seed=0):
    return np.random.default_rng(seed).normal(0.002, 0.004, (months, 2))


@pytest.mark.parametrize(("window", "span"), [(12, 60), (24, 120)])
def test_premium_and_deviation_match_pandas(window, span):
    values = pd.DataFrame(noise(180))
    premia = smooth(raw_premia(values.to_numpy()), np.arange(180), PremiaSpec(kind="premia", window_months=window))
    np.testing.assert_allclose(premia.premium, values.rolling(60, min_periods=1).mean())
    np.testing.assert_allclose(premia.deviation, values.rolling(span).std())


def test_monthly_refits_use_the_deviation_of_whole_years():
    values = noise(70)
    deviation = smooth(raw_premia(values, 1), np.arange(70), MONTHLY).deviation
    assert np.isnan(deviation[:59]).all()
    np.testing.assert_allclose(deviation[-1], values[-60:].reshape(5, 12, 2).mean(axis=1).std(axis=0, ddof=1))


def test_later_months_carry_the_last_premium_and_band():
    premia = smooth(raw_premia(noise(60)), np.arange(-3, 65), ANNUAL)
    assert premia.months.tolist() == list(range(65))
    assert np.isnan(premia.raw[60:]).all()
    assert (premia.known_at[48:] == 60).all()
    assert (premia.premium[60:] == premia.premium[59]).all()
    assert (premia.deviation[60:] == premia.deviation[59]).all()


def test_no_band_where_the_deviation_is_zero_or_a_year_is_missing():
    values = noise(120)
    values[:, 0], values[24:36, 1] = 0.0037, np.nan
    premia = smooth(raw_premia(values), np.arange(120), ANNUAL)
    assert np.isnan(premia.deviation[:, 0]).all()
    assert np.isnan(premia.premium[:, 1]).nonzero()[0].tolist() == list(range(24, 36))
    assert np.isnan(premia.deviation[[59, 71, 83, 95], 1]).tolist() == [True, True, True, False]


@given(st.integers(1, 130), st.sampled_from([ANNUAL, MONTHLY]))
def test_later_raw_premia_change_nothing_before_them(cut, spec):
    values = noise(130)
    whole, early = (smooth(raw_premia(part), np.arange(cut), spec) for part in (values, values[:cut]))
    np.testing.assert_array_equal(whole.premium, early.premium)
    np.testing.assert_array_equal(whole.deviation, early.deviation)


@pytest.mark.parametrize("lags", [0, 1, 3])
def test_errors_match_statsmodels_on_one_observation_a_year(lags):
    years = noise(20)
    summary = summarise(raw_premia(years.repeat(12, axis=0)), ANNUAL, lags)
    options = {"cov_type": "HAC", "cov_kwds": {"maxlags": lags}} if lags else {}
    fits = [sm.OLS(column, np.ones(20)).fit(**options) for column in years.T]
    np.testing.assert_allclose(summary.mean, [fit.params[0] for fit in fits])
    np.testing.assert_allclose(summary.se, [fit.bse[0] for fit in fits])


@pytest.mark.parametrize(("months", "lags"), [(0, 0), (12, 0), (36, 3)])
def test_too_few_refits_give_no_error(months, lags):
    assert np.isnan(summarise(raw_premia(noise(months)), ANNUAL, lags).se).all()
