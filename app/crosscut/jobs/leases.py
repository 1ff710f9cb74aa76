"""A worker's hold on one unit of work."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import update
from sqlalchemy.orm import Session

from crosscut.jobs.broker import Queue
from crosscut.jobs.lifecycle import advance, end_job, find_job
from crosscut.problems import ProblemError
from crosscut.store.clock import Now
from crosscut.store.database import Store, upsert
from crosscut.store.failures import STORE_ERRORS
from crosscut.store.tables import Document, Job, Unit, UnitTime

# Renewing is also how a worker notices a cancellation, so it happens at least this often.
RENEW_SECONDS = 1.0
UNIT_BUCKETS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1000, math.inf)

T = TypeVar("T")
Commit = Callable[[Session], None]  # writes a unit's results


class LeaseLostError(Exception):
    """The unit's job has ended, or the unit has gone to another attempt."""


class StoppingError(Exception):
    """This process has been asked to stop."""


# What `Lease.tick` can raise.
INTERRUPTIONS = (LeaseLostError, StoppingError, *STORE_ERRORS)

stopping = threading.Event()


@dataclass
class Lease:
    store: Store
    seconds: float
    unit_id: int
    attempt: int
    job_id: str
    task: str
    payload: Document
    started: float = field(default_factory=time.monotonic)
    renewed: float = field(default_factory=time.monotonic)

    def tick(self) -> None:
        """Called from within the work, not from a timer, so that a hang lets the lease expire."""
        if stopping.is_set():
            raise StoppingError
        if time.monotonic() - self.renewed >= min(RENEW_SECONDS, self.seconds / 4):
            with self.store.write() as session:
                self._update(session, lease_ends_at=Now() + self.seconds)
            self.renewed = time.monotonic()

    def each(self, items: Iterable[T]) -> Iterator[T]:
        """A loop that ticks."""
        for item in items:
            self.tick()
            yield item

    def finish(self, commit: Commit) -> set[Queue]:
        """Store the results and the change of state together. Returns the queues to wake."""
        with self._ending("done") as (session, job):
            commit(session)
            opened = advance(session, job)
            self._count(session, time.monotonic() - self.started)
            return opened

    def add_result(self, session: Session, **more: object) -> None:
        """For a `Commit` to call."""
        job = find_job(session, self.job_id)
        job.result = (job.result or {}) | more

    def fail(self, error: ProblemError) -> None:
        with self._ending("waiting") as (session, job):
            end_job(session, job, "failed", error)

    def hand_back(self) -> None:
        with self.store.write() as session:
            self._update(session, state="queued", lease_ends_at=None)

    def _count(self, session: Session, seconds: float) -> None:
        bound = next(bound for bound in UNIT_BUCKETS if seconds <= bound)
        row = upsert(session, UnitTime).values(task=self.task, bound=bound, count=1, seconds=seconds)
        more = {"count": UnitTime.count + 1, "seconds": UnitTime.seconds + seconds}
        session.execute(row.on_conflict_do_update(index_elements=[UnitTime.task, UnitTime.bound], set_=more))

    @contextmanager
    def _ending(self, state: str) -> Iterator[tuple[Session, Job]]:
        with self.store.write() as session:
            if not (job := session.get(Job, self.job_id, with_for_update={"key_share": True})):
                raise LeaseLostError
            self._update(session, state=state, lease_ends_at=None)
            yield session, job

    def _update(self, session: Session, **values: Any) -> None:
        # SQLite gives a deleted unit's id to the next one, so the job's is needed too.
        current = update(Unit).filter_by(id=self.unit_id, job_id=self.job_id, attempt=self.attempt, state="running")
        if session.scalar(current.values(**values).returning(Unit.id)) is None:
            raise LeaseLostError
