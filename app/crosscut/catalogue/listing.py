"""The queries behind the lists of names and of versions."""

from typing import Any

from fastapi import Request
from sqlalchemy import func, select

from crosscut.catalogue.schemas import Listed, ListedVersion
from crosscut.store.database import AnyRow, AnySelect, Store
from crosscut.store.resources import Resource
from crosscut.store.tables import Document, Job
from crosscut.web.lists import ListQuery, NumberedQuery, Page, page


def owners(resource: Resource[Any, Any]) -> AnySelect:
    finished = resource.versions.published_at.is_not(None)
    newest = select(func.max(resource.versions.number)).where(resource.owner_id == resource.owners.id, finished)
    return select(resource.owners, newest.scalar_subquery())


def owner_fields(resource: Resource[Any, Any], row: AnyRow) -> Document:
    owner, newest = row[:2]
    return {"name": owner.name, "url": resource.path(owner.name), "version": newest, "created_at": owner.created_at}


def versions(resource: Resource[Any, Any], owner_id: int) -> AnySelect:
    query = select(resource.versions, Job.state).outerjoin(Job, Job.id == resource.versions.job_id)
    return query.where(resource.owner_id == owner_id)


def version_fields(row: AnyRow) -> Document:
    version, state = row[:2]
    # Only a job that succeeded leaves its version behind when it is deleted.
    known = {"version": version.number, "job": version.job_id, "published_at": version.published_at}
    return known | {"state": state or "succeeded"}


def list_owners(request: Request, store: Store, resource: Resource[Any, Any], query: ListQuery) -> Page[Listed]:
    with store.read() as session:
        rows, key = owners(resource), resource.owners.name
        return page(request, session, query, rows, key, lambda row: Listed(**owner_fields(resource, row)))


def list_versions(
    request: Request, store: Store, resource: Resource[Any, Any], name: str, query: NumberedQuery
) -> Page[ListedVersion]:
    with store.read() as session:
        rows, key = versions(resource, resource.find(session, name).id), resource.versions.number
        return page(request, session, query, rows, key, lambda row: ListedVersion(**version_fields(row)))
