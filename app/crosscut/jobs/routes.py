import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.concurrency import run_in_threadpool

from crosscut.jobs.lifecycle import cancel_job, describe_job, retry_job
from crosscut.jobs.schemas import ACTIVE, JobReply, WaitQuery
from crosscut.web.dependencies import NO_QUERY, NameInPath, ServiceDep

POLL_SECONDS = 0.05, 0.25

router = APIRouter(prefix="/jobs", tags=["jobs"])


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
def cancel(service: ServiceDep, id: NameInPath) -> JobReply:
    """Stop a job. Its finished units are kept for a retry."""
    with service.store.write() as session:
        cancel_job(session, id)
        return describe_job(session, id)


@router.post("/{id}/retry", status_code=202, dependencies=[NO_QUERY])
def retry(service: ServiceDep, id: NameInPath) -> JobReply:
    """Run the unfinished units of a failed or cancelled job, other than an upload."""
    with service.store.write() as session:
        queues = retry_job(session, id)
        job = describe_job(session, id)
    service.broker.wake_all(queues)
    return job
