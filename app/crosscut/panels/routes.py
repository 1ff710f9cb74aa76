from typing import Annotated

from fastapi import APIRouter, Form, Query

from crosscut.jobs.schemas import JobReply
from crosscut.panels.schemas import BetasRequest, PanelReply, UploadForm
from crosscut.panels.store import find_panel
from crosscut.panels.submit import submit_betas, submit_upload
from crosscut.web.dependencies import NO_QUERY, NO_REPEATED_FIELDS, NameInPath, ServiceDep, VersionQuery
from crosscut_engine.months import format_month

router = APIRouter(prefix="/panels", tags=["panels"])


@router.post("/{name}", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def upload_panel(
    service: ServiceDep, name: NameInPath, form: Annotated[UploadForm, Form(media_type="multipart/form-data")]
) -> JobReply:
    """Upload a panel: one row for each asset and month. A fault in the file is reported as the job's `error`."""
    return submit_upload(service, name, form, form.file.file)


@router.post("/{name}/betas", status_code=202, dependencies=[NO_QUERY])
def estimate_betas(service: ServiceDep, name: NameInPath, request: BetasRequest) -> JobReply:
    """The first pass of a two-pass regression: a new panel whose characteristics are betas on uploaded factors."""
    return submit_betas(service, name, request)


@router.get("/{name}")
def read_panel(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> PanelReply:
    with service.store.read() as session:
        panel = find_panel(session, name, query.version)
    return PanelReply(
        name=name,
        version=panel.version.number,
        rows=sum(month.assets for month in panel.months.values()),
        assets=panel.version.assets,
        first_month=format_month(min(panel.months)),
        last_month=format_month(max(panel.months)),
        characteristics=panel.version.characteristics,
        labels=panel.version.labels,
        report=panel.version.report,
        betas=panel.version.betas,
    )
