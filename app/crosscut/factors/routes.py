from typing import Annotated

from fastapi import APIRouter, Form, Query

from crosscut.factors.schemas import FactorForm, FactorsReply
from crosscut.factors.store import find_factors
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import submit_new
from crosscut.store.tables import Factors, FactorVersion
from crosscut.web.dependencies import NO_QUERY, NO_REPEATED_FIELDS, NameInPath, ServiceDep, VersionQuery
from crosscut_engine.months import format_month

router = APIRouter(prefix="/factors", tags=["factors"])


@router.post("/{name}", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def upload_factors(
    service: ServiceDep, name: NameInPath, form: Annotated[FactorForm, Form(media_type="multipart/form-data")]
) -> JobReply:
    """Upload monthly factor returns, such as one of Kenneth French's files."""
    fields = form.model_dump(exclude_none=True)
    return submit_new(
        service,
        "upload",
        Factors(name=name, fields=fields),
        lambda factors_id, job_id: FactorVersion(factors_id=factors_id, number=1, job_id=job_id),
        [[Work("ingest_factors", "short", fields)]],
        form.file.file,
    )


@router.get("/{name}")
def read_factors(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> FactorsReply:
    with service.store.read() as session:
        version = find_factors(session, name, query.version)
    return FactorsReply(
        name=name,
        version=version.number,
        first_month=format_month(version.first_month),
        last_month=format_month(version.last_month),
        columns=version.columns,
        unit=version.unit,
    )
