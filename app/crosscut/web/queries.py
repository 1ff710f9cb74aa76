"""Query parameters that every result takes."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from crosscut.web.dependencies import VersionQuery
from crosscut_engine.arrays import Flags, Integers
from crosscut_engine.months import PATTERN, parse_month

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

    def wants(self, months: Integers) -> Flags:
        first, last = self.span
        return (first <= months) & (months <= last)
