"""Investors' utilities of monthly returns. They take NumPy arrays or tensors, with months on the last axis."""

import math
from typing import Any

import numpy as np

from crosscut_engine.arrays import Floats
from crosscut_engine.specs import Crra, LossAversion, MeanVariance, Utility

# Training continues CRRA along its tangent from the wealth at which marginal utility reaches this.
STEEPEST = 1000.0
# Keeps the slope of a curved loss-averse utility finite at the reference point.
SMALLEST_GAIN = 1e-6


def monthly_utilities(returns: Any, utility: Utility, mean: Any = None, exact: bool = False) -> Any:
    """Their mean is expected utility: Simon, Weibels and Zimmermann, eqs. 5, 12 and 13.

    Mean-variance measures risk around `mean`, by default that of `returns`.
    """
    match utility:
        case MeanVariance(gamma=gamma):
            return returns - gamma / 2 * (returns - (returns.mean(-1)[..., None] if mean is None else mean)) ** 2
        case Crra(gamma=gamma):
            wealth = 1 + returns if exact else (1 + returns).clip(min=max(STEEPEST ** (-1 / gamma), 1e-6))
            log = np.log if isinstance(wealth, np.ndarray) else type(wealth).log
            curve = log(wealth) if gamma == 1 else wealth ** (1 - gamma) / (1 - gamma)
            return curve + STEEPEST * (1 + returns - wealth)
        case LossAversion(loss=loss, curvature=curvature, reference=reference):
            gain = returns + (1 - reference)
            return (gain.clip(min=0) + loss * gain.clip(max=0)) * abs(gain).clip(min=SMALLEST_GAIN) ** (curvature - 1)


def realised_utility(returns: Floats, utility: Utility) -> Floats:
    """With the sample variance for mean-variance. Under CRRA, ruin has no finite utility, and gives NaN."""
    if isinstance(utility, MeanVariance):
        return returns.mean(axis=-1) - utility.gamma / 2 * returns.var(axis=-1, ddof=1)
    if isinstance(utility, Crra):
        returns = np.where(returns > -1, returns, np.nan)
    with np.errstate(over="ignore"):
        value = monthly_utilities(returns, utility, exact=True).mean(axis=-1)
    return np.where(np.isfinite(value), value, np.nan)


def certainty_equivalent(value: float, utility: Utility) -> float:
    """The sure monthly return that has this utility."""
    match utility:
        case MeanVariance():
            return value
        case Crra(gamma=gamma):
            return math.expm1(value) if gamma == 1 else ((1 - gamma) * value) ** (1 / (1 - gamma)) - 1
        case LossAversion(loss=loss, curvature=curvature, reference=reference):
            gain = -((-value / loss) ** (1 / curvature)) if value < 0 else value ** (1 / curvature)
            return gain + reference - 1


def risk_aversion(utility: Utility) -> float:
    """That of a mean-variance investor whose policy is a fair place to start from."""
    return utility.loss if isinstance(utility, LossAversion) else utility.gamma
