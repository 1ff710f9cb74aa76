"""One month of a panel, as a model sees it: its universe, its characteristics and its transform."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from crosscut.models.plan import Plan
from crosscut.panels.store import read_labels
from crosscut.store.blocks import read_arrays
from crosscut.store.database import Store
from crosscut_engine.arrays import CrossSection, Flags, Floats
from crosscut_engine.groups import Groups, SizeClasses, size_classes, universe
from crosscut_engine.names import position_of
from crosscut_engine.transforms import transform

SIZE = "size"

# Expanding windows, and models of one panel, transform the same months again and again.
_scores: LRUCache[object, Floats] = LRUCache(512 * 2**20, getsizeof=lambda scores: scores.nbytes)
_scores_lock = threading.Lock()


def groupings(labels: list[str]) -> list[str]:
    """What `by` can name. A panel's own label called `size` takes the place of the size classes."""
    return labels if SIZE in map(str.casefold, labels) else [SIZE, *labels]


def find_grouping(by: str, labels: list[str]) -> str:
    return groupings(labels)[position_of(by, groupings(labels), "label")]


def is_size_class(grouping: str | None, labels: list[str]) -> bool:
    return grouping == SIZE and SIZE not in labels


class ModelMonth:
    def __init__(self, store: Store, plan: Plan, month: int) -> None:
        self.store, self.plan, self.month, self.stored = store, plan, month, plan.panel.months[month]
        ids, returns, self._market = self._read(self.stored.ids, self.stored.returns, self.stored.market)
        self._rows = universe(plan.spec, self._market["market_cap"], self._market["nyse"])
        self.ids, self.returns = ids[self._rows], returns[self._rows]
        self.market_cap, self.half_spread = (self._market[name][self._rows] for name in ("market_cap", "half_spread"))

    @cached_property
    def sizes(self) -> SizeClasses:
        """Of the whole month, before any are left out."""
        return size_classes(self._market["market_cap"], self._market["nyse"])

    def microcaps(self) -> Flags:
        return self.sizes.microcaps[self._rows]

    def characteristics(self) -> Floats:
        return self._read(self.stored.characteristics)[0][self._rows].take(self.plan.columns, axis=1)

    def _scores_key(self) -> object:
        stored, plan, narrowed = self.stored, self.plan, not isinstance(self._rows, slice)
        return stored.characteristics, narrowed and stored.market, plan.spec.transform, tuple(plan.columns)

    @cachedmethod(lambda _: _scores, key=_scores_key, lock=lambda _: _scores_lock)
    def scores(self) -> Floats:
        return transform(self.characteristics(), self.plan.spec.transform)

    def section(self) -> CrossSection:
        return CrossSection(self.month, self.scores(), self.returns, self.market_cap, self.ids, self.half_spread)

    def groups(self, by: str | None) -> Groups:
        """`by` is one of `groupings`, or None for a single group."""
        if by is None:
            return Groups.everything(len(self.ids))
        labels = self.plan.panel.version.labels
        whole = Groups.of(self._labels[labels.index(by)]) if by in labels else self.sizes.groups
        return Groups(whole.names, whole.codes[self._rows])

    def group_names(self, by: str | None) -> NDArray[np.str_]:
        """Each asset's group, or an empty string."""
        groups = self.groups(by)
        return np.array([*groups.names, ""])[groups.codes]

    @cached_property
    def _labels(self) -> list[list[str | None]]:
        with self.store.read() as session:
            return read_labels(session, self.stored)

    def _read(self, *blocks: str) -> list[NDArray[Any]]:
        with self.store.read() as session:
            return read_arrays(session, blocks)
