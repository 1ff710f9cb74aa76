from collections.abc import Callable, Sequence
from typing import BinaryIO

from sqlalchemy import exists, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from crosscut.jobs.lifecycle import JobKind, Work, create_job, describe_job, new_job_id
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.uploads import discard_upload, save_upload
from crosscut.problems import ProblemError, quote
from crosscut.service import Service
from crosscut.store.tables import Base, Document, Factors, Model, Panel

Owner = Panel | Factors | Model
NOUNS = {Panel: ("panel", "panels"), Factors: ("factors", "factors"), Model: ("model", "models")}


def submit(
    service: Service,
    job_id: str,
    kind: JobKind,
    result: Document,
    stages: Sequence[Sequence[Work]],
    register: Callable[[Session], None],
) -> JobReply:
    """Commit a job with the rows that `register` adds for it, and only then wake the workers."""
    with service.store.write() as session:
        queues = create_job(session, job_id, kind, result, stages)
        register(session)
        job = describe_job(session, job_id)
    service.broker.wake_all(queues)
    return job


def submit_new(
    service: Service,
    kind: JobKind,
    owner: Owner,
    first_version: Callable[[int, str], Base],
    stages: Sequence[Sequence[Work]],
    file: BinaryIO | None = None,
) -> JobReply:
    """Submit the job that makes a new panel, model or set of factors. `first_version` gets its id and the job's."""
    table, name, job_id = type(owner), owner.name, new_job_id()
    noun, folder = NOUNS[table]
    taken = ProblemError(409, f"/v1/{folder}/{name} already exists. Choose a name other than {quote(name)}.")
    with service.store.read() as session:
        if session.scalar(select(exists().where(table.name == name))):
            raise taken
    if file:
        save_upload(service.store, job_id, file)

    def register(session: Session) -> None:
        session.add(owner)
        session.flush()
        session.add(first_version(owner.id, job_id))

    try:
        return submit(
            service, job_id, kind, {noun: name, "version": 1, "url": f"/v1/{folder}/{name}"}, stages, register
        )
    except IntegrityError:
        with service.store.write() as session:
            discard_upload(session, job_id)
        raise taken from None
