"""The calibrated premium: what the monthly slopes so far say about the true mean slope of the last five years.

A characteristic's slope is a constant, plus a drift that is drawn afresh for each block of 60 months, plus noise. The
two prior variances lie on a grid, whose weights are learnt from all the characteristics together (empirical Bayes). So
noise is shrunk to nearly zero, and a clear premium hardly at all.

Arrays keep blocks and characteristics on their leading axes. NumPy adds along those in order, so later months and
later characteristics, which add zeros, change no earlier number.
"""

from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers, ratio
from crosscut_engine.premia.statistics import SMOOTHING_MONTHS, Monthly, Smoothing
from crosscut_engine.series import on_calendar

FEWEST_MONTHS = 12
# The band's default half-width, in posterior deviations. Under real noise, two cover the truth barely 90% of the time.
BAND_DEVIATIONS = 2.5
# Prior deviations, in standard errors of the characteristic's own five-year mean.
CONSTANTS = np.array([0.02, 0.2, 0.5, 1, 2, 4, 10, 40, 1000])
DRIFTS = np.array([0, 0.12, 0.3, 0.7, 1.5, 4])
# The grid's weights before any evidence, and how many characteristics' worth of trust they get.
PRIOR = np.outer([2, 1.5, 1, 1, 1, 1, 0.5, 0.1, 0.02], [1.5, 1, 1, 1, 1, 0.1])
PRIOR_CHARACTERISTICS = 6
# Of expectation and maximisation. Stopping early keeps the weights from being surer than the evidence is.
ROUNDS = 5
# A month counts for less when returns have been dispersed, in it and, with this decay, in the months before.
NOISE_DECAY = 0.7
# Of characteristics times months, to work on at once.
CHUNK = 4000


@dataclass(frozen=True)
class Posterior:
    mean: Floats  # (months, characteristics), NaN with too few slopes
    deviation: Floats


class Calibration:
    def __init__(self, slopes: Monthly, noise: Floats, smoothing: Smoothing) -> None:
        """`slopes` has every characteristic, and `noise` (months,) is in proportion to each month's variance."""
        self.slopes = slopes
        self.span = SMOOTHING_MONTHS if smoothing == "rolling" else 12 * 10_000
        present = np.isfinite(slopes.values)
        self.weights = present * _month_weights(noise)[:, None]
        if len(slopes.months):
            values = np.nan_to_num(slopes.values)
            parts = present, self.weights, self.weights * values, self.weights * np.square(values)
            running = [np.nan_to_num(on_calendar(slopes.months, part)).cumsum(axis=0) for part in parts]
            # For each of those four sums, its total before each calendar month.
            self._totals = np.pad(running, ((0, 0), (1, 0), (0, 0)))

    def at(self, months: Integers) -> Posterior:
        """From the slopes that were known at the end of each of `months`, which are those of the months before it."""
        characteristics = self.slopes.values.shape[1]
        found = Posterior(*np.full((2, len(months), characteristics), np.nan))
        step = max(CHUNK // characteristics, 1)
        for start in range(0, len(months) if len(self.slopes.months) else 0, step):
            mean, deviation, _ = self._solve(months[start : start + step])
            found.mean[start : start + step], found.deviation[start : start + step] = mean.T, deviation.T
        return found

    def shares(self, month: int) -> Floats:
        """The weight (slopes' months, characteristics) of each slope in that month's premium."""
        if not len(self.slopes.months):
            return self.weights
        per_unit_weight = self._solve(np.array([month]))[2][..., 0]
        blocks = (month - 1 - self.slopes.months) // self.span
        return np.where(blocks[:, None] >= 0, self.weights * per_unit_weight[blocks.clip(0)], 0)

    def _solve(self, months: Integers) -> tuple[Floats, Floats, Floats]:
        """The mean and deviation (characteristics, months), and the weight of a block's slope over its month's."""
        counts, weights, sums, squares = self._blocks(months)
        means = ratio(sums, weights, fill=0)
        count = counts.sum(axis=0)
        usable = (count >= FEWEST_MONTHS) & (counts[0] > 0)
        # Two degrees of freedom allow for the noise itself being estimated.
        degrees = count - (counts > 0).sum(axis=0) - 2
        scatter = np.maximum((squares - sums * means).sum(axis=0), 1e-12 * squares.sum(axis=0))
        noise = np.where(usable, ratio(scatter, degrees, fill=1), 1).clip(1e-60)
        unit = noise * ratio(count, weights.sum(axis=0), fill=1) / SMOOTHING_MONTHS

        # The last two axes are the grid's constants and drifts.
        constant = unit[..., None, None] * np.square(CONSTANTS)[:, None]
        drift = unit[..., None, None] * np.square(DRIFTS)
        measured = (weights / noise)[..., None, None]
        precisions = measured / (1 + measured * drift)
        pull = (precisions * means[..., None, None]).sum(axis=0)
        certainty = precisions.sum(axis=0) + 1 / constant
        misfit = (precisions * np.square(means[..., None, None]) + np.log1p(measured * drift)).sum(axis=0)
        chances = _chances((np.square(pull) / certainty - misfit - np.log(constant * certainty)) / 2, usable)

        # The newest block is trusted for its own drift, and the rest of the estimate is the constant.
        own = drift * precisions[0]
        estimates = own * means[0, ..., None, None] + (1 - own) * pull / certainty
        variances = drift * (1 - own) + np.square(1 - own) / certainty
        mean = (chances * estimates).sum(axis=(-2, -1))
        variance = (chances * (variances + np.square(estimates - mean[..., None, None]))).sum(axis=(-2, -1))
        by_block = ((chances * (1 - own) / certainty).sum(axis=-2, keepdims=True) * precisions).sum(axis=(-2, -1))
        by_block[0] += (chances * own).sum(axis=(-2, -1))
        return np.where(usable, mean, np.nan), np.where(usable, np.sqrt(variance), np.nan), ratio(by_block, weights, 0)

    def _blocks(self, months: Integers) -> Floats:
        """The four sums, each (blocks, characteristics, months), with the newest block first."""
        known = months - self.slopes.months[0]
        blocks = max(-(-int(known.max()) // self.span), 1)
        edges = (known - self.span * np.arange(blocks + 1)[:, None]).clip(0, self._totals.shape[1] - 1)
        return np.ascontiguousarray(-np.diff(self._totals[:, edges], axis=1).swapaxes(2, 3))


def _month_weights(noise: Floats) -> Floats:
    weights, total, count = np.ones(len(noise)), 0.0, 0.0
    for at, value in enumerate(noise.tolist()):
        if value > 0:
            total, count = NOISE_DECAY * total + value, NOISE_DECAY * count + 1
        if total:
            weights[at] = count / total
    return weights


def _chances(log_likelihoods: Floats, usable: Flags) -> Floats:
    """Each grid point's posterior chance for each characteristic, once its weight has been learnt from them all."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=(-2, -1), keepdims=True))
    prior = PRIOR / PRIOR.sum()
    weights = prior
    for _ in range(ROUNDS):
        chances = weights * likelihoods
        chances *= (usable / chances.sum(axis=(-2, -1)))[..., None, None]
        weights = chances.sum(axis=0) + PRIOR_CHARACTERISTICS * prior
    return chances
