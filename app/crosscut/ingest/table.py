"""One file, read and checked, with its rows sorted by month and asset."""

from collections.abc import Callable

import numpy as np

from crosscut.ingest.columns import Layout
from crosscut.ingest.doubts import repeated_extremes, respelt_ids
from crosscut.ingest.keys import Dates, parse_months, sort_rows
from crosscut.ingest.rows import Rows, read_rows
from crosscut.ingest.schemas import FileReport, Unit
from crosscut.ingest.source import Source
from crosscut.ingest.units import jumps, sizes
from crosscut.ingest.values import Values
from crosscut_engine.arrays import Flags, Floats
from crosscut_engine.leaks import sampled
from crosscut_engine.names import quote


class Table:
    """Its arrays are in the file's order. `undated` is the month of a file with no dates."""

    def __init__(
        self, source: Source, layout: Layout, unit: Unit | None, tick: Callable[[], None], undated: int
    ) -> None:
        rows = read_rows(source, layout, unit == "percent", tick)
        values = Values(source, layout, rows, unit)
        dated = "date" in layout.singles
        dates = parse_months(source, layout, rows) if dated else Dates(*np.full((2, len(rows.numbers)), undated))
        self.keys, self.local_midnights = sort_rows(source, layout, rows, dates), dates.local_midnights
        self.warnings = [*dates.warnings, *respelt_ids(self.keys)]
        self.singles = {role: source.header[position] for role, position in layout.singles.items()}
        self.returns = self._returns(values) if "return" in layout.singles else None
        self.market, self.delisted = values.market(), values.delisted()
        self.conditions = [condition for _, condition in layout.conditions]
        self.screens = [pair for pair in zip(self.conditions, rows.met, strict=True) if not pair[0].month_before]
        self.wanted = self._wanted(rows)
        self.labels = {source.header[position]: cells for position, cells in rows.labels.items()}
        self.characteristics = {source.header[position]: column for position, column in rows.characteristics.items()}
        self.values = rows.values

        roles = dict.fromkeys(rows.labels, "label") | {position: role for role, position in layout.singles.items()}
        for position in rows.characteristics:
            roles[position] = f"{roles[position]}, characteristic" if position in roles else "characteristic"
        self.report = FileReport(
            layout=layout.vendor.name,
            columns={name: roles.get(position, "ignored") for position, name in enumerate(source.header)},
            rows_read=len(rows.numbers),
            duplicate_rows=self.keys.duplicates,
            coded_returns=int(values.missing("return").sum()),
        )

    def _returns(self, values: Values) -> Floats:
        if values.unit == "none":
            return values.total_returns()
        written, order = values.as_written("return"), self.keys.order
        samples = (order[span][sampled(span.stop - span.start)] for span in self.keys.spans.values())
        for jump in jumps(self.keys.spans, (sizes(written[None, rows]) for rows in samples)):
            values.check_one_unit("return", jump)
        returns = values.total_returns()
        self.warnings += values.warnings + repeated_extremes(self.keys, returns)
        if count := int((values.missing("return") & ~values.coded("return")).sum()):
            self.warnings.append(
                f"In {quote(self.singles['return'])}, {count} returns of -99.99% were read as missing."
            )
        return returns

    def _wanted(self, rows: Rows) -> Flags:
        wanted = rows.wanted
        for condition, met in zip(self.conditions, rows.met, strict=True):
            if condition.month_before:
                wanted = wanted & met[self.keys.previous] & (self.keys.previous >= 0)
        return wanted
