from typing import Annotated

from fastapi import APIRouter, Query, Request
from sqlalchemy import select

from crosscut.access import keys
from crosscut.access.schemas import AuditReply, ExpiryRequest, KeyReply, KeyRequest, NewKey
from crosscut.store.database import AnyRow
from crosscut.store.tables import AuditEntry, Key
from crosscut.web.dependencies import NO_QUERY, ActDep, NameInPath, ServiceDep
from crosscut.web.lists import Filter, ListQuery, NumberedQuery, Page, page

router = APIRouter(tags=["access"])


class AuditQuery(NumberedQuery):
    actor: Filter = None
    action: Filter = None
    subject: Filter = None


@router.post("/keys", status_code=201, dependencies=[NO_QUERY])
def create_key(service: ServiceDep, act: ActDep, request: KeyRequest) -> NewKey:
    return keys.create_key(service.store, act, request)


@router.get("/keys")
def list_keys(request: Request, service: ServiceDep, query: Annotated[ListQuery, Query()]) -> Page[KeyReply]:
    with service.store.read() as session:
        return page(request, session, query, keys.KEYS, Key.name, keys.key_reply)


@router.patch("/keys/{name}", dependencies=[NO_QUERY])
def expire_key(service: ServiceDep, act: ActDep, name: NameInPath, request: ExpiryRequest) -> KeyReply:
    """Set when the key stops working."""
    return keys.expire_key(service.store, act, name, request)


@router.delete("/keys/{name}", status_code=204, dependencies=[NO_QUERY])
def revoke_key(service: ServiceDep, act: ActDep, name: NameInPath) -> None:
    """At once, in every API process, and for good. The jobs that it has submitted go on."""
    keys.revoke_key(service.store, act, name)


@router.get("/audit")
def read_audit(request: Request, service: ServiceDep, query: Annotated[AuditQuery, Query()]) -> Page[AuditReply]:
    """Every change that was asked for, newest first."""

    def describe(row: AnyRow) -> AuditReply:
        return AuditReply.model_validate(row[0], from_attributes=True)

    rows = select(AuditEntry).filter_by(**query.model_dump(include={"actor", "action", "subject"}, exclude_none=True))
    with service.store.read() as session:
        return page(request, session, query, rows, AuditEntry.id, describe, newest_first=True)
