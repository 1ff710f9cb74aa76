"""A page of panels, factors, models, versions or jobs."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Request
from pydantic import BaseModel, Field
from sqlalchemy.orm import InstrumentedAttribute, Session

from crosscut.names import NAME_PATTERN
from crosscut.store.database import AnyRow, AnySelect
from crosscut_engine.specs import Strict

Filter = Annotated[str | None, Field(pattern=r"^[ -~]*$")]
Item = TypeVar("Item", bound=BaseModel)


class PageQuery(Strict):
    limit: int = Field(100, ge=1)


class ListQuery(PageQuery):
    after: str | None = Field(None, pattern=NAME_PATTERN, description="The last name or id of the page before.")


class NumberedQuery(PageQuery):
    after: int | None = Field(None, ge=1, lt=2**31, description="The last number of the page before.")


class Page(BaseModel, Generic[Item]):
    data: list[Item]
    meta: dict[str, Any]
    next: str | None


def page(
    request: Request,
    session: Session,
    query: ListQuery | NumberedQuery,
    rows: AnySelect,
    key: InstrumentedAttribute[Any],
    describe: Callable[[AnyRow], Item],
    newest_first: bool = False,
) -> Page[Item]:
    """A page starts after a key, not at a count, so adding and deleting things never skips or repeats another."""
    if query.after is not None:
        rows = rows.where(key < query.after if newest_first else key > query.after)
    found = session.execute(rows.add_columns(key).order_by(key.desc() if newest_first else key).limit(query.limit + 1))
    shown = found.fetchmany(query.limit)
    following = str(request.url.include_query_params(after=shown[-1][-1])) if found.first() else None
    return Page(data=list(map(describe, shown)), meta={"limit": query.limit}, next=following)
