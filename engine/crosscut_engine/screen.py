"""Choose the characteristics that hidden layers may see, and the products that join the skip connection.

Among many noisy inputs, gradient descent overfits before it finds an interaction. The screen tests every product of
two characteristics against what a linear model leaves unexplained, in a few matrix products per month.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers, demean, ratio

RIDGE = 1e-4
# How many months' worth of trust an estimate's variation over months gives to that of the other estimates.
PRIOR_MONTHS = 24


@dataclass(frozen=True)
class Evidence:
    """One month's estimates: each characteristic's slope, then the mean of residual times product for each pair."""

    estimates: Floats  # (characteristics + pairs,)
    precisions: Floats  # the same shape; measured over the month's rows


@dataclass(frozen=True)
class Screened:
    passed: Flags  # (characteristics,): in a clear pair, or with a clear slope
    pairs: Integers  # (pairs, 2), clearest first; a square is a characteristic paired with itself


def evidence(x: Floats, y: Floats) -> Evidence:
    """`x` (assets, characteristics) is on a unit scale, and `y` holds the assets' returns."""
    x, y = demean(x).astype(np.float32), demean(y).astype(np.float32)
    rows, columns = x.shape
    gram = (x.T @ x).astype(np.float64) / rows
    inverse = np.linalg.inv(gram + RIDGE * np.eye(columns))
    slopes = inverse @ (y @ x) / rows
    residuals = y - x @ slopes.astype(np.float32)
    noise = np.square(residuals).sum(dtype=np.float64) / max(rows - columns - 1, 1)

    scaled = demean(residuals * row_weights(x, residuals, inverse)).astype(np.float32)
    weighted, pairs = x * scaled[:, None], np.triu_indices(columns)
    variances = np.square(weighted).T @ np.square(x) / rows - np.square(scaled).mean() * np.square(gram)
    return Evidence(
        np.concatenate([slopes, (weighted.T @ x)[pairs] / rows]).astype(np.float32),
        ratio(np.array(float(rows)), np.concatenate([noise * np.diag(inverse), variances[pairs]]), 0).astype(
            np.float32
        ),
    )


def screen(months: Sequence[Evidence], columns: int) -> Screened:
    estimates, precisions = np.stack([m.estimates for m in months]), np.stack([m.precisions for m in months])
    slope_t, pair_t = (_t_statistics(estimates[:, part], precisions[:, part]) for part in np.s_[:columns, columns:])
    clearest = np.argsort(-pair_t, kind="stable")[:columns]
    pairs = np.column_stack(np.triu_indices(columns))[clearest[pair_t[clearest] > largest_by_chance(len(pair_t))]]
    passed = slope_t > largest_by_chance(columns)
    passed[pairs.ravel()] = True
    return Screened(passed, pairs)


def row_weights(x: Floats, residuals: Floats, inverse: Floats) -> Floats:
    """About one over each row's variance. Some stocks are far noisier than others, and the tests gain by knowing it."""
    squares = np.square(residuals, dtype=np.float64)
    if not squares.any():
        return np.ones(len(x))
    size = demean(np.log(squares / squares.mean() + 0.1))
    fitted = x @ (inverse @ (size.astype(np.float32) @ x) / len(x)).astype(np.float32)
    by_chance = x.shape[1] / len(x) * size.var()
    trust = max(1 - by_chance / max(fitted.var(), 1e-12), 0)
    return np.exp(-(trust * fitted).clip(-2, 2))


def _t_statistics(estimates: Floats, precisions: Floats) -> Floats:
    """Absolute t statistics of the means over months.

    Errors measured over rows cannot see the shocks that assets share. They are widened by the variation over months,
    which a short window borrows from the other estimates and a long one measures for each.
    """
    total = precisions.sum(axis=0, dtype=np.float64)
    mean = ratio((estimates * precisions).sum(axis=0, dtype=np.float64), total, fill=0)
    scatter = (np.square(estimates - mean.astype(np.float32)) * precisions).sum(axis=0, dtype=np.float64)
    degrees = len(estimates) - 1
    typical = max(scatter.mean() / max(degrees, 1), 1)
    return np.abs(mean) * np.sqrt(total * (PRIOR_MONTHS + degrees) / (PRIOR_MONTHS * typical + scatter))


def largest_by_chance(tests: int) -> float:
    """About the largest t statistic that this many tests give by chance."""
    return math.sqrt(2 * math.log(tests))
