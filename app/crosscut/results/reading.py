"""What the routes that read monthly summaries share."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import compress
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
        seen = self.medians.assets[self.medians.known_at <= self.as_of].any(axis=0)
        self.groups = list(compress(self.medians.groups, np.ravel(seen)))

    def grouped(self, statistic: str) -> Grouped:
        return read_summary(self.store, self.served.version, statistic, self.by, len(self.served.characteristics))

    def series(self, statistic: str, group: str) -> Monthly:
        """All that was known by `as_of`, whichever months the query wants."""
        series = self.grouped(statistic).series(group, self.columns)
        return series.where(series.known_at <= self.as_of)

    def wanted(self, statistic: str, group: str) -> Monthly:
        series = self.series(statistic, group)
        return series.where(self.query.wants(series.months))

    def months(self, fitted_only: bool) -> Integers:
        """The months to give rows for: those that a window was fitted on, or all from the first of them."""
        months = self.medians.months[self.medians.known_at <= self.as_of]
        if len(months) and not fitted_only:
            every = np.array(list(plan_of(self.store, self.served.version.job_id).panel.months))
            months = every[(months[0] <= every) & (every <= self.as_of)]
        return months[self.query.wants(months)]

    def reply(
        self,
        request: Request,
        months: Integers | None,
        compute: Callable[[str], Mapping[str, Any]],
        fixed: bool = True,
        **meta: Any,
    ) -> Response:
        """A row for each group, month and characteristic. `compute` gives a group's other columns, in that order."""
        repeats = 1 if months is None else len(months)

        def load(group: str, rows: int) -> pl.DataFrame:
            keys: dict[str, Any] = {} if months is None else {"month": month_column(months.repeat(len(self.names)))}
            keys["characteristic"] = self.names.gather(np.tile(np.arange(len(self.names)), repeats))
            if self.by:
                keys["group"] = pl.repeat(group, len(keys["characteristic"]), eager=True)
            values = {name: v.ravel() if isinstance(v, np.ndarray) else v for name, v in compute(group).items()}
            return frame(keys | values).head(rows)

        rows = repeats * len(self.names) * bool(self.groups)
        chunks = [Chunk(rows, partial(load, group, rows)) for group in self.groups or [""]]
        if self._by_size:
            meta["size_breakpoints"] = self.medians.breakpoints
        settings = {"units": self.served.sensitivity_units, "by": self.by, "as_of": self.query.as_of}
        return table_reply(request, self.query, chunks, self.served.meta(**settings | meta), fixed)
