"""Telling a full disk from a database that is away."""

import errno
import sqlite3

import filelock
from sqlalchemy import exc

from crosscut.problems import ProblemError


class NoRoomError(ProblemError):
    def __init__(self, place: str) -> None:
        remedy = "What was stored before is whole. Free some space, then try again."
        super().__init__(507, f"The disk that holds {place} is full. {remedy}")


STORE_ERRORS = (exc.SQLAlchemyError, filelock.Timeout, NoRoomError)
POSTGRES_DISK_FULL = "53100"


def is_unavailable(error: BaseException) -> bool:
    """Whether waiting may mend it."""
    passing = isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError | filelock.Timeout)
    return (passing or getattr(error, "connection_invalidated", False)) and not disk_full(error)


def disk_full(error: BaseException | None) -> ProblemError | None:
    """The problem to report, if that is the cause of the error."""
    if error is None or isinstance(error, NoRoomError):
        return error
    in_store = getattr(error, "sqlstate", None) == POSTGRES_DISK_FULL or (
        getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
    )
    if in_store or (isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)):
        return NoRoomError("the database" if in_store else "temporary files (TMPDIR)")
    return disk_full(error.__cause__)
