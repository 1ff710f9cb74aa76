"""One file, read and checked, with its rows sorted by month and asset."""

from collections.abc import Callable

from crosscut.ingest.columns import Layout
from crosscut.ingest.keys import sort_rows
from crosscut.ingest.rows import read_rows
from crosscut.ingest.schemas import FileReport, Unit
from crosscut.ingest.source import Source
from crosscut.ingest.values import Values


class Table:
    """Its arrays are in the file's order."""

    def __init__(
        self, source: Source, layout: Layout, unit: Unit | None, tick: Callable[[], None], undated: int
    ) -> None:
        rows = read_rows(source, layout, unit == "percent", tick)
        values = Values(source, layout, rows, unit)
        self.keys = sort_rows(source, layout, rows, undated)
        self.returns = values.total_returns() if "return" in layout.singles else None
        self.market, self.delisted, self.wanted = values.market(), values.delisted(), rows.wanted
        self.filtered = bool(layout.conditions)
        self.singles = {role: source.header[position] for role, position in layout.singles.items()}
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
            coded_returns=int(values.coded("return").sum()),
        )
