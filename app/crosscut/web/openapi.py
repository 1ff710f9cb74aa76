"""The parts of the OpenAPI document that no single route declares."""

from typing import Any

from fastapi import FastAPI

from crosscut.access.roles import is_open, role_for
from crosscut.problems import Problem, ProblemError
from crosscut.web.errors import MEDIA_TYPE

DESCRIPTION = """Upload a panel, fit a model on it, wait for each job, and read the results.
Months are `YYYY-MM`, asset ids are strings, and returns are decimals. An unknown field or parameter is an error."""
# For each status: what it means, and an example of its `detail`.
PROBLEMS = {
    "401": ("No valid key.", "The key is revoked. Ask an admin for another."),
    "403": ("The key's role is too low.", "This needs the role analyst, and the key's is reader. Ask an admin."),
    "404": ("No such name, id or version.", "There is no model named 'polcy'. GET /v1/models lists the names."),
    "409": ("A name is in use, or work is unfinished.", "'policy' is not finished. See GET /v1/jobs/ID?wait=60."),
    "422": ("The request cannot be used.", "There is no characteristic 'mom'. Choose from 'momentum', 'value'."),
    "4XX": ("Another refusal, such as 413 or 429 past a limit.", "This is past the limit of 2,000 columns in a file."),
    "5XX": ("With 503, try again after `Retry-After`. 507 is a full disk.", "The database is not available."),
}
EXAMPLE_STATUS = {"4XX": 413, "5XX": 503}


def complete(app: FastAPI) -> None:
    """FastAPI would describe its own validation errors, which this service never sends."""
    generate = app.openapi

    def completed() -> dict[str, Any]:
        document = generate()
        components = document["components"]
        components["responses"] = {f"Problem{status}": _response(status) for status in PROBLEMS}
        components["schemas"]["Problem"] = Problem.model_json_schema()
        for unused in ("HTTPValidationError", "ValidationError"):
            components["schemas"].pop(unused, None)
        for path, operations in document["paths"].items():
            for method, operation in operations.items():
                for content in operation.get("requestBody", {}).get("content", {}).values():
                    components["schemas"] |= content["schema"].pop("$defs", {})
                statuses = _statuses(method.upper(), path)
                operation["responses"] |= {code: {"$ref": f"#/components/responses/Problem{code}"} for code in statuses}
        return document

    app.openapi = completed  # type: ignore[method-assign]


def _statuses(method: str, path: str) -> list[str]:
    if is_open(path):
        return ["5XX"]
    names_something = "{" in path or method != "GET"
    impossible = ["403"] * (role_for(method, path) == "reader") + ["404", "409"] * (not names_something)
    return [status for status in PROBLEMS if status not in impossible]


def _response(status: str) -> dict[str, Any]:
    meaning, detail = PROBLEMS[status]
    example = ProblemError(EXAMPLE_STATUS.get(status) or int(status), detail).document
    content = {"schema": {"$ref": "#/components/schemas/Problem"}, "example": example}
    return {"description": meaning, "content": {MEDIA_TYPE: content}}
