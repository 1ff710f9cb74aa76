"""Transforms of one month's characteristics. Nothing here looks at any other month."""

import numpy as np
from scipy.special import ndtri

from crosscut_engine.arrays import Floats, ratio
from crosscut_engine.ranks import ranks
from crosscut_engine.specs import Transform

BOUND = 3.0
WINSOR = 0.01
# A few columns at a time keep every temporary array in the cache.
BLOCK_VALUES = 32_000


def transform(characteristics: Floats, method: Transform) -> Floats:
    """Scores (assets, characteristics) in float32. A value that is not finite gets the neutral score."""
    assets, count = characteristics.shape
    scores, step = np.empty((count, assets), dtype=np.float32), max(BLOCK_VALUES // max(assets, 1), 1)
    for start in range(0, count, step):
        columns = np.ascontiguousarray(characteristics.T[start : start + step])
        scores[start : start + step] = _scores(np.where(np.isfinite(columns), columns, np.nan), method)
    return np.ascontiguousarray(scores.T)


def _scores(columns: Floats, method: Transform) -> Floats:
    match method:
        case "rank_normal":
            return _rank_normal(columns)
        case "rank":
            return _z_scores(ranks(columns))  # Simon, Weibels and Zimmermann, section 2.3
        case "standardise":
            return _z_scores(_winsorise(columns))  # Kapetanios and Kempf, section 4.2
        case "none":
            return np.where(np.isnan(columns), _mean(columns), columns)


def _rank_normal(columns: Floats) -> Floats:
    """Kapetanios and Kempf, eq. 37."""
    counts = np.count_nonzero(~np.isnan(columns), axis=1, keepdims=True)
    quantiles = ranks(columns) / (counts + 1)
    return ndtri(np.where(np.isnan(quantiles), 0.5, quantiles)).clip(-BOUND, BOUND)


def _winsorise(columns: Floats) -> Floats:
    ordered = np.sort(columns, axis=1).astype(np.float64)
    last = np.maximum(np.count_nonzero(~np.isnan(columns), axis=1, keepdims=True) - 1, 0)
    position = last * np.array([0, WINSOR, 1 - WINSOR, 1])
    below, above = (np.take_along_axis(ordered, pick(position).astype(int), axis=1) for pick in (np.floor, np.ceil))
    least, low, high, most = np.hsplit(below + (above - below) * (position % 1), 4)
    # Clipping a rare dummy would erase it.
    erased = low == high
    return columns.clip(np.where(erased, least, low), np.where(erased, most, high))


def _mean(columns: Floats) -> Floats:
    counts = np.count_nonzero(~np.isnan(columns), axis=1, keepdims=True)
    return ratio(np.asarray(np.nansum(columns, axis=1, dtype=np.float64, keepdims=True)), counts, fill=0)


def _z_scores(columns: Floats) -> Floats:
    missing = np.isnan(columns)
    # Measuring from the largest value makes a constant column exactly zero, whatever the rounding of its mean.
    shifted = columns - np.fmax.reduce(columns, axis=1, keepdims=True)
    centred = np.where(missing, 0, shifted - _mean(shifted))
    degrees = np.count_nonzero(~missing, axis=1, keepdims=True) - 1
    return ratio(centred, np.sqrt(ratio(np.square(centred).sum(axis=1, keepdims=True), degrees, fill=0)), fill=0)
