"""Query parameters that every result takes."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from crosscut.problems import ProblemError
from crosscut.web.dependencies import VersionQuery
from crosscut_engine.arrays import Flags, Integers
from crosscut_engine.months import PATTERN, format_month, parse_month

PAGE_ROWS = 20_000

MonthText = Annotated[str | None, Field(pattern=PATTERN, description="YYYY-MM")]


def month_span(first: str | None, last: str | None) -> tuple[int, int]:
    return parse_month(first or "0000-01"), parse_month(last or "9999-12")


class WholeQuery(VersionQuery):
    format: Literal["json", "csv", "parquet"] = Field("json", description="CSV and Parquet hold the whole table.")


class TableQuery(WholeQuery):
    month: MonthText = None
    from_: MonthText = Field(None, alias="from")
    to: MonthText = None
    limit: int = Field(PAGE_ROWS, ge=1, description="Rows in a JSON page.")
    offset: int = Field(0, ge=0, lt=2**31, description="Rows before a JSON page.")

    @model_validator(mode="after")
    def _check_months(self) -> Self:
        if self.month and (self.from_ or self.to):
            raise ValueError("give either `month`, or `from` and `to`")
        if self.from_ and self.to and self.from_ > self.to:
            raise ValueError("`from` must not be after `to`")
        return self

    @property
    def names_months(self) -> bool:
        return bool(self.month or self.from_ or self.to)

    @property
    def span(self) -> tuple[int, int]:
        """The first and last month wanted."""
        return month_span(self.month or self.from_, self.month or self.to)

    def require_any(self, months: Integers | Sequence[int], what: str) -> None:
        """Refuse a `month` that is not among `months`. An empty table would pass for an answer.

        `what` starts the message, as in "Version 2 of 'us' has weights".
        """
        known = np.asarray(months, dtype=int)
        if self.month and not self.wants(known).any():
            has = f"from {format_month(known.min())} to {format_month(known.max())}" if len(known) else "for no month"
            raise ProblemError(404, f"{what} {has}, and none for {self.month}. Choose another, or append and refit.")

    @property
    def empty_span(self) -> str:
        """The warning for `from` and `to` when they take in nothing."""
        return f"There are no results from {self.from_ or 'the start'} to {self.to or 'the end'}."

    def wants(self, months: Integers) -> Flags:
        first, last = self.span
        return (first <= months) & (months <= last)
