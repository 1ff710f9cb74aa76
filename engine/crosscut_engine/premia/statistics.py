"""Premia, bands and full-sample errors, from monthly summaries alone. Cheap enough to compute on each read."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers, mean_of_known, ratio
from crosscut_engine.series import lagged, on_calendar, trailing_error, trailing_mean, trailing_sum
from crosscut_engine.specs import PremiaSpec

Smoothing = Literal["rolling", "expanding"]

SMOOTHING_MONTHS = 60
BAND_WINDOWS = 5
DEBIASED_MIN_MONTHS, DEBIASED_LAGS = 24, 3
YEAR = 12
# A variance this small, beside the mean square, is rounding error.
ZERO_VARIANCE = 1e-12


@dataclass(frozen=True)
class Monthly:
    """A statistic of each characteristic, for the months that have one, oldest first."""

    months: Integers
    known_at: Integers
    values: Floats  # (months, characteristics)

    def where(self, rows: Flags) -> Self:
        return type(self)(self.months[rows], self.known_at[rows], self.values[rows])

    def columns(self, columns: list[int]) -> Self:
        return type(self)(self.months, self.known_at, self.values[:, columns])

    def when_known(self) -> Self:
        """The same values, each under the month that it became known in."""
        return type(self)(self.known_at, self.known_at, self.values)

    def carried(self, values: Floats | Integers, months: Integers) -> Floats:
        """Rows of `values`, which go with this series. A month that has none carries the row before it."""
        padded = np.concatenate([np.full((1, *values.shape[1:]), np.nan), values], dtype=np.float64)
        return padded[np.searchsorted(self.months, months, side="right")]

    def own(self, months: Integers) -> Floats:
        """The values, with NaN in a month that has none."""
        return np.where(np.isin(months, self.months)[:, None], self.carried(self.values, months), np.nan)


@dataclass(frozen=True)
class Summary:
    mean: Floats  # (characteristics,), as are the next two
    se: Floats
    refits: Integers


def smooth(raw: Monthly, smoothing: Smoothing) -> Floats:
    """Trailing means: Kapetanios and Kempf, section 2.4. NaN where the month's own value is."""
    if not len(raw.months):
        return raw.values
    means = trailing_mean(on_calendar(raw.months, raw.values), _span(raw, smoothing))
    return np.where(np.isnan(raw.values), np.nan, means[raw.months - raw.months[0]])


def band_months(spec: PremiaSpec) -> int:
    """How far the rolling band looks back, in whole years."""
    if spec.method.pooled:
        return SMOOTHING_MONTHS
    return YEAR * math.ceil(max(SMOOTHING_MONTHS, BAND_WINDOWS * spec.fitted_months) / YEAR)


def rolling_deviation(raw: Monthly, spec: PremiaSpec) -> Floats:
    """The trailing standard deviation of the raw premia: Kapetanios and Kempf, section 2.5, alternative 4.

    For `pooled`, whose windows share nearly all their months, `raw` must be the monthly slopes instead.
    """
    span = band_months(spec)
    if not len(raw.months) or raw.months[-1] - raw.months[0] + 1 < span:
        return np.full_like(raw.values, np.nan)
    calendar = on_calendar(raw.months, raw.values)
    annual, present = trailing_mean(calendar, YEAR), np.isfinite(calendar)
    years = np.stack([lagged(annual, months) for months in range(0, span, YEAR)])
    # The span is full once it starts at or after the first raw premium, and none of its years is empty.
    full = (lagged(trailing_sum(present, len(present)), span - 1, fill=0) > 0) & np.isfinite(years).all(axis=0)
    if spec.refit == "month" or spec.method.pooled:
        variance, mean_square = years.var(axis=0, ddof=1), np.square(years).mean(axis=0)
    else:
        counts, mean_square = trailing_sum(present, span), trailing_mean(np.square(calendar), span)
        variance = ratio((mean_square - np.square(trailing_mean(calendar, span))) * counts, counts - 1)
    usable = full & present & (variance > ZERO_VARIANCE * mean_square)
    return np.sqrt(np.where(usable, variance, np.nan))[raw.months - raw.months[0]]


def debiased_error(series: Monthly, smoothing: Smoothing, lags: int) -> Floats:
    """The Newey-West error of `smooth(series)`, once there are enough months for it."""
    if not len(series.months):
        return series.values
    calendar, span = on_calendar(series.months, series.values), _span(series, smoothing)
    enough = np.isfinite(calendar) & (trailing_sum(np.isfinite(calendar), span) >= DEBIASED_MIN_MONTHS)
    return np.where(enough, trailing_error(calendar, span, lags), np.nan)[series.months - series.months[0]]


def overlap_of(spec: PremiaSpec) -> int:
    """How many of the windows before it a window shares months with."""
    return math.ceil(spec.fitted_months / spec.refit_months) - 1


def default_lags(raw: Monthly, spec: PremiaSpec) -> int:
    """Enough to span the overlap of long windows. Monthly refits get at least Newey and West's rule of thumb.

    A few yearly refits get none: there, lags make the error too small far more often than they make it right.
    """
    refits = len(np.unique(raw.known_at))
    rule = min(int(4 * (refits / 100) ** (2 / 9)), refits // 4) if spec.refit == "month" else 0
    return max(rule, 2 * overlap_of(spec))


def summarise(series: Monthly, lags: int) -> Summary:
    """The mean and its error. Months that became known together are one observation: they share a window."""
    starts = np.flatnonzero(np.diff(series.known_at, prepend=-1))
    present = np.isfinite(series.values)
    sums = np.add.reduceat(np.where(present, series.values, 0), starts, axis=0)
    observations = ratio(sums, np.add.reduceat(present.astype(int), starts, axis=0))
    counts = np.isfinite(observations).sum(axis=0)
    mean = mean_of_known(observations)
    errors = trailing_error(observations - mean, len(starts), lags)
    return Summary(mean, errors[-1] if len(errors) else mean, counts)


def shanken_errors(summary: Summary, factors: Floats) -> Floats:
    """Errors that allow for betas being estimated: Shanken (1992). `factors` is (months, factors).

    Of the Fama-MacBeth variance, the part that is not the factors' own is scaled up by the squared Sharpe ratio.
    """
    factors, priced = factors[np.isfinite(factors).all(axis=1)], np.isfinite(summary.mean)
    if len(factors) <= factors.shape[1]:
        return np.full_like(summary.se, np.nan)
    covariance, premia = np.atleast_2d(np.cov(factors.T)), summary.mean[priced]
    sharpe_squared = premia @ np.linalg.pinv(covariance[np.ix_(priced, priced)]) @ premia
    variance = np.square(summary.se)
    return np.sqrt(variance + sharpe_squared * (variance - np.diag(covariance) / len(factors)).clip(0))


def _span(series: Monthly, smoothing: Smoothing) -> int:
    return SMOOTHING_MONTHS if smoothing == "rolling" else int(series.months[-1] - series.months[0]) + SMOOTHING_MONTHS
