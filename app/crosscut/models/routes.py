from typing import Annotated

from fastapi import APIRouter, Query

from crosscut.jobs.schemas import JobReply
from crosscut.models.outputs import stored_outputs
from crosscut.models.schemas import ModelReply, ModelRequest, WindowReply
from crosscut.models.served import find_served
from crosscut.models.submit import submit_model
from crosscut.web.dependencies import NO_QUERY, NameInPath, ServiceDep, VersionQuery
from crosscut_engine.specs import PolicySpec, PremiaSpec

router = APIRouter(prefix="/models", tags=["models"])


@router.post("", status_code=202, dependencies=[NO_QUERY])
def create_model(service: ServiceDep, request: ModelRequest) -> JobReply:
    """Fit a model on the panel's newest version."""
    return submit_model(service, request)


@router.get("/{name}")
def read_model(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> ModelReply:
    with service.store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
        windows = [window.details for window in stored_outputs(session, served.version, "window")]
    return ModelReply(name=name, windows=[WindowReply(**window) for window in windows], **served.meta())
