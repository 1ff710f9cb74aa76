"""Choose the characteristics that hidden layers may see.

Among many noisy inputs, gradient descent overfits before it finds an interaction. The screen tests every product of
two characteristics against what a linear model leaves unexplained, in one matrix product per month.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Flags, Floats, demean, ratio

# With fewer months than this, a standard error over months is too rough to use.
LONG_WINDOW = 36
RIDGE = 1e-4


@dataclass(frozen=True)
class Evidence:
    """One month's estimates: each characteristic's slope, then the mean of residual times product for each pair."""

    estimates: Floats  # (characteristics + pairs,)
    variances: Floats | None  # the same shape; measured over the month's rows


def evidence(x: Floats, y: Floats, over_rows: bool) -> Evidence:
    """`x` (assets, characteristics) is on a unit scale, and `y` holds the assets' returns."""
    x, y = demean(x).astype(np.float32), demean(y).astype(np.float32)
    rows, columns = x.shape
    gram = (x.T @ x).astype(np.float64) / rows
    inverse = np.linalg.inv(gram + RIDGE * np.eye(columns))
    slopes = inverse @ (y @ x) / rows
    residuals = y - x @ slopes.astype(x.dtype)
    weighted = x * residuals[:, None]
    pairs = np.triu_indices(columns)
    estimates = np.concatenate([slopes, (weighted.T @ x)[pairs] / rows])
    if not over_rows:
        return Evidence(estimates, None)
    noise = np.square(residuals).mean()
    products = np.square(weighted).T @ np.square(x) / rows - noise * np.square(gram)
    return Evidence(estimates, np.concatenate([noise * np.diag(inverse), products[pairs].clip(0)]) / rows)


def screen(months: Sequence[Evidence], columns: int) -> Flags:
    """The characteristics in any clear pair, and those with a clear linear slope."""
    estimates = np.stack([month.estimates for month in months])
    variances = [month.variances for month in months if month.variances is not None]
    if variances:
        # Precision weights keep a month in which a characteristic barely varies from drowning the others.
        precision = ratio(np.ones(1), np.stack(variances), fill=0)
        t = ratio((estimates * precision).sum(axis=0), np.sqrt(precision.sum(axis=0)), fill=0)
    else:
        t = ratio(estimates.mean(axis=0), estimates.std(axis=0, ddof=1) / math.sqrt(len(months)), fill=0)
    keep = np.abs(t[:columns]) > _hurdle(columns)
    clear = np.abs(t[columns:]) > _hurdle(len(t) - columns)
    for side in np.triu_indices(columns):
        keep[side[clear]] = True
    return keep


def _hurdle(tests: int) -> float:
    """About the largest t statistic that this many tests give by chance."""
    return math.sqrt(2 * math.log(tests))
