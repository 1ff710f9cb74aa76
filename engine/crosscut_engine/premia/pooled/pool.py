"""A window's months, on one set of inputs, with the weights and the trials that its parts share."""

from collections.abc import Sequence

import numpy as np

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.premia.pooled.digest import Digest

# Each part is also fitted as it would have been at this many earlier times, and tested on the months that followed.
TRIALS, LONGEST_TRIAL = 3, 36
HALF_LIFE = 180  # months
YEAR = 12


class Pool:
    def __init__(self, digests: Sequence[Digest], history: bool, multipliers: Floats) -> None:
        """`digests` are oldest first, and each has a live characteristic. `multipliers` has one for each of all."""
        self.months = digests
        self.live = np.logical_or.reduce([month.live for month in digests])
        self.characteristics = int(self.live.sum())
        blocks = 2 if history else 1
        self.used = np.tile(self.live, blocks)
        self.inputs = blocks * self.characteristics
        self.multipliers = np.tile(multipliers[self.live], blocks)
        # Where each month's own inputs are among the window's.
        self.places = [np.flatnonzero(np.tile(month.live[self.live], blocks)) for month in digests]
        self.assets = np.array([len(month.y) for month in digests])
        self.variances = np.array([month.variance for month in digests])
        self.ages = digests[-1].month - np.array([month.month for month in digests])
        self.turbulence = np.maximum(self.variances / np.median(self.variances), 0.5)
        self.weights = self.month_weights(HALF_LIFE)
        trial_months = int(np.clip(len(digests) // (TRIALS + 1), 1, LONGEST_TRIAL))
        # How many of the months each trial learns from, and last all of them.
        self.learnt = len(digests) - trial_months * np.arange(TRIALS, -1, -1)

    def month_weights(self, half_life: float) -> Floats:
        """They sum to one. More assets add less than their number, since they share the month's shocks."""
        weights = 0.5 ** (self.ages / half_life) * np.sqrt(self.assets) / self.turbulence**0.25
        return weights / weights.sum()

    def x(self, at: int, rows: Integers | slice) -> Floats:
        """Some rows of the month at that place, in float16. An input that the month lacks is zero."""
        own = self.months[at].x[rows]
        if own.shape[1] == self.inputs:
            return own
        widened = np.zeros((len(own), self.inputs), dtype=own.dtype)
        widened[:, self.places[at]] = own
        return widened

    def draw(self, count: int, weights: Floats, random: np.random.Generator) -> list[Integers]:
        """The rows of each month in a sample of `count`, whose months have those `weights`."""
        counts = random.multinomial(count, weights)
        return [random.integers(assets, size=drawn) for assets, drawn in zip(self.assets, counts, strict=True)]


def effective_months(weights: Floats) -> float:
    """How many equal months would give a mean as precise as these weights, which sum to one, do."""
    return float(1 / (weights @ weights))
