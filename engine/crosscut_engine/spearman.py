"""Spearman's correlation of every pair of columns, with one sort for each column instead of two for each pair."""

import numpy as np

from crosscut_engine.arrays import Flags, Floats, ratio


def spearman_matrix(columns: Floats) -> Floats:
    """The correlations (columns, columns) of (columns, assets), each over the assets that have both values."""
    known = np.isfinite(columns)
    # `centred[i, j]` ranks column i among the assets that column j has too.
    centred = np.stack([_centred_ranks(column, known) for column in columns])
    products = np.einsum("ija,jia->ij", centred, centred, dtype=np.float64)
    squares = np.einsum("ija,ija->ij", centred, centred, dtype=np.float64)
    return ratio(products, np.sqrt(squares * squares.T))


def _centred_ranks(column: Floats, subsets: Flags) -> Floats:
    """The column's ranks within each of (subsets, assets), less their mean and doubled, and zero outside the subset.

    That is the number of the subset's values below a value, less the number above it, so ties share their mean rank.
    """
    known = np.isfinite(column)
    order = np.flatnonzero(known)[column[known].argsort()]
    ordered = column[order]
    # `counts[s, n]` is how many of the n smallest values are in subset s.
    counts = np.zeros((len(subsets), len(order) + 1), dtype=np.int32)
    np.cumsum(subsets.take(order, axis=1), axis=1, out=counts[:, 1:])
    below = counts.take(ordered.searchsorted(column, "left"), axis=1)
    above = counts[:, -1:] - counts.take(ordered.searchsorted(column, "right"), axis=1)
    return ((below - above) * (subsets & known)).astype(np.float32)
