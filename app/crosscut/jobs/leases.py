"""A worker's hold on one unit of work."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import Session, aliased

from crosscut.jobs.broker import Queue
from crosscut.jobs.lifecycle import advance, end_job, find_job
from crosscut.jobs.schemas import ACTIVE
from crosscut.problems import ProblemError
from crosscut.store.clock import Now
from crosscut.store.database import Store, upsert
from crosscut.store.failures import STORE_ERRORS
from crosscut.store.tables import Document, Job, Unit, UnitTime

# Renewing is also how a worker notices a cancellation, so it happens at least this often.
RENEW_SECONDS = 1.0
MAX_LOST_LEASES = 3
TURN_SECONDS = 3600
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

    def hand_back(self, lost: bool = False) -> None:
        """A `lost` attempt ends as a crash would, so that it counts towards the cap."""
        with self.store.write() as session:
            self._update(session, **({"lease_ends_at": 0} if lost else {"state": "queued", "lease_ends_at": None}))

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
        current = update(Unit).where(Unit.id == self.unit_id, Unit.attempt == self.attempt, Unit.state == "running")
        if session.scalar(current.values(**values).returning(Unit.id)) is None:
            raise LeaseLostError


def claim(store: Store, queue: Queue, seconds: float) -> Lease | None:
    """Keys take turns, and so do one key's jobs, so that a long fit starves nobody."""
    ahead = aliased(Unit)
    blocked = exists().where(ahead.lane == Unit.lane, ahead.id < Unit.id, ahead.state.in_(("queued", "running")))
    recent = select(Job.submitted_by, func.max(Job.served_at).label("at")).where(Job.served_at > Now() - TURN_SECONDS)
    turns = recent.group_by(Job.submitted_by).subquery()
    first = (
        select(Unit.id)
        .join(Job, Job.id == Unit.job_id)
        .outerjoin(turns, turns.c.submitted_by == Job.submitted_by)
        .where(Unit.state == "queued", Unit.queue == queue, ~blocked)
        .order_by(turns.c.at.nulls_first(), Job.served_at.nulls_first(), Unit.id)
        .limit(1)
    )
    take = (
        update(Unit)
        .where(Unit.id == first.with_for_update(skip_locked=True, of=Unit).scalar_subquery(), Unit.state == "queued")
        .values(state="running", attempt=Unit.attempt + 1, started_at=Now(), lease_ends_at=Now() + seconds)
        .returning(Unit.id, Unit.attempt, Unit.job_id, Unit.task, Unit.payload)
    )
    with store.write() as session:
        unit = session.execute(take).first()
    if unit is None:
        return None
    # In a transaction of its own, because a job is never locked after one of its units.
    with store.write() as session:
        active = update(Job).where(Job.id == unit.job_id, Job.state.in_(ACTIVE))
        session.execute(active.values(state="running", served_at=Now()))
    return Lease(store, seconds, *unit)


def expire_leases(store: Store) -> None:
    """Requeue the units whose workers have gone quiet, and fail the job of one that has lost too many."""
    expired = (Unit.state == "running") & (Unit.lease_ends_at < Now())
    with store.read() as session:
        job_ids = set(session.scalars(select(Unit.job_id).where(expired)))
    for job_id in job_ids:
        with store.write() as session:
            # A job that a paused worker has locked must not hold up the others.
            if not (job := session.get(Job, job_id, with_for_update={"key_share": True, "skip_locked": True})):
                continue
            requeue = update(Unit).where(Unit.job_id == job_id, expired).returning(Unit.lost_leases)
            lost = session.scalars(requeue.values(state="queued", lease_ends_at=None, lost_leases=Unit.lost_leases + 1))
            if max(lost, default=0) >= MAX_LOST_LEASES:
                detail = (
                    f"Workers died or hung {MAX_LOST_LEASES} times on one unit of this job. "
                    "Check their logs, memory and disks, or raise CROSSCUT_LEASE_SECONDS, then try again."
                )
                end_job(session, job, "failed", ProblemError(500, detail))


def queues_with_work(store: Store) -> list[Queue]:
    with store.read() as session:
        return list(session.scalars(select(Unit.queue).where(Unit.state == "queued").distinct()))
