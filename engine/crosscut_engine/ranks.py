"""Ranks and rank correlations, of many columns at once."""

import numpy as np

from crosscut_engine.arrays import Floats, Integers, ratio


def ranks(columns: Floats) -> Floats:
    """Ranks from 1 along the last axis of (columns, assets). Ties share their average rank and NaN stays NaN.

    SciPy's `rankdata` does this one column at a time once a value is missing, several times slower.
    """
    missing = np.isnan(columns)
    # NumPy's vectorised sort gives up on an array that holds NaN.
    filled = np.where(missing, np.inf, columns)
    width = columns.shape[1]
    order = (filled.argsort(axis=1) + width * np.arange(len(columns))[:, None]).ravel()
    ordered = filled.ravel()[order]
    starts_run = np.ones(order.size, dtype=bool)
    starts_run[1:] = ordered[1:] != ordered[:-1]
    starts_run[::width] = True
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=order.size)
    out = np.empty(order.size)
    out[order] = np.repeat(starts + (lengths + 1) / 2, lengths)
    return np.where(missing, np.nan, out.reshape(columns.shape) - width * np.arange(len(columns))[:, None])


def rank_correlations(first: Floats, second: Floats) -> tuple[Floats, Integers]:
    """Spearman's correlations of (columns, assets), over the assets that have both values, and their number."""
    both = np.isfinite(first) & np.isfinite(second)
    counts = both.sum(axis=1)
    x, y = (np.nan_to_num(ranks(np.where(both, side, np.nan)) - (counts[:, None] + 1) / 2) for side in (first, second))
    return ratio((x * y).sum(axis=1), np.sqrt(np.square(x).sum(axis=1) * np.square(y).sum(axis=1))), counts
