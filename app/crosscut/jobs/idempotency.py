"""`Idempotency-Key`: a request that is sent again gets the job that it made the first time.

A refit asks for the newest data, so once that has changed, the same request is no longer a repeat.
"""

import hashlib
import json
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Header, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select
from starlette.datastructures import FormData

from crosscut.catalogue.freshness import is_overtaken
from crosscut.jobs.lifecycle import describe_job
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Submitter
from crosscut.problems import ProblemError
from crosscut.store.tables import Job
from crosscut.web.dependencies import ActDep, ServiceDep
from crosscut.web.limits import takes_form
from crosscut_engine.errors import InputError
from crosscut_engine.names import quote

KeyHeader = Header(
    min_length=1, max_length=255, pattern=r"^[ -~]+$", description="Makes the request safe to send again."
)


class RepeatedError(Exception):
    """Is answered with the job."""

    def __init__(self, job: JobReply) -> None:
        self.job = job


async def _submitter(
    request: Request, service: ServiceDep, act: ActDep, idempotency_key: Annotated[str | None, KeyHeader] = None
) -> AsyncIterator[Submitter]:
    if idempotency_key is None:
        yield Submitter(service, act)
        return
    if takes_form(request.scope):
        content: object = await run_in_threadpool(_fields, await request.form())
    else:
        content = _document(await request.body())
    asked = json.dumps([request.url.path, sorted(request.query_params.multi_items()), content], sort_keys=True)
    submitter = Submitter(service, act, idempotency_key, hashlib.sha256(asked.encode()).hexdigest())
    overtaken = await run_in_threadpool(_refuse_repeat, submitter)
    try:
        yield replace(submitter, supersedes=overtaken)
    except (ProblemError, InputError):
        # Two sendings may have raced, and the other one won.
        await run_in_threadpool(_refuse_repeat, submitter)
        raise


def _fields(form: FormData) -> dict[str, str]:
    """A file counts by its content."""
    fields = {}
    for name, value in form.items():
        if isinstance(value, str):
            fields[name] = value
        else:
            fields[name] = hashlib.file_digest(value.file, "sha256").hexdigest()  # type: ignore[call-overload]
            value.file.seek(0)
    return fields


def _document(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return body.hex()


def _refuse_repeat(submitter: Submitter) -> str | None:
    """Returns the id of the key's job, if that is a refit which newer data has overtaken."""
    with submitter.service.store.read() as session:
        job = session.scalar(
            select(Job).filter_by(submitted_by=submitter.act.actor, idempotency_key=submitter.idempotency_key)
        )
        if job and job.fingerprint == submitter.fingerprint:
            if is_overtaken(session, job):
                return job.id
            raise RepeatedError(describe_job(session, job.id))
    if job:
        key = quote(submitter.idempotency_key)
        raise ProblemError(422, f"The Idempotency-Key {key} made job {job.id}, from another request. Use a new key.")
    return None


SubmitterDep = Annotated[Submitter, Depends(_submitter, scope="function")]
