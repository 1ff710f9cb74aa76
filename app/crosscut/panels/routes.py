from typing import Annotated

import numpy as np
from fastapi import APIRouter, Form, Query, Request, Response

from crosscut.catalogue.deleting import delete_owner
from crosscut.catalogue.listing import list_owners, list_versions
from crosscut.catalogue.schemas import Listed, ListedVersion
from crosscut.jobs.idempotency import SubmitterDep
from crosscut.jobs.schemas import JobReply
from crosscut.panels.betas import submit_betas, submit_betas_refit
from crosscut.panels.schemas import AppendForm, BetasRequest, CoverageRow, PanelReply, UploadForm
from crosscut.panels.store import find_panel
from crosscut.panels.submit import submit_append, submit_upload
from crosscut.store.blocks import read_arrays
from crosscut.store.resources import PANELS
from crosscut.web.dependencies import (
    MULTIPART,
    NO_BODY,
    NO_QUERY,
    NO_REPEATED_FIELDS,
    ActDep,
    NameInPath,
    ServiceDep,
    VersionQuery,
)
from crosscut.web.lists import ListQuery, NumberedQuery, Page
from crosscut.web.queries import TableQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import frame, month_column, table_reply
from crosscut_engine.months import format_month
from crosscut_engine.names import quote

router = APIRouter(prefix="/panels", tags=["panels"])


@router.get("")
def list_panels(request: Request, service: ServiceDep, query: Annotated[ListQuery, Query()]) -> Page[Listed]:
    return list_owners(request, service.store, PANELS, query)


@router.post("/{name}", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def upload_panel(
    submitter: SubmitterDep, name: NameInPath, form: Annotated[UploadForm, Form(media_type=MULTIPART)]
) -> JobReply:
    """Upload a panel: one row for each asset and month. A fault in the file is reported as the job's `error`."""
    return submit_upload(submitter, name, form)


@router.post("/{name}/months", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def append_months(
    submitter: SubmitterDep, name: NameInPath, form: Annotated[AppendForm, Form(media_type=MULTIPART)]
) -> JobReply:
    """Add months, close open ones with a file of returns alone, or restate stored ones. It makes a new version."""
    return submit_append(submitter, name, form)


@router.post("/{name}/betas", status_code=202, dependencies=[NO_QUERY])
def estimate_betas(submitter: SubmitterDep, name: NameInPath, request: BetasRequest) -> JobReply:
    """The first pass of a two-pass regression: a new panel whose characteristics are betas on uploaded factors."""
    return submit_betas(submitter, name, request)


@router.post("/{name}/refits", status_code=202, dependencies=[NO_QUERY, NO_BODY])
def refit_betas(submitter: SubmitterDep, name: NameInPath) -> JobReply:
    """A new version of a panel of betas, from the newest versions of its panel and its factors."""
    return submit_betas_refit(submitter, name)


@router.get("/{name}")
def read_panel(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> PanelReply:
    with service.store.read() as session:
        panel = find_panel(session, name, query.version)
        report = panel.version.report
    return PanelReply(
        name=name,
        version=panel.version.number,
        rows=sum(month.assets for month in panel.months.values()),
        assets=panel.version.assets,
        first_month=format_month(min(panel.months)),
        last_month=format_month(max(panel.months)),
        open_months=[format_month(month) for month, stored in panel.months.items() if not stored.with_return],
        characteristics=panel.version.characteristics,
        labels=panel.version.labels,
        report=report,
        betas=panel.version.betas,
    )


@router.get("/{name}/coverage", responses=table_of(CoverageRow))
def read_coverage(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[TableQuery, Query()]
) -> Response:
    """For each month and characteristic, the number of `assets`, and how many have a value (`present`)."""
    with service.store.read() as session:
        panel = find_panel(session, name, query.version)
        query.require_any(list(panel.months), f"Version {panel.version.number} of {quote(name)} has rows")
        months = [stored for month, stored in panel.months.items() if query.wants(np.array(month))]
        present = read_arrays(session, [stored.present for stored in months])
    names, number = panel.version.characteristics, panel.version.number
    table = frame(
        {
            "month": month_column(np.array([stored.month for stored in months], dtype=int).repeat(len(names))),
            "characteristic": np.array(names * len(months), dtype=str),
            "assets": np.array([stored.assets for stored in months], dtype=int).repeat(len(names)),
            "present": np.array(present, dtype=int).ravel(),
        }
    )
    return table_reply(request, query, table, {"panel": name, "version": number, "panel_version": number})


@router.get("/{name}/versions")
def list_panel_versions(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[NumberedQuery, Query()]
) -> Page[ListedVersion]:
    return list_versions(request, service.store, PANELS, name, query)


@router.delete("/{name}", status_code=204, dependencies=[NO_QUERY])
def delete_panel(service: ServiceDep, act: ActDep, name: NameInPath) -> None:
    """With all its versions and jobs. It is refused while a model, a panel of betas or a job uses it."""
    delete_owner(service.store, act, PANELS, name)
