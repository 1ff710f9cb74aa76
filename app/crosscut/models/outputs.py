"""Reading a finished version's outputs: whole months, or one asset across months."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.cache import VersionCache
from crosscut.models.plan import Role
from crosscut.store.blocks import Span, read_arrays, read_spans
from crosscut.store.tables import Block, Document, ModelOutput, ModelVersion, Output
from crosscut_engine.arrays import Floats, Integers

ALL_MONTHS = 0, 12 * 10_000
CACHED_MONTHS = 20_000

# A block never changes, so this cannot go stale. It spares an asset's history from reading every month's ids.
_ids: LRUCache[str, NDArray[np.bytes_]] = LRUCache(128 * 2**20, getsizeof=lambda ids: ids.nbytes)
_ids_lock = threading.Lock()
_outputs: VersionCache[list["StoredOutput"]] = VersionCache(CACHED_MONTHS, len)


class StoredOutput(NamedTuple):
    month: int
    known_at: int
    ids: str  # for the roles that have a row for each asset
    block: str
    size: int
    details: Document

    def rows(self, start: int, stop: int) -> Span:
        """Where some rows of the block's array are. Counting back from its end passes over its header."""
        rows, columns = self.details["shape"]
        width = columns * self.dtype.itemsize
        return Span(self.block, self.size - (rows - start) * width, self.size - (rows - stop) * width)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.details["dtype"])


class AssetRows(NamedTuple):
    months: Integers
    ids: NDArray[np.bytes_]
    values: Floats  # (rows, columns)


def stored_outputs(
    session: Session, version: ModelVersion, role: Role, span: tuple[int, int] | None = ALL_MONTHS
) -> list[StoredOutput]:
    """The months within `span`, oldest first. With no span, the newest month."""
    every = _outputs.get(version, role, lambda: _every_output(session, version, role))
    return [stored for stored in every if span[0] <= stored.month <= span[1]] if span else every[-1:]


def _every_output(session: Session, version: ModelVersion, role: Role) -> list[StoredOutput]:
    query = (
        select(ModelOutput.month, ModelOutput.known_at, Output.ids, Output.block, Block.size, Output.details)
        .join_from(ModelOutput, Output)
        .join(Block, Block.hash == Output.block)
        .where(ModelOutput.version_id == version.id, ModelOutput.role == role)
    )
    return [StoredOutput._make(row) for row in session.connection().execute(query.order_by(ModelOutput.month))]


def whole_month(session: Session, stored: StoredOutput) -> AssetRows:
    """A linear model's sensitivities are stored as a single row, which holds for every asset."""
    (ids,), (values,) = _read_ids(session, [stored]), read_arrays(session, [stored.block])
    return AssetRows(np.full(len(ids), stored.month), ids, np.broadcast_to(values, (len(ids), values.shape[1])))


def one_asset(session: Session, months: Sequence[StoredOutput], asset: str, columns: int) -> AssetRows:
    wanted = asset.encode()
    found, spans = [], []
    for stored, ids in zip(months, _read_ids(session, months), strict=True):
        row = int(ids.searchsorted(wanted))
        if row < len(ids) and ids[row] == wanted:
            row = min(row, stored.details["shape"][0] - 1)
            found.append(stored.month)
            spans.append(stored.rows(row, row + 1))
    values = np.frombuffer(read_spans(session, spans), months[0].dtype if months else np.float64)
    return AssetRows(np.array(found, dtype=int), np.full(len(found), wanted), values.reshape(-1, columns))


def _read_ids(session: Session, months: Sequence[StoredOutput]) -> list[NDArray[Any]]:
    with _ids_lock:
        known = {stored.ids: _ids[stored.ids] for stored in months if stored.ids in _ids}
    if missing := list({stored.ids for stored in months} - known.keys()):
        known.update(zip(missing, read_arrays(session, missing), strict=True))
        with _ids_lock:
            _ids.update(known)
    return [known[stored.ids] for stored in months]
