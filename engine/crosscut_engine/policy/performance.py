"""Statistics of realised monthly excess returns."""

import math
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Floats


@dataclass(frozen=True)
class Performance:
    """Monthly figures, except the annualised Sharpe ratio. NaN where there are too few months."""

    months: int
    mean: float = math.nan
    volatility: float = math.nan
    sharpe: float = math.nan
    utility: float = math.nan
    max_drawdown: float = math.nan
    ruined: bool = False


def performance(returns: Floats, gamma: float) -> Performance:
    """Open months, which are NaN, count for nothing."""
    returns = returns[np.isfinite(returns)]
    if not len(returns):
        return Performance(0)
    mean = float(returns.mean())
    volatility = float(returns.std(ddof=1)) if len(returns) > 1 else math.nan
    # Starting from 1 makes a loss in the first month a drawdown.
    wealth = np.cumprod(np.append(1, (1 + returns).clip(0)))
    return Performance(
        months=len(returns),
        mean=mean,
        volatility=volatility,
        sharpe=math.sqrt(12) * mean / volatility if volatility else math.nan,
        utility=mean - gamma / 2 * volatility**2,
        max_drawdown=float(1 - (wealth / np.maximum.accumulate(wealth)).min()),
        ruined=bool((returns <= -1).any()),
    )
