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
from crosscut_engine.groups import SIZE_CLASSES, Groups, SizeClasses, size_classes, universe
from crosscut_engine.memory import Memory
from crosscut_engine.names import position_of
from crosscut_engine.transforms import transform

SIZE = "size"

# Expanding windows, and models of one panel, transform the same months again and again.
_scores: LRUCache[object, tuple[Any, Floats]] = LRUCache(512 * 2**20, lambda both: sum(part.nbytes for part in both))
_scores_lock = threading.Lock()


def groupings(labels: list[str]) -> list[str]:
    """What `by` can name. A panel's own label called `size` takes the place of the size classes."""
    return labels if SIZE in map(str.casefold, labels) else [SIZE, *labels]


def find_grouping(by: str, labels: list[str]) -> str:
    return groupings(labels)[position_of(by, groupings(labels), "label")]


def is_size_class(grouping: str | None, labels: list[str]) -> bool:
    return grouping == SIZE and SIZE not in labels


def size_class_names(basis: str, spec_format: int) -> list[str]:
    """A model from release 0.1.0, whose spec has format 1, keeps the names that it has served."""
    return SIZE_CLASSES[basis if spec_format > 1 else "nyse"]


class ModelMonth:
    """It reads each block when that is first needed."""

    def __init__(self, store: Store, plan: Plan, month: int) -> None:
        self.store, self.plan, self.month, self.stored = store, plan, month, plan.panel.months[month]

    @cached_property
    def ids(self) -> NDArray[np.bytes_]:
        return self._blocks[0][self._rows]

    @cached_property
    def returns(self) -> Floats:
        return self._blocks[1][self._rows]

    @cached_property
    def market_cap(self) -> Floats:
        return self._market["market_cap"][self._rows]

    @cached_property
    def half_spread(self) -> Floats:
        return self._market["half_spread"][self._rows]

    @cached_property
    def sizes(self) -> SizeClasses:
        """Of the whole month, before any are left out."""
        return size_classes(self._market["market_cap"], self._market["nyse"])

    def microcaps(self) -> Flags:
        return self.sizes.microcaps[self._rows]

    def characteristics(self) -> Floats:
        return self._read(self.stored.characteristics)[0][self._rows].take(self.plan.columns, axis=1)

    def _scores_key(self) -> object:
        stored, spec = self.stored, self.plan.spec
        narrowed = spec.kind == "premia" and spec.universe.exclude_microcaps
        return stored.ids, stored.characteristics, narrowed and stored.market, spec.transform, tuple(self.plan.columns)

    @cachedmethod(lambda _: _scores, key=_scores_key, lock=lambda _: _scores_lock)
    def ids_and_scores(self) -> tuple[NDArray[np.bytes_], Floats]:
        return self.ids, transform(self.characteristics(), self.plan.spec.transform)

    def scores(self) -> Floats:
        return self.ids_and_scores()[1]

    def section(self, with_history: bool = True) -> CrossSection:
        section = CrossSection(self.month, self.scores(), self.returns, self.market_cap, self.ids, self.half_spread)
        if not (with_history and self.plan.spec.reads_history):
            return section
        past = {
            month: ModelMonth(self.store, self.plan, month).ids_and_scores() for month in self.plan.past(self.month)
        }
        return Memory(months=past).with_history(section, self.plan.spec.transform)

    def groups(self, by: str | None) -> Groups:
        """`by` is one of `groupings`, or None for a single group."""
        if by is None:
            return Groups.everything(len(self.ids))
        labels = self.plan.panel.version.labels
        if by not in labels:
            return Groups(
                size_class_names(self.sizes.basis, self.plan.spec_format), self.sizes.groups.codes[self._rows]
            )
        whole = Groups.of(self._labels[labels.index(by)])
        return Groups(whole.names, whole.codes[self._rows])

    def group_names(self, by: str | None) -> NDArray[np.str_]:
        """Each asset's group, or an empty string."""
        groups = self.groups(by)
        return np.array([*groups.names, ""])[groups.codes]

    @cached_property
    def _blocks(self) -> list[NDArray[Any]]:
        return self._read(self.stored.ids, self.stored.returns, self.stored.market)

    @property
    def _market(self) -> NDArray[Any]:
        return self._blocks[2]

    @cached_property
    def _rows(self) -> Flags | slice:
        return universe(self.plan.spec, self._market["market_cap"], self._market["nyse"])

    @cached_property
    def _labels(self) -> list[list[str | None]]:
        with self.store.read() as session:
            return read_labels(session, self.stored)

    def _read(self, *blocks: str) -> list[NDArray[Any]]:
        with self.store.read() as session:
            return read_arrays(session, blocks)
