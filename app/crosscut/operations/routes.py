from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from pydantic import BaseModel, Field
from sqlalchemy import select

from crosscut.jobs.workers import ALIVE
from crosscut.operations.metrics import StoreMetrics
from crosscut.store.tables import Worker
from crosscut.web.dependencies import NO_QUERY, ServiceDep
from crosscut.web.lists import ListQuery, Page, page

router = APIRouter(tags=["operations"])


class WorkerReply(BaseModel):
    id: str
    host: str
    pid: int
    queue: str
    device: str = Field(description="`cpu`, or `cuda` and the card's name.")
    started_at: datetime
    seen_at: datetime


@router.get("/workers")
def list_workers(request: Request, service: ServiceDep, query: Annotated[ListQuery, Query()]) -> Page[WorkerReply]:
    """The worker processes that are alive."""
    with service.store.read() as session:
        rows = select(Worker).where(ALIVE)
        return page(
            request,
            session,
            query,
            rows,
            Worker.id,
            lambda row: WorkerReply.model_validate(row[0], from_attributes=True),
        )


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[NO_QUERY])
def read_metrics(service: ServiceDep) -> PlainTextResponse:
    """In Prometheus's text format."""
    metrics = generate_latest() + generate_latest(StoreMetrics(service.store))
    return PlainTextResponse(metrics, media_type="text/plain; version=0.0.4")
