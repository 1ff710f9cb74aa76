"""Reading per-asset outputs: whole months, or one asset across months."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.plan import Role
from crosscut.store.blocks import Span, read_arrays, read_spans
from crosscut.store.tables import Block, Document, ModelOutput, ModelVersion, Output, PanelMonth
from crosscut_engine.arrays import Floats, Integers

# A block never changes, so this cannot go stale. It spares an asset's history from reading every month's ids.
_ids: LRUCache[str, NDArray[np.bytes_]] = LRUCache(128 * 2**20, getsizeof=lambda ids: ids.nbytes)
_ids_lock = threading.Lock()


class StoredMonth(NamedTuple):
    month: int
    assets: int
    ids: str
    block: str  # (assets, columns), or a single row that holds for every asset
    size: int
    details: Document


class AssetRows(NamedTuple):
    months: Integers
    ids: NDArray[np.bytes_]
    values: Floats  # (rows, columns)


def stored_months(
    session: Session, version: ModelVersion, role: Role, span: tuple[int, int] | None
) -> list[StoredMonth]:
    """The months within `span`, oldest first. With no span, the newest month."""
    in_panel = (PanelMonth.version_id == version.panel_version_id) & (PanelMonth.month == ModelOutput.month)
    query = (
        select(ModelOutput.month, PanelMonth.assets, PanelMonth.ids, Output.block, Block.size, Output.details)
        .join_from(ModelOutput, Output)
        .join(Block, Block.hash == Output.block)
        .join(PanelMonth, in_panel)
        .where(ModelOutput.version_id == version.id, ModelOutput.role == role)
    )
    if span:
        query = query.where(ModelOutput.month.between(*span)).order_by(ModelOutput.month)
    else:
        query = query.order_by(ModelOutput.month.desc()).limit(1)
    return [StoredMonth(*row) for row in session.connection().execute(query)]


def whole_month(session: Session, stored: StoredMonth) -> AssetRows:
    (ids,), (values,) = _read_ids(session, [stored]), read_arrays(session, [stored.block])
    return AssetRows(np.full(len(ids), stored.month), ids, np.broadcast_to(values, (len(ids), values.shape[1])))


def one_asset(session: Session, months: Sequence[StoredMonth], asset: str, columns: int) -> AssetRows:
    wanted = asset.encode()
    found, spans, dtype = [], [], np.dtype(np.float64)
    for stored, ids in zip(months, _read_ids(session, months), strict=True):
        row = int(ids.searchsorted(wanted))
        if row < len(ids) and ids[row] == wanted:
            dtype, rows = np.dtype(stored.details["dtype"]), stored.details["rows"]
            # Counting back from the end of the block passes over its header.
            start = stored.size - (rows - min(row, rows - 1)) * columns * dtype.itemsize
            found.append(stored.month)
            spans.append(Span(stored.block, start, start + columns * dtype.itemsize))
    values = np.frombuffer(read_spans(session, spans), dtype).reshape(-1, columns)
    return AssetRows(np.array(found, dtype=int), np.full(len(found), wanted), values)


def _read_ids(session: Session, months: Sequence[StoredMonth]) -> list[NDArray[Any]]:
    with _ids_lock:
        known = {stored.ids: _ids[stored.ids] for stored in months if stored.ids in _ids}
    if missing := list({stored.ids for stored in months} - known.keys()):
        known.update(zip(missing, read_arrays(session, missing), strict=True))
        with _ids_lock:
            _ids.update(known)
    return [known[stored.ids] for stored in months]
