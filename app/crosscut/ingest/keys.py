"""Sort rows by month and asset, and allow each pair only once."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crosscut.ingest.columns import Layout
from crosscut.ingest.dates import DateError, parse_dates
from crosscut.ingest.rows import Rows
from crosscut.ingest.source import Source
from crosscut.problems import ProblemError, quote
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.months import format_month, month_of


@dataclass(frozen=True)
class Keys:
    order: Integers  # of the rows that are kept, as indices into the file's rows
    months: Integers  # of each kept row's date
    assets: Integers  # of each kept row, as indices into `ids`
    ids: NDArray[np.bytes_]  # sorted, in UTF-8

    def shifted(self, values: Floats, months: int) -> Floats:
        """Each asset's value `months` calendar months after each row. Nothing shifts across a gap."""
        keys = self.months * len(self.ids) + self.assets
        wanted = keys + months * len(self.ids)
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, values[found], np.nan)


def sort_rows(source: Source, layout: Layout, rows: Rows) -> Keys:
    months, days = parse_months(source, layout, rows)
    _require(source, layout, rows, "asset")
    ids = rows.singles["asset"].unique().sort()
    assets = _codes(rows.singles["asset"], ids)

    keys = months * len(ids) + assets
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    if len(repeats):
        _check_repeats(source, layout, rows, months, days, order[repeats], order[repeats + 1])
        order = np.delete(order, repeats + 1)
    return Keys(order, months[order], assets[order], np.array(ids.cast(pl.Binary).to_list()))


def parse_months(source: Source, layout: Layout, rows: Rows) -> tuple[Integers, Integers]:
    """Each row's month and day."""
    _require(source, layout, rows, "date")
    spellings = rows.singles["date"].unique(maintain_order=True)
    try:
        dates = parse_dates(spellings.to_list())
    except DateError as error:
        first = (rows.singles["date"] == error.text).arg_true()[0]
        raise source.fault(layout.singles["date"], int(rows.numbers[first]), str(error)) from None
    spelling = _codes(rows.singles["date"], spellings)
    return np.array([month_of(date.year, date.month) for date in dates])[spelling], np.array(
        [date.day for date in dates]
    )[spelling]


def _require(source: Source, layout: Layout, rows: Rows, role: str) -> None:
    if len(empty := rows.singles[role].is_null().arg_true()):
        cause = f"the {role} is missing. Fill it in, or remove the row."
        raise source.fault(layout.singles[role], int(rows.numbers[empty[0]]), cause)


def _codes(text: pl.Series, distinct: pl.Series) -> Integers:
    return text.cast(pl.Enum(distinct)).to_physical().to_numpy().astype(np.int64)


def _check_repeats(
    source: Source, layout: Layout, rows: Rows, months: Integers, days: Integers, earlier: Integers, later: Integers
) -> None:
    """Rows for one asset and month must be identical."""
    columns = {layout.singles["date"]: pl.Series(days)}
    columns |= {layout.singles[role]: cells for role, cells in rows.singles.items() if role != "date"}
    for position, cells in (columns | rows.characteristics | rows.labels).items():
        if len(differ := cells.gather(earlier).ne_missing(cells.gather(later)).arg_true()):
            first, second = int(earlier[differ[0]]), int(later[differ[0]])
            remedy = (
                "The data looks daily or weekly, and a panel is monthly: aggregate it to one row per asset and month."
                if position == layout.singles["date"]
                else "Keep one row for each asset and month."
            )
            asset, month = quote(rows.singles["asset"][first]), format_month(int(months[first]))
            detail = (
                f"Asset {asset} has duplicate rows for {month}: "
                f"{source.place(rows.numbers[first])} and {source.place(rows.numbers[second])} differ in column "
                f"{quote(source.header[position])}. {remedy}"
            )
            raise ProblemError(422, detail, column=source.header[position], row=int(rows.numbers[second]))
