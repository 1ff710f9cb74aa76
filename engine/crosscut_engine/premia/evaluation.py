"""Out-of-sample fit. Unless it says otherwise, an argument has an entry for every asset and month with a return."""

from typing import NamedTuple

import numpy as np

from crosscut_engine.arrays import Floats, Integers, ratio
from crosscut_engine.premia.significance import p_values
from crosscut_engine.ranks import ranks

# Forecasts that differ by less than this are the same for every asset.
FLAT = 1e-12


class MonthFit(NamedTuple):
    """Of one month's forecasts and returns, each less its mean, so that guessing the market's return earns nothing."""

    ic: float  # their correlation, or zero if either is the same for all
    rank_ic: float
    products: float  # their sum
    forecast_squares: float
    return_squares: float


def month_fit(returns: Floats, forecasts: Floats) -> MonthFit:
    y, f = returns - returns.mean(), (forecasts - forecasts.mean()) * (np.ptp(forecasts) > FLAT)
    ranked = ranks(np.stack([y, f])) - (len(y) + 1) / 2
    return MonthFit(_correlation(y, f), _correlation(*ranked), float(f @ y), float(f @ f), float(y @ y))


def skill(fits: Floats, reference: Floats) -> dict[str, float]:
    """The figures of some months' `MonthFit`s (months, fields), and how far the `reference` model's are above them.

    The errors take each month as one observation, since its assets share their shocks.
    """
    own, other, found = _ratios(fits), _ratios(reference), {}
    for name, (numerators, denominators) in own.items():
        found[name], found[f"{name}_se"] = _ratio_of_sums(numerators, denominators)
    for name in ("ic", "rank_ic", "r2"):
        difference, error = _ratio_of_sums(other[name][0] - own[name][0], own[name][1])
        p = p_values(ratio(np.array([difference]), np.array([error])), np.array([len(fits)]))[0]
        found |= {f"{name}_difference": difference, f"{name}_difference_se": error, f"{name}_difference_p": p}
    return found


def _ratios(fits: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Each figure is the sum of its monthly numerators over that of its denominators."""
    ic, rank_ic, products, forecast_squares, return_squares = fits.T
    return {
        "ic": (ic, np.ones(len(fits))),
        "rank_ic": (rank_ic, np.ones(len(fits))),
        "r2": (2 * products - forecast_squares, return_squares),
        "slope": (products, forecast_squares),
    }


def _ratio_of_sums(numerators: Floats, denominators: Floats) -> tuple[float, float]:
    """The ratio, and its standard error by the delta method."""
    total, months = float(denominators.sum()), len(denominators)
    if not total:
        return np.nan, np.nan
    value = float(numerators.sum()) / total
    scatter = np.square(numerators - value * denominators).sum()
    return value, float(np.sqrt(scatter * months / (months - 1))) / total if months > 1 else np.nan


def _correlation(first: Floats, second: Floats) -> float:
    """Both have a mean of zero."""
    size = np.sqrt((first @ first) * (second @ second))
    return float(first @ second / size) if size else 0.0


def cross_sectional_r2(cells: Integers, assets: Integers, returns: Floats, forecasts: Floats) -> Floats:
    """Kapetanios and Kempf, eq. 38, in each cell. An asset's mean error is weighted by its number of months."""
    width = assets.max(initial=0) + 1
    histories, history = np.unique(cells * width + assets, return_inverse=True)
    months = np.bincount(history)
    unexplained, total = (
        np.bincount(histories // width, np.square(np.bincount(history, values)) / months)
        for values in (returns - forecasts, returns)
    )
    return 1 - ratio(unexplained, total)


def predictive_r2(cells: Integers, returns: Floats, priced: Floats) -> Floats:
    """Their eq. 39, in each cell. `priced` is the characteristics times the premia known at the time."""
    return 1 - ratio(np.bincount(cells, np.square(returns - priced)), np.bincount(cells, np.square(returns)))
