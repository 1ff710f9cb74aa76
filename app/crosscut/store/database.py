"""Connections to SQLite or Postgres."""

import sqlite3
from contextlib import AbstractContextManager
from typing import Any

from psycopg.pq import Format
from sqlalchemy import Connection, Engine, ExecutionContext, Row, Select, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from crosscut.store.tables import Base

BUSY_SECONDS = 30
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

    def write(self) -> AbstractContextManager[Session]:
        """One transaction, committed at the end of the `with` block."""
        return self._writes.begin()

    def close(self) -> None:
        self.reader.dispose()
        self.writer.dispose()


def upsert(session: Session, table: type[Base]) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if session.get_bind().dialect.name == "sqlite" else postgresql.insert(table)


def _engine(url: str, **options: str) -> Engine:
    if make_url(url).get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True, hide_parameters=True, **options)
    engine = create_engine(url, connect_args={"timeout": BUSY_SECONDS}, hide_parameters=True, **options)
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
