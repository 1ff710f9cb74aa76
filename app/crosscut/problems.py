"""Errors that a user can act on, as RFC 9457 problem documents."""

from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, Field


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str = Field(description="The cause, and the remedy.")
    column: str | None = Field(None, description="The column of an uploaded file that is at fault.")
    row: int | None = Field(None, description="The row at fault, counted from 1 below the header.")


class ProblemError(Exception):
    def __init__(self, status: int, detail: str, column: str | None = None, row: int | None = None) -> None:
        super().__init__(detail)
        self.problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, column=column, row=row)

    @property
    def document(self) -> dict[str, Any]:
        return self.problem.model_dump(exclude_none=True)
