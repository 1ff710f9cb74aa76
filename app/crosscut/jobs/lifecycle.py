"""Creating, ending and retrying jobs.

A unit is `waiting` until the stages before its own are done, then `queued`, `running` and `done`. Whatever changes a
job and its units together locks the job's row first, so these transactions cannot deadlock.
"""

import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Select, exists, func, insert, select, update
from sqlalchemy.orm import Session

from crosscut.jobs.broker import Queue
from crosscut.jobs.schemas import ACTIVE, JobReply, JobState
from crosscut.jobs.uploads import discard_upload
from crosscut.jobs.workers import ALIVE
from crosscut.problems import ProblemError
from crosscut.store.clock import Now
from crosscut.store.database import AnyRow
from crosscut.store.resources import RESOURCES, first_deleted
from crosscut.store.tables import Document, Job, JobInput, Unit, Worker
from crosscut_engine.names import quote


class Work(NamedTuple):
    task: str
    queue: Queue
    payload: Document
    lane: str | None = None


def new_job_id() -> str:
    """Ids sort by age."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


def create_job(session: Session, job: Job, stages: Sequence[Sequence[Work]]) -> set[Queue]:
    """Its `result` is shown once it has succeeded. Returns the queues to wake after the commit."""
    session.add(job)
    session.flush()
    units = [
        {"job_id": job.id, "stage": number, "state": "waiting", **work._asdict()}
        for number, stage in enumerate(stages)
        for work in stage
    ]
    session.execute(insert(Unit), units)
    return advance(session, job)


def active_jobs(session: Session, *subjects: str) -> list[str]:
    return list(session.scalars(select(Job.id).where(Job.subject.in_(subjects), Job.state.in_(ACTIVE))))


def active_readers(session: Session, path: str) -> list[str]:
    """The unfinished jobs of other subjects that read this one."""
    return list(session.scalars(select(Job.id).join(JobInput).where(JobInput.path == path, Job.state.in_(ACTIVE))))


def require_idle(session: Session, *subjects: str) -> None:
    """A refit that overtook an append would succeed, and serve last month's numbers."""
    for job_id in active_jobs(session, *subjects):
        raise ProblemError(409, f"The data is being changed. Wait with GET /v1/jobs/{job_id}?wait=60, then try again.")


def find_job(session: Session, job_id: str, lock: bool = False) -> Job:
    job = session.get(Job, job_id, with_for_update={"key_share": True} if lock else None)
    if job is None:
        raise _no_job(job_id)
    return job


def with_progress() -> Select[Job, int, int, bool]:
    units = select(func.count()).where(Unit.job_id == Job.id)
    attended = select(Worker.queue).where(ALIVE)
    stranded = exists().where(Unit.job_id == Job.id, Unit.state == "queued", Unit.queue.not_in(attended))
    return select(Job, units.where(Unit.state == "done").scalar_subquery(), units.scalar_subquery(), stranded)


def job_reply(row: AnyRow) -> JobReply:
    job, done, total, stranded = row[:4]
    return JobReply(
        **{name: getattr(job, name) for name in JobReply.model_fields.keys() - {"progress", "result", "notice"}},
        progress={"done": done, "total": total},
        result=job.result if job.state == "succeeded" else None,
        notice="No worker is alive to take this job. It waits until `crosscut worker` runs." if stranded else None,
    )


def describe_job(session: Session, job_id: str) -> JobReply:
    # One statement, so that the state and the progress are of the same moment.
    if row := session.execute(with_progress().where(Job.id == job_id)).first():
        return job_reply(row)
    raise _no_job(job_id)


def _no_job(job_id: str) -> ProblemError:
    return ProblemError(404, f"There is no job {quote(job_id)}. Use the id that its submission returned.")


def advance(session: Session, job: Job) -> set[Queue]:
    """Open the job's earliest unfinished stage, or end the job if there is none. Returns the queues to wake."""
    stage = session.scalar(select(func.min(Unit.stage)).where(Unit.job_id == job.id, Unit.state != "done"))
    if stage is None:
        end_job(session, job, "succeeded")
        return set()
    opened = update(Unit).where(Unit.job_id == job.id, Unit.stage == stage, Unit.state == "waiting")
    return set(session.scalars(opened.values(state="queued").returning(Unit.queue)))


def end_job(session: Session, job: Job, state: JobState, error: ProblemError | None = None) -> None:
    """Finished units keep their results for a retry. Running ones lose their lease."""
    job.state, job.error, job.ended_at = state, error.document if error else None, Now()
    unfinished = update(Unit).where(Unit.job_id == job.id, Unit.state != "done")
    session.execute(unfinished.values(state="waiting", lease_ends_at=None, lost_leases=0))
    if job.kind == "upload":
        discard_upload(session, job.id)
        for resource in RESOURCES:
            resource.discard_unpublished(session, job.id)


def cancel_job(session: Session, job_id: str) -> None:
    job = find_job(session, job_id, lock=True)
    if job.state in ACTIVE:
        end_job(session, job, "cancelled")
    elif job.state != "cancelled":
        raise ProblemError(409, f"The job has already {job.state}. Only a queued or running job can be cancelled.")


def retry_job(session: Session, job_id: str) -> set[Queue]:
    # As in a deletion, what the job reads is locked before the job is.
    inputs = session.scalars(select(JobInput).filter_by(job_id=job_id))
    deleted = first_deleted(session, {each.path: each.created_at for each in inputs}, lock=True)
    job = find_job(session, job_id, lock=True)
    if job.state not in ("failed", "cancelled"):
        raise ProblemError(409, f"The job's state is {job.state}. Only a failed or cancelled job can be retried.")
    if job.kind == "upload":
        raise ProblemError(409, "An upload that does not succeed stores nothing, not even its file. Upload it again.")
    if deleted:
        raise ProblemError(409, f"The job reads {deleted}, which has been deleted since. Send its request again.")
    job.state, job.error, job.ended_at = "queued", None, None
    return advance(session, job)
