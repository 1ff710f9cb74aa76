from typing import Annotated

import polars as pl
from fastapi import APIRouter, Body, Query, Request, Response
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.analyses.schemas import REQUESTS, AnalysisReply, AnalysisRequest
from crosscut.analyses.store import read_table
from crosscut.analyses.submit import submit_analysis
from crosscut.catalogue.deleting import delete_job
from crosscut.jobs.idempotency import SubmitterDep
from crosscut.jobs.schemas import JobReply
from crosscut.models.served import find_served
from crosscut.problems import ProblemError
from crosscut.store.database import AnyRow
from crosscut.store.resources import MODELS
from crosscut.store.tables import Analysis, Job, Model, ModelVersion
from crosscut.web.dependencies import NO_QUERY, ActDep, NameInPath, ServiceDep, VersionQuery
from crosscut.web.lists import ListQuery, Page, page
from crosscut.web.queries import TableQuery
from crosscut.web.replies import AnyColumns, table_of
from crosscut.web.tables import table_reply
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.names import position_of, quote
from crosscut_engine.specs import PolicySpec, PremiaSpec

router = APIRouter(prefix="/models/{name}/analyses", tags=["analyses"])
VersionQueryDep = Annotated[VersionQuery, Query()]
EXAMPLES = [{"kind": "sorts", "characteristic": "momentum"}, {"kind": "bootstrap", "resamples": 100}]
_ANALYSES = (
    select(Analysis, Job.state, ModelVersion.number)
    .join(Job, Job.id == Analysis.job_id)
    .join(ModelVersion, ModelVersion.id == Analysis.version_id)
)


class AnalysesQuery(ListQuery, VersionQuery):
    pass


class AnalysisQuery(TableQuery):
    table: str | None = Field(None, description="One of the analysis's tables. By default, the first.")


@router.post("", status_code=202)
def create_analysis(
    submitter: SubmitterDep,
    name: NameInPath,
    request: Annotated[AnalysisRequest, Body(examples=EXAMPLES)],
    query: VersionQueryDep,
) -> JobReply:
    """The job's `result` has the URL of the analysis's tables."""
    return submit_analysis(submitter, name, query.version, request)


@router.get("")
def list_analyses(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[AnalysesQuery, Query()]
) -> Page[AnalysisReply]:
    """Those of one version, oldest first."""

    def describe(row: AnyRow) -> AnalysisReply:
        analysis, state, number = row[:3]
        asked, url = REQUESTS.validate_python(analysis.request), f"{MODELS.path(name)}/analyses/{analysis.job_id}"
        return AnalysisReply(
            id=analysis.job_id, version=number, state=state, request=asked, tables=asked.tables, url=url
        )

    with service.store.read() as session:
        version = find_served(session, name, query.version, PremiaSpec, PolicySpec).version
        return page(request, session, query, _ANALYSES.where(Analysis.version_id == version.id), Job.id, describe)


@router.get("/{id}", responses=table_of(AnyColumns))
def read_analysis(
    request: Request, service: ServiceDep, name: NameInPath, id: NameInPath, query: Annotated[AnalysisQuery, Query()]
) -> Response:
    """One of a finished analysis's tables. Its columns depend on the kind, and `meta.tables` names the others."""
    with service.store.read() as session:
        # This binds the request to the model that has the name now, before anything is read from it.
        MODELS.find(session, name)
        analysis, state, number = _find(session, name, id, query.version)
        if state != "succeeded":
            raise ProblemError(409, f"The analysis is not finished. See GET /v1/jobs/{id}?wait=60.")
        tables = REQUESTS.validate_python(analysis.request).tables
        chosen = tables[position_of(query.table or tables[0], tables, "table")]
        served, table = (
            find_served(session, name, number, PremiaSpec, PolicySpec),
            read_table(session, analysis, chosen),
        )
    if query.names_months:
        if "month" not in table.columns:
            raise ProblemError(
                422, f"Table {quote(chosen)} has no months. Give `from` and `to` in the analysis itself."
            )
        query.require_any(list(map(parse_month, table["month"].unique())), f"Table {quote(chosen)} has rows")
        first, last = (pl.lit(format_month(month)) for month in query.span)
        table = table.filter(pl.col("month").is_between(first, last))
    return table_reply(request, query, table, served.meta(analysis=analysis.request, table=chosen, tables=tables))


@router.delete("/{id}", status_code=204, dependencies=[NO_QUERY])
def delete_analysis(service: ServiceDep, act: ActDep, name: NameInPath, id: NameInPath) -> None:
    """With its job."""
    with service.store.read() as session:
        _find(session, name, id, None)
    delete_job(service.store, act, id, with_analysis=True)


def _find(session: Session, name: str, id: str, version: int | None) -> tuple[Analysis, str, int]:
    found = session.execute(_ANALYSES.join(Model).where(Analysis.job_id == id, Model.name == name)).first()
    if found is None or version not in (None, found.number):
        raise ProblemError(404, f"Model {quote(name)} has no analysis {quote(id)}. Use its job's `result`.")
    return found[0], found[1], found[2]
