"""Parameters and checks that many routes share."""

from collections import Counter
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Path, Request
from pydantic import Field, TypeAdapter
from python_multipart.multipart import parse_options_header
from starlette.datastructures import Headers, ImmutableMultiDict

from crosscut.access.audit import Act
from crosscut.names import NAME_PATTERN
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut_engine.names import quote
from crosscut_engine.specs import Strict

MULTIPART = "multipart/form-data"
# Starlette's defaults let one form hold two gigabytes in memory: a megabyte for each of 1,000 fields and files.
FORM_LIMITS: Any = {"max_files": 8, "max_fields": 64}
# Query parameters that take several values.
REPEATABLE = {"characteristic", "compare", "factors", "factor"}
WHOLE_NUMBER = TypeAdapter(int)


class VersionQuery(Strict):
    version: int | None = Field(None, ge=1, lt=2**31, description="By default, the pinned or else the newest one.")


def is_multipart(headers: Headers) -> bool:
    media_type, _ = parse_options_header(headers.get("content-type"))
    return media_type == MULTIPART.encode()


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _no_query(request: Request) -> None:
    for name in request.query_params:
        raise ProblemError(422, f"Unknown query parameter {quote(name)}: this route takes none.")


async def _no_body(request: Request) -> None:
    if (await request.body()).strip() not in (b"", b"{}", b"null"):
        raise ProblemError(422, "This route takes no body. To change a spec or a setting, make a new model or panel.")


async def _act(request: Request) -> Act:
    return Act(request.state.key, request.scope["route"].name, request.state.request_id)


async def _check_query(request: Request) -> None:
    _refuse_repeats(request.query_params)
    with suppress(ValueError):
        rows = WHOLE_NUMBER.validate_python(limit) if (limit := request.query_params.get("limit")) else 0
        request.app.state.service.settings.check("max_page_rows", rows, "Follow `next`, use `format`", 422)


async def _no_repeated_fields(request: Request) -> None:
    if is_multipart(request.headers):
        _refuse_repeats(await request.form(**FORM_LIMITS), " Separate several columns with commas.", repeatable=set())


def _refuse_repeats(values: ImmutableMultiDict[str, Any], remedy: str = "", repeatable: set[str] = REPEATABLE) -> None:
    """FastAPI would keep the last value and say nothing."""
    for name, count in Counter(name for name, _ in values.multi_items()).items():
        if count > 1 and name not in repeatable:
            raise ProblemError(422, f"{quote(name)} is given {count} times. Give it once.{remedy}")


ServiceDep = Annotated[Service, Depends(_service)]
ActDep = Annotated[Act, Depends(_act)]
NameInPath = Annotated[str, Path(pattern=NAME_PATTERN)]
NO_BODY = Depends(_no_body)
NO_QUERY = Depends(_no_query)
CHECK_QUERY = Depends(_check_query)
NO_REPEATED_FIELDS = Depends(_no_repeated_fields)
