"""Giving units out, and taking them back from workers that have gone quiet."""

from sqlalchemy import exists, func, select, update
from sqlalchemy.orm import aliased

from crosscut.jobs.broker import Queue
from crosscut.jobs.leases import Lease
from crosscut.jobs.lifecycle import end_job
from crosscut.jobs.schemas import ACTIVE
from crosscut.problems import ProblemError
from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.tables import Job, JobInput, Unit

MAX_LOST_LEASES = 3
TURN_SECONDS = 3600


def claim(store: Store, queue: Queue, seconds: float) -> Lease | None:
    """Keys take turns, and so do one key's jobs, so that a long fit starves nobody."""
    ahead = aliased(Unit)
    unfinished = ahead.id < Unit.id, ahead.state.in_(("queued", "running"))
    in_own_lane = exists().where(ahead.lane == Unit.lane, *unfinished)
    # A panel's append needs the risk-free rate that was sent before it, whichever process takes that.
    in_input_lane = exists().where(JobInput.job_id == Unit.job_id, ahead.lane == JobInput.path, *unfinished)
    recent = select(Job.submitted_by, func.max(Job.served_at).label("at")).where(Job.served_at > Now() - TURN_SECONDS)
    turns = recent.group_by(Job.submitted_by).subquery()
    first = (
        select(Unit.id)
        .join(Job, Job.id == Unit.job_id)
        .outerjoin(turns, turns.c.submitted_by == Job.submitted_by)
        .where(Unit.state == "queued", Unit.queue == queue, ~in_own_lane, ~in_input_lane)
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
