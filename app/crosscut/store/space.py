"""Delete what nothing refers to, and give its room back."""

import sqlite3
from contextlib import suppress
from itertools import accumulate

from sqlalchemy import delete, exists, func, select
from sqlalchemy.exc import IntegrityError

from crosscut.store.blocks import TRANSACTION_BYTES
from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.failures import NoRoomError
from crosscut.store.sqlite_file import empty_log
from crosscut.store.tables import Base, Block, BlockPart, ModelOutput, Output, Unit

BATCH_BYTES, BATCH_BLOCKS = 4 * TRANSACTION_BYTES, 2000
BATCH_PAGES = 2000


def collect(store: Store) -> bool:
    """Returns whether it deleted anything. A block that a running unit may have written is left for a later call."""
    unused = [
        ~exists().where(key.parent == Block.hash)
        for table in Base.metadata.sorted_tables
        for key in table.foreign_keys
        if key.column.table is Block.__table__ and table is not BlockPart.__table__
    ]
    try:
        with store.write() as session:
            session.execute(delete(Output).where(~exists().where(ModelOutput.key == Output.key)))
        with store.read() as session:
            oldest = func.coalesce(func.min(Unit.started_at), Now())
            unused.append(Block.touched_at < session.scalar(select(oldest).where(Unit.state == "running")))
            garbage = session.execute(select(Block.hash, Block.size).where(*unused).order_by(Block.hash)).all()
        batches: dict[tuple[int, int], list[str]] = {}
        for at, (block, total) in enumerate(zip(garbage, accumulate(block.size for block in garbage), strict=True)):
            batches.setdefault((total // BATCH_BYTES, at // BATCH_BLOCKS), []).append(block.hash)
        for hashes in batches.values():
            with store.write() as session:
                session.execute(delete(Block).where(Block.hash.in_(hashes), *unused))
    except IntegrityError:
        # Something has just come to refer to one of them. The next call finds the rest.
        return True
    return bool(garbage)


def shrink(store: Store) -> None:
    """SQLite's file gets smaller. Postgres reuses the room, and returns what is at the end of a table.

    If the disk is too full even for this, the room can still be reused.
    """
    with suppress(sqlite3.OperationalError, NoRoomError), store.reader.connect() as connection:
        if store.reader.name != "sqlite":
            connection.exec_driver_sql("VACUUM (SKIP_LOCKED) block_parts, upload_parts")
            return
        sqlite = connection.connection.driver_connection
        assert sqlite is not None
        for _ in range(0, sqlite.execute("PRAGMA freelist_count").fetchone()[0], BATCH_PAGES):
            # Only a script runs this statement to its end.
            with store.turn():
                sqlite.executescript(f"PRAGMA incremental_vacuum({BATCH_PAGES})")
    with store.turn():
        empty_log(str(store.reader.url.database))
