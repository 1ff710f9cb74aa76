"""Flag a characteristic that does not follow from the month before as it usually does."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crosscut.ingest.months import MonthData
from crosscut_engine.arrays import Floats, places, ratio
from crosscut_engine.leaks import sampled
from crosscut_engine.ranks import rank_correlations

# A year of steps from one month to the next, so that a yearly update of accounts is no surprise.
STEPS = 12
SAMPLE_ROWS = 400
# How far below the lowest of those a rank correlation must fall, at least.
FALL, STANDARD_ERRORS = 0.25, 3
# It must also keep less than this much of that lowest one, in a characteristic that has always been this persistent.
KEPT, PERSISTENT = 0.6, 0.15
# A rank correlation above the first is a copy, in a characteristic that has always stayed under the second.
COPY, MOVING = 0.9999, 0.99
FEWEST_ROWS = 5


class Step(NamedTuple):
    """How each characteristic follows from an earlier month."""

    correlation: Floats
    error: Floats
    unchanged: Floats  # the share of the assets whose value is the same

    @classmethod
    def between(cls, before: MonthData, now: MonthData) -> "Step":
        some = sampled(len(now.ids), SAMPLE_ROWS)
        there = places(now.ids[some], before.ids)
        ours = now.characteristics[some].T
        theirs = np.where(there >= 0, before.characteristics[there].T, np.nan)
        correlation, rows = rank_correlations(ours, theirs)
        error = np.sqrt(ratio(np.ones(len(rows)), rows - 1))
        return cls(np.where(rows >= FEWEST_ROWS, correlation, np.nan), error, ratio((ours == theirs).sum(axis=1), rows))


class Persistence:
    """Remembers the latest months. Most are never compared, so the steps between them are worked out when needed."""

    def __init__(self) -> None:
        self._months: deque[MonthData] = deque(maxlen=STEPS + 1)
        self._steps: dict[int, Step] = {}  # by the month that each leads to

    def remember(self, month: MonthData) -> None:
        self._months.append(month)

    def breaks(self, month: MonthData) -> list[tuple[int, str]]:
        """Each characteristic that breaks with its past, by position, and how."""
        # A month that is scored may be older than some of those that it is compared with.
        earlier = [each for each in self._months if each.month < month.month]
        self._steps = {
            now.month: self._steps.get(now.month) or Step.between(before, now)
            for before, now in pairwise(earlier)
            if now.month == before.month + 1
        }
        if not self._steps:
            return []
        return list(self._breaks(Step.between(earlier[-1], month), month.month - earlier[-1].month))

    def _breaks(self, step: Step, gap: int) -> Iterator[tuple[int, str]]:
        past, _, unchanged = np.stack(list(self._steps.values()), axis=1)
        low, high = np.fmin.reduce(past), np.fmax.reduce(past)
        expected = np.fmin(low, np.abs(low) ** gap)
        # In under a year, a characteristic that has hardly moved may be due its yearly update.
        expected = np.where((len(past) < STEPS) & (np.fmin.reduce(unchanged) > 0.5), 0, expected)
        margin = np.maximum(np.maximum(FALL, high - low), STANDARD_ERRORS * step.error)
        fell = (low > PERSISTENT) & (step.correlation < np.minimum(expected - margin, KEPT * low))
        same_ranks = (step.correlation > COPY) & (high < MOVING) & (step.error < FALL)
        same_values = np.isfinite(step.correlation) & (step.unchanged == 1) & (np.fmax.reduce(unchanged) < 0.9)
        for at in np.flatnonzero(fell | same_ranks | same_values):
            flipped = step.correlation[at] < -low[at] / 2
            cause = "a copy of that month" if not fell[at] else "a flipped sign" if flipped else "shuffled rows"
            yield (
                int(at),
                f"has a rank correlation of {step.correlation[at]:.2f} with the month before, against {low[at]:.2f} "
                f"to {high[at]:.2f} earlier. That may be {cause}.",
            )
