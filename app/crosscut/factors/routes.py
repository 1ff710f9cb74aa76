from typing import Annotated

from fastapi import APIRouter, Form, Query, Request

from crosscut.catalogue.deleting import delete_owner
from crosscut.catalogue.listing import list_owners, list_versions
from crosscut.catalogue.schemas import Listed, ListedVersion
from crosscut.factors.schemas import FactorAppendForm, FactorFields, FactorForm, FactorsReply, FactorWork
from crosscut.jobs.idempotency import SubmitterDep
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order
from crosscut.store.resources import FACTORS
from crosscut.store.tables import Factors, FactorVersion
from crosscut.web.dependencies import (
    MULTIPART,
    NO_QUERY,
    NO_REPEATED_FIELDS,
    ActDep,
    NameInPath,
    ServiceDep,
    VersionQuery,
)
from crosscut.web.lists import ListQuery, NumberedQuery, Page
from crosscut_engine.months import format_month

router = APIRouter(prefix="/factors", tags=["factors"])


@router.get("")
def list_factors(request: Request, service: ServiceDep, query: Annotated[ListQuery, Query()]) -> Page[Listed]:
    return list_owners(request, service.store, FACTORS, query)


@router.post("/{name}", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def upload_factors(
    submitter: SubmitterDep, name: NameInPath, form: Annotated[FactorForm, Form(media_type=MULTIPART)]
) -> JobReply:
    """Upload monthly factor returns, such as one of Kenneth French's files."""
    new = Factors(name=name, fields=form.model_dump(include=set(FactorFields.model_fields)))
    return submitter.submit_version(_order(name, form, None), FactorVersion(), new)


@router.post("/{name}/months", status_code=202, dependencies=[NO_QUERY, NO_REPEATED_FIELDS])
def append_factor_months(
    submitter: SubmitterDep, name: NameInPath, form: Annotated[FactorAppendForm, Form(media_type=MULTIPART)]
) -> JobReply:
    """Add months, in a new version. The file may repeat stored months, but only `restate` lets it change them."""
    with submitter.service.store.read() as session:
        FACTORS.version(session, name)
    return submitter.submit_version(_order(name, form, name), FactorVersion())


@router.get("/{name}")
def read_factors(service: ServiceDep, name: NameInPath, query: Annotated[VersionQuery, Query()]) -> FactorsReply:
    with service.store.read() as session:
        version = FACTORS.version(session, name, query.version)
    return FactorsReply(
        name=name,
        version=version.number,
        first_month=format_month(version.first_month),
        last_month=format_month(version.last_month),
        columns=version.columns,
        unit=version.unit,
    )


@router.get("/{name}/versions")
def list_factor_versions(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[NumberedQuery, Query()]
) -> Page[ListedVersion]:
    return list_versions(request, service.store, FACTORS, name, query)


@router.delete("/{name}", status_code=204, dependencies=[NO_QUERY])
def delete_factors(service: ServiceDep, act: ActDep, name: NameInPath) -> None:
    """With all their versions and jobs. It is refused while a panel or a job uses them."""
    delete_owner(service.store, act, FACTORS, name)


def _order(name: str, form: FactorForm, append_to: str | None) -> Order:
    payload = FactorWork(**form.model_dump(), append_to=append_to).model_dump()
    stages = [[Work("ingest_factors", "short", payload, lane=FACTORS.path(name))]]
    return Order("upload", FACTORS, name, stages, files={"file": form.file.file})
