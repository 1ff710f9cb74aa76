"""P-values that have their size in short samples."""

from functools import lru_cache

import numpy as np
from scipy.special import stdtr

from crosscut_engine.arrays import Floats, Integers


def p_values(t: Floats, counts: Integers, lags: int = 0, overlap: int = 0) -> Floats:
    """Two-sided, for the t statistics of means of `counts` observations, with `series.trailing_error`'s errors.

    Each observation shares its data with the `overlap` before it. With neither lags nor overlap this is Student's test.
    """
    p = np.full(len(t), np.nan)
    for count in np.unique(counts[np.isfinite(t)]).tolist():
        bias, degrees = _reference(count, lags, overlap)
        p[counts == count] = 2 * stdtr(degrees, -np.abs(t[counts == count]) * np.sqrt(bias))
    return p


def holm(p: Floats) -> Floats:
    """Holm's (1979) correction for testing them all, which holds however they are correlated. NaN is no test."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


@lru_cache(maxsize=4096)
def _reference(count: int, lags: int, overlap: int) -> tuple[float, float]:
    """The estimated variance's mean over the true one, and its degrees of freedom by Satterthwaite's (1946) rule."""
    if not lags and not overlap:
        return 1.0, count - 1.0
    distances = np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    kernel, correlations = ((1 - distances / (reach + 1)).clip(0) for reach in (lags, overlap))
    # The estimate is a quadratic form in the observations, once their mean is taken off.
    form = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
    product = form @ correlations if overlap else form
    mean = np.trace(product)
    bias = mean * count / ((count if lags else count - 1) * correlations.sum())
    return float(bias), float(mean**2 / (product * product.T).sum())
