"""Immutable blocks of bytes, addressed by a hash of their content and stored in rows of 64 KB."""

import hashlib
import io
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import JSON, LargeBinary, Select, bindparam, column, func, insert, select, update
from sqlalchemy.orm import Session

from crosscut.store.clock import Now
from crosscut.store.database import BINARY, Store, upsert
from crosscut.store.tables import Block, BlockPart

FORMAT = 1
PART_BYTES = 64 * 2**10
TRANSACTION_BYTES = 32 * 2**20


class Span(NamedTuple):
    block: str
    start: int
    stop: int


class BlockWriter:
    """Writes blocks in transactions of bounded size. All are stored once the `with` block ends."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pending: dict[str, bytes] = {}
        self._thread, self._writing = ThreadPoolExecutor(1), list[Future[None]]()

    def __enter__(self) -> "BlockWriter":
        return self

    def __exit__(self, error: object, *_: object) -> None:
        with self._thread:
            if error is None:
                self._wait()
                self._write(self._pending)

    def add(self, data: bytes) -> str:
        if sum(map(len, self._pending.values())) + len(data) > TRANSACTION_BYTES:
            # One transaction is written while the next is being made.
            self._wait()
            self._writing, self._pending = [self._thread.submit(self._write, self._pending)], {}
        digest = hashlib.sha256(b"%d:" % FORMAT)
        digest.update(data)
        self._pending[digest.hexdigest()] = data
        return digest.hexdigest()

    def add_array(self, array: NDArray[Any]) -> str:
        """Arrays are stored in NumPy's .npy format, row after row."""
        buffer = io.BytesIO()
        np.save(buffer, np.ascontiguousarray(array), allow_pickle=False)
        return self.add(buffer.getvalue())

    def _wait(self) -> None:
        for writing in self._writing:
            writing.result()

    def _write(self, pending: dict[str, bytes]) -> None:
        if not pending:
            return
        with self._store.write(bulk=True) as session:
            # Touching a block that is already there keeps the collector off it until something refers to it.
            session.execute(update(Block).where(Block.hash.in_(pending)).values(touched_at=Now()))
            # Writers insert in one order, so they cannot deadlock.
            rows = [{"hash": hash_, "format": FORMAT, "size": len(pending[hash_])} for hash_ in sorted(pending)]
            new = session.scalars(upsert(session, Block).values(rows).on_conflict_do_nothing().returning(Block.hash))
            parts = [
                {"hash": hash_, "part": part, "data": pending[hash_][start : start + PART_BYTES]}
                for hash_ in new.all()
                for part, start in enumerate(range(0, len(pending[hash_]), PART_BYTES))
            ]
            if parts:
                session.connection().execute(insert(BlockPart), parts)


def read_blocks(session: Session, hashes: Collection[str]) -> dict[str, bytes]:
    query = select(BlockPart.hash, BlockPart.data).where(BlockPart.hash.in_(hashes))
    rows = session.connection().execute(query.order_by(BlockPart.hash, BlockPart.part), execution_options=BINARY)
    return {hash_: b"".join(row.data for row in parts) for hash_, parts in groupby(rows, key=lambda row: row.hash)}


def read_arrays(session: Session, hashes: Sequence[str]) -> list[NDArray[Any]]:
    blocks = read_blocks(session, hashes)
    return [np.load(io.BytesIO(blocks[hash_]), allow_pickle=False) for hash_ in hashes]


def read_spans(session: Session, spans: Sequence[Span]) -> bytes:
    """A few bytes from each of many blocks, joined in order. The database sends only those bytes."""
    pieces = [[*piece, place] for place, piece in enumerate(piece for span in spans for piece in _pieces(span))]
    return b"".join(
        session.scalars(_cutting(session.get_bind().dialect.name), {"pieces": pieces}, execution_options=BINARY)
    )


@cache
def _cutting(dialect: str) -> Select[bytes]:
    """The pieces come as one JSON value. A parameter for each would take longer to compile than the query to run."""
    elements = func.json_each if dialect == "sqlite" else func.json_array_elements
    pieces = elements(bindparam("pieces", type_=JSON)).table_valued(column("value", JSON))
    block, part, skip, size, place = (pieces.c.value[at] for at in range(5))
    cut = func.substr(BlockPart.data, skip.as_integer() + 1, size.as_integer(), type_=LargeBinary)
    found = (BlockPart.hash == block.as_string()) & (BlockPart.part == part.as_integer())
    return select(cut).join_from(pieces, BlockPart, found).order_by(place.as_integer())


def _pieces(span: Span) -> Iterable[tuple[str, int, int, int]]:
    if span.start == span.stop:
        return
    for part in range(span.start // PART_BYTES, (span.stop - 1) // PART_BYTES + 1):
        start, stop = max(span.start, part * PART_BYTES), min(span.stop, (part + 1) * PART_BYTES)
        yield span.block, part, start - part * PART_BYTES, stop - start
