"""Commit a job with the rows that belong to it, and only then wake the workers."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from sqlalchemy import exists, func, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from crosscut.access.audit import Act
from crosscut.jobs.lifecycle import Work, create_job, describe_job, new_job_id
from crosscut.jobs.schemas import ACTIVE, JobKind, JobReply
from crosscut.jobs.uploads import discard_upload, save_upload
from crosscut.limits import Limits
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut.store.failures import STORE_ERRORS
from crosscut.store.resources import Resource, first_deleted
from crosscut.store.sightings import sightings
from crosscut.store.tables import Document, Job, JobInput, Owner, Version
from crosscut_engine.names import quote

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    kind: JobKind
    resource: Resource[Any, Any]
    name: str
    stages: Sequence[Sequence[Work]]
    result: Document = field(default_factory=dict)
    files: Mapping[str, BinaryIO] = field(default_factory=dict)
    noted: Document = field(default_factory=dict)  # in the audit trail
    id: str = field(default_factory=new_job_id)


def check_queue(limits: Limits, session: Session, key: str, job_id: str) -> None:
    others = select(func.count()).where(Job.submitted_by == key, Job.state.in_(ACTIVE), Job.id != job_id)
    limits.check("max_queued_jobs", session.scalars(others).one() + 1, "Wait for one to end, cancel one", 429)


@dataclass(frozen=True)
class Submitter:
    """One request's means to make a job."""

    service: Service
    act: Act
    idempotency_key: str | None = None
    fingerprint: str | None = None
    supersedes: str | None = None  # the job that has the key now, and gives it up to the new one

    def submit(self, order: Order, register: Callable[[Session], Document] = lambda _: {}) -> JobReply:
        """`register` adds the job's other rows, and gives more of its result.

        The job is bound to everything that the request has looked up by name. None of it can be deleted while the job
        is unfinished, so the job's units can find it by name too.
        """
        with self._saving(order), self.service.store.write() as session:
            inputs = dict(sightings())
            if deleted := first_deleted(session, inputs, lock=True):
                raise ProblemError(404, f"{deleted} has just been deleted.")
            if self.supersedes:
                session.execute(update(Job).filter_by(id=self.supersedes).values(idempotency_key=None))
            job = Job(
                id=order.id,
                kind=order.kind,
                subject=order.resource.path(order.name),
                submitted_by=self.act.actor,
                idempotency_key=self.idempotency_key,
                fingerprint=self.fingerprint,
            )
            session.add(job)
            session.flush()
            job.result = register(session) | order.result
            check_queue(self.service.settings, session, self.act.actor, job.id)
            self.act.record(session, job.subject, job=job.id, **order.noted, version=job.result.get("version"))
            queues = create_job(session, job, order.stages)
            inputs.pop(job.subject, None)
            session.add_all(JobInput(job_id=job.id, path=path, created_at=at) for path, at in inputs.items())
            reply = describe_job(session, job.id)
        log.info("job submitted", extra={"job_id": order.id, "subject": reply.subject})
        self.service.broker.wake_all(queues)
        return reply

    def submit_version(
        self,
        order: Order,
        version: Version,
        new: Owner | None = None,
        then: Callable[[Session], None] = lambda _: None,
    ) -> JobReply:
        """For the job that makes the first version of a `new` panel, model or set of factors, or else the next one."""
        resource, name = order.resource, order.name
        path = resource.path(name)
        with self.service.store.read() as session:
            if new and session.scalar(select(exists().where(resource.owners.name == name))):
                raise ProblemError(409, f"{path} already exists. Delete it, or choose a name other than {quote(name)}.")

        def register(session: Session) -> Document:
            # The lock puts versions, and their units, in the order of their numbers.
            owner = new or resource.find(session, name, lock=True)
            session.add(owner)
            session.flush()
            version.number, version.job_id = resource.newest_number(session, owner) + 1, order.id
            setattr(version, resource.owner_id.key, owner.id)
            session.add(version)
            session.flush()
            then(session)
            url = path if new else f"{path}?version={version.number}"
            return {resource.noun: name, "version": version.number, "url": url}

        return self.submit(order, register)

    @contextmanager
    def _saving(self, order: Order) -> Iterator[None]:
        store = self.service.store
        with store.read() as session:
            check_queue(self.service.settings, session, self.act.actor, order.id)
        try:
            save_upload(store, order.id, order.files)
            yield
        except Exception as error:
            with suppress(*STORE_ERRORS), store.write() as session:
                # A commit whose answer was lost may have gone through.
                if not session.get(Job, order.id):
                    discard_upload(session, order.id)
            if isinstance(error, IntegrityError):
                log.info("submission refused after a conflict in the store: %s", error.orig)
                path = order.resource.path(order.name)
                raise ProblemError(
                    409, f"Another request has just changed {path}, or what it needs. Try again."
                ) from None
            raise
