"""Statistics of monthly series (months, columns), in which NaN marks a gap."""

from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers, ratio


@dataclass(frozen=True)
class FactorRegression:
    coefficients: Floats  # the intercept, then a loading for each factor
    errors: Floats
    r_squared: float
    months: int


def on_calendar(months: Integers, values: Floats) -> Floats:
    """A row for every calendar month from the first of `months` to the last."""
    calendar = np.full((months[-1] - months[0] + 1, values.shape[1]), np.nan)
    calendar[months - months[0]] = values
    return calendar


def lagged(values: Floats, months: int, fill: float = np.nan) -> Floats:
    out = np.full(values.shape, fill, dtype=np.float64)
    out[months:] = values[: max(len(values) - months, 0)]
    return out


def trailing_sum(values: Floats | Flags, span: int) -> Floats:
    """Of whatever exists in each row and the `span - 1` before it. No row's result depends on a later row."""
    sums = np.where(np.isnan(values), 0.0, values).cumsum(axis=0, dtype=np.float64)
    return sums - lagged(sums, max(span, 0), fill=0)


def trailing_mean(values: Floats, span: int) -> Floats:
    return ratio(trailing_sum(values, span), trailing_sum(np.isfinite(values), span))


def trailing_error(values: Floats, span: int, lags: int) -> Floats:
    """The standard error of `trailing_mean`.

    With no lags it is Fama and MacBeth's. With lags it is Newey and West's, with no small-sample correction.
    """
    counts, mean = trailing_sum(np.isfinite(values), span), trailing_mean(values, span)
    total = np.zeros_like(mean)
    for lag in range(min(lags, len(values) - 1) + 1):
        earlier = lagged(values, lag)
        products, sums = values * earlier, values + earlier
        pairs, cross, both = (trailing_sum(part, span - lag) for part in (np.isfinite(sums), products, sums))
        total += (2 * (1 - lag / (lags + 1)) if lag else 1) * (cross - mean * both + np.square(mean) * pairs)
    variance = ratio(total.clip(0), counts * (counts if lags else counts - 1))
    return np.where(counts > max(lags, 1), np.sqrt(variance), np.nan)


def regress_on_factors(returns: Floats, factors: Floats) -> FactorRegression:
    """Least squares over the months that have both, with White's errors and the n / (n - k) correction."""
    rows = np.isfinite(returns) & np.isfinite(factors).all(axis=1)
    x, y = np.column_stack([np.ones(rows.sum()), factors[rows]]), returns[rows]
    months, terms = x.shape
    if months <= terms or np.linalg.matrix_rank(x) < terms:
        return FactorRegression(np.full(terms, np.nan), np.full(terms, np.nan), np.nan, months)
    solver = np.linalg.pinv(x)
    residuals = y - x @ (solver @ y)
    errors = np.sqrt(np.square(solver * residuals).sum(axis=1) * months / (months - terms))
    return FactorRegression(solver @ y, errors, 1 - residuals.var() / y.var() if y.var() else np.nan, months)
