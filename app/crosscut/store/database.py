"""Connections to SQLite or Postgres."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from psycopg.pq import Format
from pydantic_core import to_json
from sqlalchemy import Connection, Engine, ExecutionContext, Row, Select, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from crosscut.store.sqlite_file import BUSY_SECONDS, turn_to_write
from crosscut.store.tables import Base

# Left alone, psycopg waits minutes for a server that has vanished, and the server for ever for a process that is paused
# while it holds a lock. The URL's query overrides each of these.
POSTGRES_PATIENCE = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
    "options": f"-c idle_in_transaction_session_timeout={BUSY_SECONDS}s",
}
# Execution options for a read of bytes, which Postgres would otherwise send as hexadecimal text.
BINARY = {"binary": True}

AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


class Store:
    def __init__(self, url: str) -> None:
        self.reader, self.writer = _engine(url, isolation_level="AUTOCOMMIT"), _engine(url)
        if self.writer.name == "sqlite":
            event.listen(self.writer, "begin", _begin_immediate)
        else:
            event.listen(self.reader, "before_cursor_execute", _choose_format, named=True)
        self._reads = sessionmaker(self.reader)
        self._writes = sessionmaker(self.writer, expire_on_commit=False)

    def read(self) -> Session:
        """A session that holds no transaction. Published versions never change, so reads need no snapshot."""
        return self._reads()

    @contextmanager
    def write(self, bulk: bool = False) -> Iterator[Session]:
        """One transaction, committed at the end of the `with` block. A `bulk` one adds blocks or an upload."""
        with self.turn(bulk), self._writes.begin() as session:
            yield session

    def turn(self, bulk: bool = False) -> AbstractContextManager[object]:
        return turn_to_write(str(self.writer.url.database), bulk) if self.writer.name == "sqlite" else nullcontext()

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def dump_json(value: object) -> str:
    """JSON has no NaN or infinity."""
    return to_json(value, inf_nan_mode="null").decode()


def _engine(url: str, **options: Any) -> Engine:
    options |= {"hide_parameters": True, "json_serializer": dump_json}
    if (parsed := make_url(url)).get_backend_name() != "sqlite":
        patience = {name: value for name, value in POSTGRES_PATIENCE.items() if name not in parsed.query}
        return create_engine(url, pool_pre_ping=True, connect_args=patience, **options)
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, **options)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def _choose_format(cursor: Any, context: ExecutionContext, **_: object) -> None:
    if context.execution_options.get("binary"):
        cursor.format = Format.BINARY


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # transactions begin in `_begin_immediate`
    if not connection.execute("PRAGMA page_count").fetchone()[0]:
        # These are kept in the file, and the first two can be set only while it is empty.
        connection.executescript("PRAGMA page_size=16384; PRAGMA auto_vacuum=INCREMENTAL; PRAGMA journal_mode=WAL")
    # Some builds overwrite every deleted page, which `shrink` is about to cut off the file anyway.
    connection.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=FAST")


def _begin_immediate(connection: Connection) -> None:
    # A transaction that starts as a read and then writes fails at once if another has written. This one waits instead.
    connection.exec_driver_sql("BEGIN IMMEDIATE")
