"""Sort rows by month and asset, and allow each pair only once."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crosscut.ingest.columns import Layout
from crosscut.ingest.dates import DateError, local_midnights, parse_dates
from crosscut.ingest.rows import Rows
from crosscut.ingest.source import Source
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Flags, Integers, values_for
from crosscut_engine.months import format_month, month_of
from crosscut_engine.names import quote


@dataclass(frozen=True)
class Dates:
    months: Integers  # of each of the file's rows
    days: Integers
    local_midnights: bool = False  # whether each stamp was moved on to the next day
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Keys:
    order: Integers  # of the rows that are kept, as indices into the file's rows
    spans: dict[int, slice]  # of `order`, by the month of the rows' date
    assets: Integers  # of each of the file's rows, as indices into `ids`
    ids: NDArray[np.bytes_]  # sorted, in UTF-8
    duplicates: int

    def of(self, month: int) -> tuple[Integers, NDArray[np.bytes_]]:
        """A month's rows, and their ids."""
        rows = self.order[self.spans.get(month, slice(0))]
        return rows, self.ids[self.assets[rows]]

    @cached_property
    def previous(self) -> Integers:
        """For each of the file's rows, the same asset's row of the month before, or -1."""
        previous = np.full(len(self.assets), -1, dtype=np.int32)
        for month, span in self.spans.items():
            rows, before = self.order[span], self.order[self.spans.get(month - 1, slice(0))]
            previous[rows] = values_for(self.assets[rows], self.assets[before], before, absent=-1)
        return previous


def sort_rows(source: Source, layout: Layout, rows: Rows, dates: Dates) -> Keys:
    """A row with no values gives way to one that has some, and a row that fails `where` to one that meets it."""
    months, days = dates.months, dates.days
    _require(source, layout, rows, "asset", rows.wanted)
    ids = rows.singles["asset"].unique().drop_nulls().cast(pl.String).sort()
    assets = codes_of(rows.singles["asset"], ids)

    keys = months.astype(np.int64) * len(ids) + assets
    blank = _blank(rows)
    order = np.argsort(4 * keys + 2 * blank + ~rows.wanted, kind="stable").astype(np.int32)
    order = order[assets[order] >= 0]
    keys = keys[order]
    repeats = 1 + np.flatnonzero(keys[1:] == keys[:-1])
    first, later = order[keys.searchsorted(keys[repeats])], order[repeats]
    rivals = (rows.wanted[first] == rows.wanted[later]) & ~blank[later]
    _check_repeats(source, layout, rows, months, days, first[rivals], later[rivals])

    order = np.delete(order, repeats)
    edges = [*np.flatnonzero(np.diff(months[order], prepend=-1)).tolist(), len(order)]
    spans = {int(months[order[start]]): slice(start, stop) for start, stop in pairwise(edges)}
    return Keys(
        order, spans, assets, np.array(ids.cast(pl.Binary).to_list(), dtype=bytes), int(rows.wanted[later].sum())
    )


def parse_months(source: Source, layout: Layout, rows: Rows) -> Dates:
    _require(source, layout, rows, "date")
    spellings = rows.singles["date"].unique(maintain_order=True).cast(pl.String)
    try:
        dates = parse_dates(spellings.to_list())
    except DateError as error:
        first = (rows.singles["date"] == error.text).arg_true()[0]
        raise source.fault(layout.singles["date"], int(rows.numbers[first]), str(error)) from None
    months, days = np.array([(month_of(date.year, date.month), date.day) for date in dates], dtype=np.int32).T
    spelling = codes_of(rows.singles["date"], spellings)
    if (likely := local_midnights(spellings.to_list(), dates)) is None:
        return Dates(months[spelling], days[spelling])
    moved = likely if layout.local_midnights is None else layout.local_midnights
    warning = (
        f"Every date is late on a month's last day, like {quote(spellings[0])}, which in UTC may be local midnight of "
        f"the 1st. It was read as {format_month(int(months[0]) + moved)}. Write plain dates to be sure."
    )
    return Dates(months[spelling] + moved, days[spelling], moved, (warning,))


def _blank(rows: Rows) -> Flags:
    """The rows that have no return, market data or characteristic."""
    blank = np.ones(len(rows.numbers), dtype=bool)
    for role, cells in rows.singles.items():
        if role not in ("date", "asset", "nyse"):
            blank &= cells.fill_nan(None).is_null().to_numpy()
    blank[blank] = np.isnan(rows.values[blank]).all(axis=1)
    return blank


def _require(source: Source, layout: Layout, rows: Rows, role: str, among: Flags | bool = True) -> None:
    if len(empty := np.flatnonzero(rows.singles[role].is_null().to_numpy() & among)):
        cause = f"the {role} is missing. Fill it in, or remove the row."
        raise source.fault(layout.singles[role], int(rows.numbers[empty[0]]), cause)


def codes_of(text: pl.Series, distinct: pl.Series) -> Integers:
    """-1 for an empty cell."""
    return text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _check_repeats(
    source: Source, layout: Layout, rows: Rows, months: Integers, days: Integers, earlier: Integers, later: Integers
) -> None:
    """Rows for one asset and month must be identical. Of those that fail `where`, only the returns are ever used."""
    columns = {layout.singles.get("date", -1): pl.Series(days)}
    columns |= {layout.singles[role]: cells for role, cells in rows.singles.items() if role != "date"} | rows.labels
    pairs = {position: (cells.gather(earlier), cells.gather(later)) for position, cells in columns.items()}
    values = (
        (at, tuple(pl.Series(rows.values[side, c]) for side in (earlier, later)))
        for at, c in rows.characteristics.items()
    )
    for position, (left, right) in chain(pairs.items(), values):
        matters = rows.wanted[earlier] | (position == layout.singles.get("return"))
        if len(differ := np.flatnonzero(left.ne_missing(right).to_numpy() & matters)):
            first, second = int(earlier[differ[0]]), int(later[differ[0]])
            daily = days[first] != days[second]
            remedy = (
                "The data looks daily or weekly, and a panel is monthly: aggregate it to one row per asset and month."
                if daily
                else "Keep one row for each asset and month."
            )
            asset, month = quote(rows.singles["asset"][first]), format_month(int(months[first]))
            detail = (
                f"Asset {asset} has duplicate rows for {month}: "
                f"{source.place(rows.numbers[first])} and {source.place(rows.numbers[second])} differ in column "
                f"{quote(source.header[position])}. {remedy}"
            )
            raise ProblemError(422, detail, column=source.header[position], row=int(rows.numbers[second]))
