import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from crosscut_engine.premia.statistics import Monthly, debiased_error, rolling_deviation, smooth, summarise
from crosscut_engine.series import regress_on_factors
from crosscut_engine.specs import PremiaSpec

ANNUAL = PremiaSpec(kind="premia", estimator="ols")
MONTHLY = PremiaSpec(kind="premia", estimator="ols", refit="month")


def raw_premia(values, refit_months=12):
    months = np.arange(len(values))
    return Monthly(months, (months // refit_months + 1) * refit_months, values)


def noise(months, seed=0):
    return np.random.default_rng(seed).normal(0.002, 0.004, (months, 2))


@pytest.mark.parametrize(("window", "span"), [(12, 60), (24, 120)])
def test_premium_and_deviation_match_pandas(window, span):
    values = pd.DataFrame(noise(180))
    raw = raw_premia(values.to_numpy())
    np.testing.assert_allclose(smooth(raw, "rolling"), values.rolling(60, min_periods=1).mean())
    np.testing.assert_allclose(smooth(raw, "expanding"), values.expanding().mean())
    np.testing.assert_allclose(
        rolling_deviation(raw, PremiaSpec(kind="premia", estimator="ols", window_months=window)),
        values.rolling(span).std(),
    )


def test_monthly_refits_use_the_deviation_of_whole_years():
    values = noise(70)
    deviation = rolling_deviation(raw_premia(values, 1), MONTHLY)
    assert np.isnan(deviation[:59]).all()
    np.testing.assert_allclose(deviation[-1], values[-60:].reshape(5, 12, 2).mean(axis=1).std(axis=0, ddof=1))


def test_a_month_with_no_value_carries_the_row_before_it():
    raw, months = Monthly(np.array([3, 5]), np.array([6, 6]), np.array([[1.0], [2.0]])), np.arange(2, 8)
    np.testing.assert_array_equal(raw.carried(raw.values, months)[:, 0], [np.nan, 1, 1, 2, 2, 2])
    np.testing.assert_array_equal(raw.own(months)[:, 0], [np.nan, 1, np.nan, 2, np.nan, np.nan])


def test_no_band_where_the_deviation_is_zero_or_a_year_is_missing():
    values = noise(120)
    values[:, 0], values[24:36, 1] = 0.0037, np.nan
    deviation = rolling_deviation(raw_premia(values), ANNUAL)
    assert np.isnan(deviation[:, 0]).all()
    assert np.isnan(smooth(raw_premia(values), "rolling")[:, 1]).nonzero()[0].tolist() == list(range(24, 36))
    assert np.isnan(deviation[[59, 71, 83, 95], 1]).tolist() == [True, True, True, False]


@given(st.integers(1, 130), st.sampled_from([ANNUAL, MONTHLY]), st.sampled_from(["rolling", "expanding"]))
def test_later_raw_premia_change_nothing_before_them(cut, spec, smoothing):
    whole, early = raw_premia(noise(130)), raw_premia(noise(130)[:cut])
    np.testing.assert_array_equal(smooth(whole, smoothing)[:cut], smooth(early, smoothing))
    np.testing.assert_array_equal(rolling_deviation(whole, spec)[:cut], rolling_deviation(early, spec))
    np.testing.assert_array_equal(debiased_error(whole, smoothing, 3)[:cut], debiased_error(early, smoothing, 3))


def test_the_newey_west_band_matches_statsmodels_in_each_trailing_window():
    values = noise(90)
    errors = debiased_error(raw_premia(values, 1), "rolling", 3)[:, 0]
    assert np.isnan(errors[:23]).all()
    for month in (23, 59, 89):
        window = values[max(month - 59, 0) : month + 1, 0]
        fit = sm.OLS(window, np.ones(len(window))).fit(cov_type="HAC", cov_kwds={"maxlags": 3})
        assert errors[month] == pytest.approx(fit.bse[0])


def test_alphas_match_statsmodels():
    factors, returns = noise(80, 1), noise(80, 2)[:, 0] + noise(80, 1) @ [1, -0.5]
    returns[3], factors[7, 1] = np.nan, np.nan
    expected = sm.OLS(returns, sm.add_constant(factors), missing="drop").fit(cov_type="HC1")
    fit = regress_on_factors(returns, factors)
    np.testing.assert_allclose([*fit.coefficients, *fit.errors], [*expected.params, *expected.bse])
    assert (fit.r_squared, fit.months) == (pytest.approx(expected.rsquared), 78)


@pytest.mark.parametrize("lags", [0, 1, 3])
def test_errors_match_statsmodels_on_one_observation_a_year(lags):
    years = noise(20)
    summary = summarise(raw_premia(years.repeat(12, axis=0)), lags)
    options = {"cov_type": "HAC", "cov_kwds": {"maxlags": lags}} if lags else {}
    fits = [sm.OLS(column, np.ones(20)).fit(**options) for column in years.T]
    np.testing.assert_allclose(summary.mean, [fit.params[0] for fit in fits])
    np.testing.assert_allclose(summary.se, [fit.bse[0] for fit in fits])


@pytest.mark.parametrize(("months", "lags"), [(0, 0), (12, 0), (36, 3)])
def test_too_few_refits_give_no_error(months, lags):
    assert np.isnan(summarise(raw_premia(noise(months)), lags).se).all()
