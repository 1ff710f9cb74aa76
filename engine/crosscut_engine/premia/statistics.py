"""Premia, bands and full-sample errors, from the raw monthly premia alone. Cheap enough to compute on each read."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers, ratio
from crosscut_engine.specs import PremiaSpec

SMOOTHING_MONTHS = 60
BAND_WINDOWS = 5
YEAR = 12
# A variance this small, beside the mean square, is rounding error.
ZERO_VARIANCE = 1e-12


@dataclass(frozen=True)
class RawPremia:
    """One row for each month that a window was fitted on, oldest first."""

    months: Integers
    known_at: Integers  # that of the first window fitted on the month
    values: Floats  # (months, characteristics)

    def where(self, rows: Flags) -> Self:
        return type(self)(self.months[rows], self.known_at[rows], self.values[rows])


@dataclass(frozen=True)
class Premia:
    months: Integers
    known_at: Integers
    raw: Floats  # (months, characteristics), as are the rest
    premium: Floats
    deviation: Floats


@dataclass(frozen=True)
class Summary:
    mean: Floats  # (characteristics,), as are the next two
    se: Floats
    refits: Integers
    lags: int


def band_months(spec: PremiaSpec) -> int:
    """How far the rolling band looks back, in whole years."""
    return YEAR * math.ceil(max(SMOOTHING_MONTHS, BAND_WINDOWS * spec.fitted_months) / YEAR)


def smooth(raw: RawPremia, months: Integers, spec: PremiaSpec) -> Premia:
    """Trailing means (Kapetanios and Kempf, section 2.4) and the rolling band's deviation (2.5, alternative 4).

    A month that no window was fitted on carries the row before it. Months before the first fit are left out.
    """
    if not len(raw.months):
        return Premia(raw.months, raw.known_at, raw.values, raw.values, raw.values)
    fitted = raw.months - raw.months[0]
    calendar = np.full((fitted[-1] + 1, raw.values.shape[1]), np.nan)
    calendar[fitted] = raw.values
    dead = np.isnan(raw.values)
    premium = np.where(dead, np.nan, _trailing_mean(calendar, SMOOTHING_MONTHS)[fitted])
    deviation = np.where(dead, np.nan, _deviation(calendar, spec)[fitted])
    months = months[months >= raw.months[0]]
    latest = np.searchsorted(raw.months, months, side="right") - 1
    own = np.where((raw.months[latest] == months)[:, None], raw.values[latest], np.nan)
    return Premia(months, raw.known_at[latest], own, premium[latest], deviation[latest])


def summarise(raw: RawPremia, spec: PremiaSpec, lags: int | None = None) -> Summary:
    """The mean raw premium and its error, with one observation per refit: a window's months are not independent."""
    starts = np.flatnonzero(np.diff(raw.known_at, prepend=-1))
    present = np.isfinite(raw.values)
    sums = np.add.reduceat(np.where(present, raw.values, 0), starts, axis=0)
    observations = ratio(sums, np.add.reduceat(present.astype(int), starts, axis=0))
    if lags is None:
        # Newey and West's rule of thumb, or enough to span the overlap of long windows.
        overlap = math.ceil(spec.fitted_months / spec.refit_months) - 1
        lags = max(min(int(4 * (len(starts) / 100) ** (2 / 9)), len(starts) // 4), 2 * overlap)
    counts = np.isfinite(observations).sum(axis=0)
    mean = ratio(np.nansum(observations, axis=0), counts)
    return Summary(mean, _standard_error(np.nan_to_num(observations - mean), counts, lags), counts, lags)


def _standard_error(errors: Floats, counts: Integers, lags: int) -> Floats:
    """Fama and MacBeth's error with no lags. With lags, Newey and West's, with no small-sample correction."""
    total = np.square(errors).sum(axis=0)
    for lag in range(1, min(lags, len(errors)) + 1):
        total += 2 * (1 - lag / (lags + 1)) * (errors[lag:] * errors[:-lag]).sum(axis=0)
    variance = ratio(total.clip(0), counts * (counts if lags else counts - 1))
    return np.where(counts > max(lags, 1), np.sqrt(variance), np.nan)


def _trailing_mean(values: Floats, span: int) -> Floats:
    """The mean of whatever exists in each row and the `span - 1` before it."""
    present = np.isfinite(values)
    sums, counts = np.where(present, values, 0).cumsum(axis=0), present.cumsum(axis=0)
    return ratio(sums - _lag(sums, span, 0), counts - _lag(counts, span, 0))


def _lag(values: Floats | Integers, months: int, fill: float) -> Floats:
    return np.pad(values.astype(np.float64), ((months, 0), (0, 0)), constant_values=fill)[: len(values)]


def _deviation(calendar: Floats, spec: PremiaSpec) -> Floats:
    span = band_months(spec)
    if span > len(calendar):
        return np.full_like(calendar, np.nan)
    annual = _trailing_mean(calendar, YEAR)
    years = np.stack([_lag(annual, months, np.nan) for months in range(0, span, YEAR)])
    # The span is full once it starts at or after the first raw premium, and none of its years is empty.
    seen = np.isfinite(calendar).cumsum(axis=0)
    full = (_lag(seen, span - 1, 0) > 0) & np.isfinite(years).all(axis=0)
    if spec.refit == "month":
        variance, mean_square = years.var(axis=0, ddof=1), np.square(years).mean(axis=0)
    else:
        counts, mean_square = seen - _lag(seen, span, 0), _trailing_mean(np.square(calendar), span)
        variance = ratio((mean_square - np.square(_trailing_mean(calendar, span))) * counts, counts - 1)
    return np.sqrt(np.where(full & (variance > ZERO_VARIANCE * mean_square), variance, np.nan))
