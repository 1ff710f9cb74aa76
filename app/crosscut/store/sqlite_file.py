"""What a write to the embedded store needs around it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from crosscut.store.failures import NoRoomError, disk_full

BUSY_SECONDS = 30
RESERVE_BYTES = 4 * 2**20


@contextmanager
def turn_to_write(database: str, bulk: bool) -> Iterator[None]:
    """Every write and every checkpoint waits its turn, and a `bulk` write leaves room to record that it failed.

    Before SQLite 3.51.3, a checkpoint that races another connection's commit can corrupt a database in WAL mode. A
    commit checkpoints after it has let go of SQLite's own lock, so only a lock around the whole of it rules that out.
    """
    reserve = Path(f"{database}.reserve")
    with FileLock(f"{database}.lock", BUSY_SECONDS, mode=0o600, poll_interval=0.002):
        try:
            if bulk and not reserve.exists():
                reserve.touch(mode=0o600)
                # A file system that compresses would keep no room for zeros.
                reserve.write_bytes(os.urandom(RESERVE_BYTES))
            yield
        except Exception as error:
            if not disk_full(error):
                raise
            reserve.unlink(missing_ok=True)
            empty_log(database)
            raise NoRoomError("the database") from error


def empty_log(database: str) -> None:
    """Call it in turn. It gives up on a long read, such as a backup, because writers wait behind it."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(database, timeout=1)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
