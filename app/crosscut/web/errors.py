"""Every error leaves as a problem document."""

import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from crosscut.jobs.idempotency import RepeatedError
from crosscut.problems import Problem, ProblemError, quote

MEDIA_TYPE = "application/problem+json"
MAX_CAUSES = 10
RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"description": "A problem document.", "content": {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}}
    for status in ("4XX", "5XX")
}

log = logging.getLogger(__name__)


def problem_response(error: ProblemError, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse(error.document, error.problem.status, headers, MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    for kind in (RepeatedError, ProblemError, RequestValidationError, HTTPException, OperationalError, Exception):
        app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> JSONResponse:
    match error:
        case RepeatedError():
            return JSONResponse(error.job.model_dump(mode="json"), 202, {"Idempotent-Replayed": "true"})
        case ProblemError():
            return problem_response(error)
        case RequestValidationError():
            return problem_response(ProblemError(422, " ".join(map(_cause, error.errors()[:MAX_CAUSES]))))
        case HTTPException(status_code=404 | 405):
            detail = f"There is no route {request.method} {quote(request.url.path)}. /openapi.json lists the routes."
            return problem_response(ProblemError(error.status_code, detail), error.headers)
        case HTTPException():
            return problem_response(ProblemError(error.status_code, error.detail), error.headers)
        case OperationalError():
            log.warning("The database is not available: %s", error.orig)
            unavailable = ProblemError(503, "The database is not available. Try again shortly.")
            return problem_response(unavailable, {"Retry-After": "5"})
    return problem_response(ProblemError(500, "The service failed unexpectedly. Its log has the cause."))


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
    return f"{name}: {error['msg']}{got}."
