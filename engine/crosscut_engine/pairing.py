"""Follow assets from one month to the next, where the rows have no ids."""

from collections.abc import Sequence

import numpy as np

from crosscut_engine.arrays import Floats, Integers, ratio
from crosscut_engine.leaks import Month
from crosscut_engine.ranks import rank_correlations, ranks

# Where rows keep their order, some column has at least this rank correlation with itself a month later.
PERSISTENT = 0.5
# Enough to tell assets apart. More would only cost time.
COMPARED_COLUMNS = 16


def in_one_order(months: Sequence[Month]) -> bool:
    """Whether every month seems to list the same assets in the same order."""
    if len({len(month.ids) for month in months}) > 1:
        return False
    correlations, _ = rank_correlations(months[-2].columns(slice(None)), months[-1].columns(slice(None)))
    return bool((correlations > PERSISTENT).any())


def by_position(month: Month, rows: slice, _: Month) -> Integers:
    return np.arange(len(month.ids))[rows]


def by_likeness(month: Month, rows: slice, other: Month) -> Integers:
    """Most characteristics move slowly, so an asset's nearest neighbour in the other month is usually itself."""
    ours, theirs = _percentiles(month)[:, rows], _percentiles(other)
    return (np.square(theirs).sum(axis=0) - 2 * ours.T @ theirs).argmin(axis=1)


def _percentiles(month: Month) -> Floats:
    """They are centred on zero, which a missing value takes."""
    ranked = ranks(month.columns(slice(None))[:COMPARED_COLUMNS])
    return np.nan_to_num(ratio(ranked, np.isfinite(ranked).sum(axis=1, keepdims=True)) - 0.5)
