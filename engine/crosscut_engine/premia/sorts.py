"""One month's sorted portfolios: Kapetanios and Kempf, section 4.13."""

from typing import NamedTuple

import numpy as np

from crosscut_engine.arrays import Floats, Integers, ratio
from crosscut_engine.ranks import ranks


class Sorted(NamedTuple):
    sort: str  # market, single, double, single_long_short or double_long_short
    characteristic_bin: int | None  # from 1, the lowest
    sensitivity_bin: int | None
    assets: int
    ret: float


def bins_of(values: Floats, bins: int) -> Integers:
    """From 0, or -1 for a missing value. Equal values share a bin."""
    known = np.isfinite(values)
    if not known.any():
        return np.full(len(values), -1)
    rank = ranks(np.where(known, values, np.nan)[None])[0]
    return np.where(known, bins * (rank - 0.5) // known.sum(), -1).astype(int)


def sorted_returns(
    characteristic: Floats, sensitivity: Floats, returns: Floats, weights: Floats, bins: int
) -> list[Sorted]:
    """Sort on the characteristic, then within each bin on the sensitivity. An empty portfolio's return is NaN.

    An asset with no next return earns zero, and one with no weight is left out. A long-short portfolio holds the
    outermost bins that have assets.
    """
    first = bins_of(characteristic, bins)
    second = np.full(len(first), -1)
    for number in range(bins):
        second[first == number] = bins_of(sensitivity[first == number], bins)

    def portfolios(codes: Integers, count: int) -> tuple[list[int], list[float]]:
        held = (codes >= 0) & (weights > 0)
        earned, invested, assets = (
            np.bincount(codes[held], values[held], count)
            for values in (weights * np.nan_to_num(returns), weights, np.ones(len(codes)))
        )
        return assets.astype(int).tolist(), ratio(earned, invested).tolist()

    (assets,), (market,) = portfolios(np.zeros_like(first), 1)
    single = [
        Sorted("single", at + 1, None, *both) for at, both in enumerate(zip(*portfolios(first, bins), strict=True))
    ]
    double = [
        Sorted("double", at // bins + 1, at % bins + 1, *both)
        for at, both in enumerate(
            zip(*portfolios(np.where(second >= 0, first * bins + second, -1), bins**2), strict=True)
        )
    ]
    lowest, highest = _ends(single)
    # The paper's long-short buys a high characteristic with a low sensitivity, and sells the opposite.
    bought, _ = _ends([cell for cell in double if cell.characteristic_bin == highest.characteristic_bin])
    _, sold = _ends([cell for cell in double if cell.characteristic_bin == lowest.characteristic_bin])
    spreads = {"single_long_short": (highest, lowest), "double_long_short": (bought, sold)}
    return [
        Sorted("market", None, None, assets, market),
        *single,
        *double,
        *(Sorted(name, None, None, a.assets + b.assets, a.ret - b.ret) for name, (a, b) in spreads.items()),
    ]


def _ends(portfolios: list[Sorted]) -> tuple[Sorted, Sorted]:
    """The first and the last that hold assets. Equal values share a bin, so the outer bins can be empty.

    With fewer than two that hold assets there is no spread, and both ends are empty.
    """
    filled = [portfolio for portfolio in portfolios if portfolio.assets]
    empty = Sorted("", None, None, 0, np.nan)
    return (filled[0], filled[-1]) if len(filled) > 1 else (empty, empty)
