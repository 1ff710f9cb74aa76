"""Names for the arrays that cross the engine's boundary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# An excess return can fall a little below -100%.
LOWEST_RETURN = -1.1


@dataclass(frozen=True)
class CrossSection:
    """One month's assets, in a fixed order."""

    month: int
    scores: Floats  # (assets, characteristics), after `transforms.transform`
    returns: Floats  # (assets,), over the next month; NaN where there is none
    market_cap: Floats | None = None  # (assets,)
    # Only trading costs need these two.
    ids: NDArray[np.generic] | None = None  # sorted
    half_spread: Floats | None = None
    history: Floats | None = None  # like `scores`, from `history.history_scores`, for a spec that reads it

    @property
    def caps(self) -> Floats:
        """Market caps, with NaN where there is none."""
        return np.full(len(self.scores), np.nan) if self.market_cap is None else self.market_cap


def varies(scores: Floats) -> Flags:
    """Which columns tell at least two rows apart."""
    return np.asarray((scores != scores[:1]).any(axis=0))


def columns_of(values: Floats, keep: Flags) -> Floats:
    """Stays row-major. Indexing would not, and sums would then round differently once a dead column is dropped."""
    return values if keep.all() else values.compress(keep, axis=1)


def places(wanted: NDArray[Any], among: NDArray[Any]) -> Integers:
    """Where each id is in the sorted `among`, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    found = among.searchsorted(wanted).clip(max=len(among) - 1)
    return np.where(among[found] == wanted, found, -1)


def values_for(
    wanted: NDArray[Any], among: NDArray[Any], values: NDArray[Any], absent: object = np.nan
) -> NDArray[Any]:
    """The value that goes with each id in `among`."""
    return np.append(values, np.full(1, absent, dtype=values.dtype))[places(wanted, among)]


def demean(values: Floats) -> Floats:
    """Subtract each column's mean, in float64."""
    return values - values.mean(axis=0, dtype=np.float64)


def ratio(numerator: Floats | Integers, denominator: Floats | Integers, fill: float = np.nan) -> Floats:
    """Divide, giving `fill` wherever the denominator is not positive."""
    out = np.full(np.broadcast_shapes(numerator.shape, denominator.shape), fill, dtype=np.float64)
    return np.divide(numerator, denominator, out=out, where=denominator > 0)


def mean_of_known(values: Floats) -> Floats:
    """Along the first axis, passing over NaN. NaN where there is nothing else."""
    return ratio(np.asarray(np.nansum(values, axis=0)), np.asarray(np.isfinite(values).sum(axis=0)))


def ranked(values: Floats) -> Floats:
    """Along the last axis, from 1 for the largest. Ties share the best rank, and NaN has none."""
    return np.where(np.isnan(values), np.nan, 1 + (values[..., None, :] > values[..., None]).sum(axis=-1))
