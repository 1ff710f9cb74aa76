import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from crosscut.catalogue import deleting
from crosscut.jobs import lifecycle
from crosscut.jobs.lifecycle import describe_job, job_reply, with_progress
from crosscut.jobs.schemas import ACTIVE, JobReply, JobState, WaitQuery
from crosscut.jobs.submit import check_queue
from crosscut.store.tables import Job
from crosscut.web.dependencies import NO_QUERY, ActDep, NameInPath, ServiceDep
from crosscut.web.lists import Filter, ListQuery, Page, page

POLL_SECONDS = 0.02, 0.25

router = APIRouter(prefix="/jobs", tags=["jobs"])


class JobsQuery(ListQuery):
    state: JobState | None = None
    subject: Filter = Field(None, description="Such as `/v1/models/NAME`.")


@router.get("")
def list_jobs(request: Request, service: ServiceDep, query: Annotated[JobsQuery, Query()]) -> Page[JobReply]:
    """Newest first."""
    rows = with_progress().filter_by(**query.model_dump(include={"state", "subject"}, exclude_none=True))
    with service.store.read() as session:
        return page(request, session, query, rows, Job.id, job_reply, newest_first=True)


@router.get("/{id}")
async def read_job(service: ServiceDep, id: NameInPath, query: Annotated[WaitQuery, Query()]) -> JobReply:
    def read() -> JobReply:
        with service.store.read() as session:
            return describe_job(session, id)

    start = time.monotonic()
    while (job := await run_in_threadpool(read)).state in ACTIVE and (waited := time.monotonic() - start) < query.wait:
        shortest, longest = POLL_SECONDS
        await asyncio.sleep(min(max(waited / 50, shortest), longest, query.wait - waited))
    return job


@router.post("/{id}/cancel", dependencies=[NO_QUERY])
def cancel_job(service: ServiceDep, act: ActDep, id: NameInPath) -> JobReply:
    """Stop a job. Its finished units are kept for a retry."""
    with service.store.write() as session:
        lifecycle.cancel_job(session, id)
        job = describe_job(session, id)
        act.record(session, job.subject, job=id)
    return job


@router.post("/{id}/retry", status_code=202, dependencies=[NO_QUERY])
def retry_job(service: ServiceDep, act: ActDep, id: NameInPath) -> JobReply:
    """Run the unfinished units of a failed or cancelled job, other than an upload."""
    with service.store.write() as session:
        queues = lifecycle.retry_job(session, id)
        job = describe_job(session, id)
        check_queue(service.settings, session, job.submitted_by, id)
        act.record(session, job.subject, job=id)
    service.broker.wake_all(queues)
    return job


@router.delete("/{id}", status_code=204, dependencies=[NO_QUERY])
def delete_job(service: ServiceDep, act: ActDep, id: NameInPath) -> None:
    """Forget a job that has ended. What it made stays, and a version that it left unfinished goes."""
    deleting.delete_job(service.store, act, id)
