"""Every error leaves as a problem document."""

import logging
from asyncio import CancelledError
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Scope

from crosscut.jobs.idempotency import RepeatedError
from crosscut.names import NAME_PATTERN
from crosscut.problems import ProblemError
from crosscut.store.failures import disk_full, is_unavailable
from crosscut_engine.errors import InputError
from crosscut_engine.months import PATTERN
from crosscut_engine.names import quote

MEDIA_TYPE = "application/problem+json"
MAX_CAUSES = 10
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "30"}, 503: {"Retry-After": "5"}}
PATTERNS = {
    PATTERN: "A month is written YYYY-MM",
    NAME_PATTERN: "A name is a letter or digit, then up to 99 of those, dots, dashes and underscores",
}

log = logging.getLogger(__name__)


def handle_errors(app: FastAPI) -> None:
    """These two replace FastAPI's own. Any other error reaches `Observe`."""

    async def respond(request: Request, error: Exception) -> JSONResponse:
        return response_for(error, request.scope)

    for kind in (RequestValidationError, HTTPException):
        app.add_exception_handler(kind, respond)


def response_for(error: BaseException, scope: Scope) -> JSONResponse:
    if isinstance(error, RepeatedError):
        return JSONResponse(error.job.model_dump(mode="json"), 202, {"Idempotent-Replayed": "true"})
    problem = disk_full(error) or _problem(error, scope)
    status = problem.problem.status
    return JSONResponse(problem.document, status, getattr(error, "headers", None) or HEADERS.get(status), MEDIA_TYPE)


def _problem(error: BaseException, scope: Scope) -> ProblemError:
    match error:
        case ProblemError():
            return error
        case InputError():
            return ProblemError(422, str(error))
        case RequestValidationError():
            return ProblemError(422, " ".join(map(_cause, error.errors()[:MAX_CAUSES])))
        case HTTPException(__cause__=ProblemError() as cause):
            # FastAPI wraps whatever is raised while it reads a body.
            return cause
        case HTTPException(status_code=404 | 405):
            route = f"{scope['method']} {quote(scope['path'])}"
            return ProblemError(error.status_code, f"There is no route {route}. /openapi.json lists the routes.")
        case HTTPException():
            return ProblemError(error.status_code, error.detail)
        case CancelledError():
            return ProblemError(503, "The service is stopping. Send the request again shortly.")
        case ClientDisconnect():
            return ProblemError(400, "The connection closed before the body was whole.")
    if is_unavailable(error):
        log.warning("The database is not available: %s", getattr(error, "orig", error))
        return ProblemError(503, "The database is not available. Try again shortly.")
    log.error("A request failed", exc_info=error)
    return ProblemError(500, "The service failed unexpectedly. Its log has the cause, under this reply's X-Request-ID.")


def _cause(error: Mapping[str, Any]) -> str:
    where, *path = error["loc"]
    # A spec's kind is part of Pydantic's path, but not of the request.
    name = quote(".".join(str(part) for part in path if part not in ("premia", "policy")) or where)
    if error["type"] == "value_error":
        return f"In the {where}, {error['ctx']['error']}."
    noun = "query parameter" if where == "query" else "field"
    if error["type"] == "extra_forbidden":
        return f"Unknown {noun} {name}: check its spelling against /openapi.json, or remove it."
    if error["type"] == "missing":
        return f"The {noun} {name} is required."
    if error["type"] == "json_invalid" or isinstance(error["input"], bytes):
        return "The body must be valid JSON, sent with `Content-Type: application/json`."
    got = "" if isinstance(error["input"], dict | list) else f", but is {quote(error['input'])}"
    return f"{name}: {PATTERNS.get(error.get('ctx', {}).get('pattern'), error['msg'])}{got}."
