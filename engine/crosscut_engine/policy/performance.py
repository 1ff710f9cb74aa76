"""Statistics of realised monthly excess returns."""

import math
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Floats
from crosscut_engine.policy.utility import certainty_equivalent, realised_utility
from crosscut_engine.specs import Utility

RESAMPLES, CONFIDENCE = 2000, 0.95


@dataclass(frozen=True)
class Performance:
    """Monthly figures, except the annualised Sharpe ratio. NaN where there are too few months."""

    months: int
    utility: float = math.nan
    certainty_equivalent: float = math.nan
    mean: float = math.nan
    volatility: float = math.nan
    skewness: float = math.nan
    excess_kurtosis: float = math.nan
    sharpe: float = math.nan
    max_drawdown: float = math.nan
    ruined: bool = False


def performance(returns: Floats, utility: Utility) -> Performance:
    """Open months, which are NaN, count for nothing."""
    returns = returns[np.isfinite(returns)]
    if not len(returns):
        return Performance(0)
    # Starting from 1 makes a loss in the first month a drawdown.
    wealth = np.cumprod(np.append(1, (1 + returns).clip(0)))
    mean, ruined = float(returns.mean()), bool((returns <= -1).any())
    drawdown = float(1 - (wealth / np.maximum.accumulate(wealth)).min())
    if len(returns) < 2:
        return Performance(1, mean=mean, max_drawdown=drawdown, ruined=ruined)
    volatility, value = float(returns.std(ddof=1)), float(realised_utility(returns, utility))
    scores = (returns - mean) / (returns.std() or math.nan)
    return Performance(
        months=len(returns),
        utility=value,
        certainty_equivalent=certainty_equivalent(value, utility),
        mean=mean,
        volatility=volatility,
        skewness=float((scores**3).mean()),
        excess_kurtosis=float((scores**4).mean() - 3),
        sharpe=math.sqrt(12) * mean / (volatility or math.nan),
        max_drawdown=drawdown,
        ruined=ruined,
    )


def block_months(months: int) -> int:
    return math.ceil(months ** (1 / 3))


def utility_difference(first: Floats, second: Floats, utility: Utility) -> tuple[float, float, float]:
    """The first's utility less the second's, and a percentile interval from Politis and Romano's circular blocks.

    Both are resampled on the same months.
    """
    both = np.isfinite(first) & np.isfinite(second)
    first, second, months = first[both], second[both], int(both.sum())
    if months < 2:
        return math.nan, math.nan, math.nan
    length = block_months(months)
    starts = np.random.default_rng(0).integers(months, size=(RESAMPLES, math.ceil(months / length), 1))
    drawn = ((starts + np.arange(length)) % months).reshape(RESAMPLES, -1)[:, :months]
    differences = realised_utility(first[drawn], utility) - realised_utility(second[drawn], utility)
    lower, upper = np.quantile(differences, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return float(realised_utility(first, utility) - realised_utility(second, utility)), lower, upper
