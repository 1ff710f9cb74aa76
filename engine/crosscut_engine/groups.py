"""Ways to divide one month's assets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from crosscut_engine.arrays import Flags, Floats, Integers
from crosscut_engine.specs import PremiaSpec, Spec

# Without NYSE stocks to measure by, the smallest class may hold very large companies, so it is not called micro.
SIZE_CLASSES = {"nyse": ["micro", "small", "large"], "all_stocks": ["smallest_60", "middle_20", "largest_20"]}
# Of NYSE stocks, or, where none is marked, the shares of all stocks that match Kapetanios and Kempf's table 1.
BREAKPOINTS = {"nyse": (0.2, 0.5), "all_stocks": (0.6, 0.8)}


@dataclass(frozen=True)
class Groups:
    names: list[str]
    codes: Integers  # (assets,): a position in `names`, or -1 for an asset in no group

    @classmethod
    def of(cls, labels: Sequence[str | None]) -> Self:
        names = sorted(label for label in set(labels) if label is not None)
        codes: dict[str | None, int] = {name: code for code, name in enumerate(names)}
        return cls(names, np.array([codes.get(label, -1) for label in labels], dtype=int))

    @classmethod
    def everything(cls, assets: int) -> Self:
        return cls(["all"], np.zeros(assets, dtype=int))

    def counts(self) -> Integers:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.names))

    def order(self) -> Integers:
        """The assets that are in a group, group after group."""
        return np.argsort(self.codes, kind="stable")[np.count_nonzero(self.codes < 0) :]


@dataclass(frozen=True)
class SizeClasses:
    groups: Groups
    basis: Literal["nyse", "all_stocks"]
    breakpoints: Floats  # the caps at which the second and third classes begin

    @property
    def microcaps(self) -> Flags:
        """With them, the assets that have no market cap."""
        return self.groups.codes <= 0


def size_classes(market_cap: Floats, nyse: Floats) -> SizeClasses:
    known = market_cap > 0
    on_nyse = known & (nyse == 1)
    basis: Literal["nyse", "all_stocks"] = "nyse" if on_nyse.any() else "all_stocks"
    caps = market_cap[on_nyse if on_nyse.any() else known]
    breakpoints = np.quantile(caps, BREAKPOINTS[basis]) if len(caps) else np.full(2, np.nan)
    codes = np.where(known, np.searchsorted(breakpoints, market_cap, side="right"), -1)
    return SizeClasses(Groups(SIZE_CLASSES[basis], codes), basis, breakpoints)


def universe(spec: Spec, market_cap: Floats, nyse: Floats) -> Flags | slice:
    """The assets that a model sees."""
    narrowed = isinstance(spec, PremiaSpec) and spec.universe.exclude_microcaps
    return ~size_classes(market_cap, nyse).microcaps if narrowed else slice(None)
