"""What held-out months say: how far to believe each candidate, and how large a tilt they support.

Both answers move smoothly with the data. A choice of one winner would flip when a year is added, and each flip would
trade the whole portfolio.
"""

import numpy as np

from crosscut_engine.arrays import Floats, ratio

# Premia fade, so a month counts half as much as one that is this many months later.
HALF_LIFE = 60
RESAMPLES = 1000
# A tilt is sized for a gain this many standard errors below the one that it had.
CAUTION = 2.0
# A window this short needs twice as many. No real premium shows itself so soon, and luck there implies a huge tilt.
DOUBTED_MONTHS = 12
# The multiples of a tilt that are tried. Sizes between them are interpolated.
SCALES = np.append(0, np.geomspace(1 / 64, 2, 15))
# Each scale counts by its lower bound to this power, so one with nine tenths of the best bound counts about half.
SHARPNESS = 6


def win_shares(utilities: Floats) -> Floats:
    """How often each row of `utilities` (candidates, months) is the best, under Rubin's Bayesian bootstrap.

    A month gets the same draws in every window that has it.
    """
    months = utilities.shape[1]
    draws = np.random.default_rng(0).exponential(size=(months, RESAMPLES))
    totals = np.nan_to_num(utilities * _recency(months) @ draws, nan=-np.inf)
    return np.bincount(totals.argmax(axis=0), minlength=len(utilities)) / RESAMPLES


def cautious_scale(utilities: Floats) -> float:
    """The middle of the scales whose gain has a high lower bound. `utilities` has a row for each of `SCALES`.

    It is zero until the gain over the benchmark is about `CAUTION` standard errors, and grows from there towards
    the scale that did best.
    """
    gain, error = _gain_and_error(utilities - utilities[0])
    fine = np.linspace(0, SCALES[-1], 2001)
    bounds = np.interp(fine, SCALES, gain - _hurdle(utilities.shape[1]) * error).clip(min=0)
    if utilities.shape[1] < 2 or not bounds.max() > 0:
        return 0.0
    return round(float(np.average(fine, weights=(bounds / bounds.max()) ** SHARPNESS)), 4)


def t_statistic(utilities: Floats) -> float:
    """The largest gain over the benchmark, in standard errors, at any of `SCALES`."""
    return float(ratio(*_gain_and_error(utilities[1:] - utilities[0]), fill=0).max())


def _gain_and_error(gains: Floats) -> tuple[Floats, Floats]:
    """The mean of each row of `gains` (candidates, months), with recent months counting more, and its error."""
    weights = _recency(gains.shape[1])
    mean = gains @ weights
    variance = np.square(gains - mean[:, None]) @ np.square(weights) / max(1 - weights @ weights, 1e-12)
    return mean, np.sqrt(variance)


def _hurdle(months: int) -> float:
    """`CAUTION`, raised for a short window."""
    weights = _recency(months)
    return float(CAUTION * (1 + DOUBTED_MONTHS * weights @ weights))


def _recency(months: int) -> Floats:
    weights = 0.5 ** (np.arange(months)[::-1] / HALF_LIFE)
    return weights / weights.sum()
