"""What an asset's own last year says about it, beyond what its scores say today."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats, places, ratio
from crosscut_engine.specs import Transform

HISTORY_MONTHS = 12
DECAY = 0.85  # of a month's weight, for each month of age
# Keeps a characteristic that barely moves from having its rounding errors scaled up.
VARIANCE_FLOOR = 0.05

# By how many months ago: that month's sorted ids, and its scores (assets, characteristics).
Past = Mapping[int, tuple[NDArray[Any], Floats]]


def past_months(month: int) -> range:
    return range(month - HISTORY_MONTHS, month)


def unit_scores(scores: Floats, transform: Transform) -> tuple[Floats, Floats]:
    """One month's scores, centred and on about a unit scale, and what each column was divided by."""
    columns = _centred(scores)
    units: Floats = np.ones(len(columns))
    if transform == "none":
        deviations = columns.std(axis=1, dtype=np.float64)
        units = np.where(deviations > 0, deviations, 1.0)
        columns /= units[:, None].astype(np.float32)
    return columns.T, units


def history_scores(ids: NDArray[Any], scores: Floats, past: Past, transform: Transform) -> Floats:
    """For each asset and characteristic, the part of its trailing mean score that today's score does not predict.

    The result has the shape of `scores`. An asset with no past gets zeros: its past is taken to be the usual one.
    """
    total = np.zeros(scores.shape, dtype=np.float32)
    weights = np.zeros(len(scores), dtype=np.float32)
    for age, (earlier_ids, earlier) in sorted(past.items()):
        if not len(earlier_ids):
            continue
        found = places(ids, earlier_ids)
        weight = np.float32(DECAY**age) * (found >= 0)
        # The other transforms are on one scale from month to month already.
        comparable = unit_scores(earlier, transform)[0] if transform == "none" else earlier
        total += comparable[found] * weight[:, None]
        weights += weight

    history, known = np.zeros(scores.shape, dtype=np.float32), weights > 0
    if known.sum() > 2:
        today = _centred(unit_scores(scores, transform)[0][known])
        trailing = _centred(total[known] / weights[known, None])
        persistence = ratio((today * trailing).sum(axis=1), np.square(today).sum(axis=1), fill=0)
        surprise = trailing - persistence[:, None].astype(np.float32) * today
        history[known] = (surprise / np.sqrt(surprise.var(axis=1, keepdims=True) + VARIANCE_FLOOR)).T
    return history


def _centred(values: Floats) -> Floats:
    """With a row for each characteristic, so that its sums round the same whichever others there are."""
    columns = np.array(values.T, dtype=np.float32, order="C")
    columns -= columns.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    return columns
