"""What the routes that read monthly summaries share."""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import polars as pl
from fastapi import Request, Response
from pydantic import Field

from crosscut.models.checks import require_size_classes
from crosscut.models.month import find_grouping, is_size_class
from crosscut.models.plan import plan_of
from crosscut.models.served import find_served
from crosscut.models.summaries import Grouped, read_summary
from crosscut.store.database import Store
from crosscut.web.queries import MonthText, TableQuery
from crosscut.web.tables import Chunk, frame, month_column, table_reply
from crosscut_engine.arrays import Integers
from crosscut_engine.months import parse_month
from crosscut_engine.names import positions_of
from crosscut_engine.premia.statistics import Monthly
from crosscut_engine.specs import PremiaSpec


class GroupedQuery(TableQuery):
    characteristic: list[str] = Field([], description="Repeat it for several. By default, all.")
    by: str | None = Field(None, description="`size`, or one of the panel's labels. It adds a `group` column.")
    as_of: MonthText = Field(None, description="Use only what was known at the end of this month.")


class AggregateQuery(GroupedQuery):
    aggregate: Literal["median", "mean"] = Field("median", description="Of a month's sensitivities.")


class Reading:
    """A premia model, and the characteristics, groups and months that a query asks for."""

    def __init__(self, store: Store, name: str, query: GroupedQuery) -> None:
        with store.read() as session:
            self.served = find_served(session, name, query.version, PremiaSpec)
        self.store, self.query = store, query
        self.columns = positions_of(query.characteristic, self.served.characteristics)
        self.names = pl.Series(self.served.characteristics).gather(self.columns)
        self.by = find_grouping(query.by, self.served.panel_version.labels) if query.by else None
        self._by_size = is_size_class(self.by, self.served.panel_version.labels)
        if self._by_size:
            require_size_classes(plan_of(store, self.served.version.job_id))
        self.as_of = parse_month(query.as_of or "9999-12")
        self.medians = self.grouped("median")
        known_at = self.medians.known_at
        self.groups = [group for group, cells in self.medians.cells.items() if known_at[cells[0]] <= self.as_of]

    def require_months(self, months: Integers) -> None:
        """Refuse a query that names none of the `months` that the route can answer for."""
        self.query.require_any(months, f"{self.served.title} has premia")

    def grouped(self, statistic: str) -> Grouped:
        return read_summary(self.store, self.served, statistic, self.by)

    def known(self, series: Monthly) -> Monthly:
        """All that was known by `as_of`, whichever months the query wants."""
        return series.where(series.known_at <= self.as_of)

    def wanted(self, series: Monthly) -> Monthly:
        return series.where((series.known_at <= self.as_of) & self.query.wants(series.months))

    def series(self, statistic: str, group: str) -> Monthly:
        """A group's statistic as it was known by `as_of`, for the characteristics that the query names."""
        return self.known(self.grouped(statistic).series(group)).columns(self.columns)

    def fitted_months(self, group: str) -> Integers:
        """The wanted months in which the group has raw premia."""
        months = self._summarised(group)
        return months[self.query.wants(months)]

    def months(self, group: str) -> Integers:
        """The same, with the panel's months that have none yet, or never will, and so carry the month before."""
        months = self._summarised(group)
        if len(months):
            bare, before = self._bare_months
            months = np.union1d(months, bare[np.isin(before, months)]) if len(bare) else months
        return months[self.query.wants(months)]

    @cached_property
    def answerable_months(self) -> Integers:
        """The panel's months, from the first that has raw premia."""
        months = np.array(list(plan_of(self.store, self.served.version.job_id).panel.months))
        return months[months >= self.medians.months.min(initial=months[-1] + 1)]

    def _summarised(self, group: str) -> Integers:
        cells = self.medians.cells_of(group)
        return self.medians.months[cells[self.medians.known_at[cells] <= self.as_of]]

    @cached_property
    def _bare_months(self) -> tuple[Integers, Integers]:
        """Those in which no group had raw premia by `as_of`, and for each, the last month before it that had."""
        summarised = np.unique(self.medians.months[self.medians.known_at <= self.as_of])
        bare = np.setdiff1d(self.answerable_months[self.answerable_months <= self.as_of], summarised)
        return bare, summarised[summarised.searchsorted(bare) - 1]

    def reply(
        self,
        request: Request,
        months_of: Callable[[str], Integers] | None,
        compute: Callable[[str], Mapping[str, Any]],
        fixed: bool = True,
        **meta: Any,
    ) -> Response:
        """A row for each group, each of its months and each characteristic. `compute` gives a group's other columns."""

        def load(group: str, months: Integers | None, rows: int) -> pl.DataFrame:
            keys: dict[str, Any] = {} if months is None else {"month": month_column(months.repeat(len(self.names)))}
            repeats = 1 if months is None else len(months)
            keys["characteristic"] = self.names.gather(np.tile(np.arange(len(self.names)), repeats))
            if self.by:
                keys["group"] = pl.repeat(group, len(keys["characteristic"]), eager=True)
            values = {name: v.ravel() if isinstance(v, np.ndarray) else v for name, v in compute(group).items()}
            return frame(keys | values).head(rows)

        def chunk(group: str) -> Chunk:
            months = months_of(group) if months_of else None
            rows = (1 if months is None else len(months)) * len(self.names) * bool(self.groups)
            return Chunk(rows, partial(load, group, months, rows))

        chunks = [chunk(group) for group in self.groups or [""]]
        chunks = [each for each in chunks if each.rows] or chunks[:1]
        if self._by_size:
            meta["size_breakpoints"] = self.medians.breakpoints
        settings = {"units": self.served.sensitivity_units, "by": self.by, "as_of": self.query.as_of}
        return table_reply(request, self.query, chunks, self.served.meta(**settings | meta), fixed)
