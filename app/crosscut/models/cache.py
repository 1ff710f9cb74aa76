"""Keep what has been read from a model's version, which never changes."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Generic, TypeVar

from cachetools import LRUCache

from crosscut.store.tables import ModelVersion

T = TypeVar("T")


class VersionCache(Generic[T]):
    """It holds one version of each model's `key`, so a refit replaces what it outdates and memory does not grow."""

    def __init__(self, room: int, size: Callable[[T], int]) -> None:
        self._kept: LRUCache[Hashable, tuple[str, T]] = LRUCache(room, lambda kept: size(kept[1]) + 1)
        self._lock = threading.Lock()

    def get(self, version: ModelVersion, key: Hashable, read: Callable[[], T]) -> T:
        with self._lock:
            kept = self._kept.get((version.model_id, key))
        if kept and kept[0] == version.job_id:
            return kept[1]
        value = read()
        # A value that is larger than all the room is refused.
        with self._lock, suppress(ValueError):
            self._kept[version.model_id, key] = version.job_id, value
        return value
