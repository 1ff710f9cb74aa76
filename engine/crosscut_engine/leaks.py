"""Characteristics that are the answer in disguise."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats, ratio, values_for
from crosscut_engine.ranks import rank_correlations

# Real characteristics stay under 0.1.
LEAK = 0.5
# A panel of a few dozen rows can pass 0.5 by chance, so the correlation must also be this many standard errors.
STANDARD_ERRORS = 3.5
MIN_ROWS = 3
SAMPLE_ROWS = 256  # a month


def leaking(months: Iterable[tuple[Floats, Floats]], columns: int) -> Floats:
    """Each column's mean monthly rank correlation with the target where that is a leak, and NaN where it is not.

    Each month is a pair: values (rows, columns) and the target (rows,).
    """
    total, counted, variance = np.zeros((3, columns))
    for values, target in months:
        correlation, rows = rank_correlations(values.T, target)
        usable = np.isfinite(correlation) & (rows >= MIN_ROWS)
        total[usable] += correlation[usable]
        variance[usable] += 1 / (rows[usable] - 1)
        counted += usable
    mean, error = ratio(total, counted), ratio(np.sqrt(variance), counted)
    return np.where(np.abs(mean) > np.maximum(LEAK, STANDARD_ERRORS * error), mean, np.nan)


def with_growth(values: Floats, ids: NDArray[Any], caps: Floats, last: tuple[NDArray[Any], Floats] | None) -> Floats:
    """`values`, after a first column of growth in market cap. `last` is the month before's sorted ids and caps."""
    return np.column_stack([caps / (values_for(ids, *last) if last else np.nan), values])


def sampled(rows: int) -> slice:
    return slice(None, None, max(rows // SAMPLE_ROWS, 1))
