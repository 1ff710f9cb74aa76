"""Which columns of a file of factors are the date and the factors, and the layouts that their publishers use."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from crosscut.factors.schemas import FactorFields
from crosscut.ingest.columns import Layout
from crosscut.ingest.decoding import decoded, labelled
from crosscut.ingest.names import NOT_DATA, date_columns, find, loose, names_for, split_names, year_column
from crosscut.ingest.numbers import LOOKS_NUMERIC, as_text, parse_numbers
from crosscut.ingest.source import HEADER, Batch, Source, bad_column
from crosscut.ingest.spelling import twins
from crosscut.problems import ProblemError
from crosscut_engine.names import listing, quote

MAX_FACTORS = 200
# The parts of a date, ids and counts of stocks. They are matched loosely, in a column of whole numbers.
NOT_FACTORS = re.compile(r"yr|yyyy|mm|mo|day|quarter|qtr|obs|row|\w+id|n|n(um)?(stocks|firms|obs|long|short)(min)?")
# Kenneth French's files have a preamble that names their source, and Hou, Xue and Zhang's have these columns.
PERCENT_PREAMBLE = re.compile(r"This file was created[^\n]*(CRSP|Bloomberg|database)", re.IGNORECASE)
PERCENT_HEADER = {"year", "month", "rf", "rmkt"}
# A long file, such as JKP's, has a row for each factor and month. Any of its other columns may tell series apart.
LONG_NAMES = ("name", "factor", "factor_name", "characteristic", "signalname", "variable", "series")
LONG_RETURNS = ("ret", "return", "value")
LONG_GROUPS = ("location", "country", "excntry", "region", "weighting", "pf", "port")


@dataclass(frozen=True)
class FactorTable:
    """A file of factors is small enough to be in memory whole."""

    source: Source
    cells: dict[int, pl.Series]
    rows: pl.Series  # their numbers in the file
    date: int
    year: int | None

    def as_source(self) -> Source:
        def batches(positions: list[int], _: set[int]) -> Iterator[Batch]:
            yield self.rows.to_numpy(), [self.cells[position] for position in positions]

        return replace(self.source, batches=batches)


def header_score(cells: list[str], fields: FactorFields) -> float:
    """A line that names its date wins over one that leaves it blank, and that over a row of headings for groups."""
    if sum(map(bool, cells)) < 1 + bool(cells and cells[0]):
        return 0
    if _named_date(cells, fields) is not None:
        return HEADER + 1
    gaps = any(not cell and after for cell, after in pairwise(cells[1:]))
    return 0 if fields.date or cells[0] else HEADER / 2 if gaps or not cells[1] else HEADER


def is_in_percent(preamble: str, header: list[str]) -> bool:
    return bool(PERCENT_PREAMBLE.search(preamble)) or set(map(loose, header)) >= PERCENT_HEADER


def load_table(source: Source, fields: FactorFields, appending: bool) -> FactorTable:
    """With a column for each factor, even if the file is long."""
    header = source.header
    # An append's file need not have a column that the first one ignored.
    for name in ([] if appending else split_names(fields.ignore)) + date_columns(header, fields.date)[:-1]:
        if not find(header, [name]):
            raise bad_column(name, f"is named by a field, but is not in the file. The header has {listing(header)}.")
    date = _named_date(header, fields)
    if date is None and (fields.date or header[0]):
        raise ProblemError(422, f"The date column was not found. Name it with `date`, from {listing(header)}.")
    ignored = {at for name in split_names(fields.ignore) for at in find(header, [name])}
    positions = [at for at in range(len(header)) if at not in ignored or at == date]
    if not (read := list(source.batches(positions, set()))):
        raise ProblemError(422, "The file has a header but no rows. It needs a row for each month.")
    numbers, batches = zip(*read, strict=True)
    cells = {at: pl.concat(parts) for at, parts in zip(positions, zip(*batches, strict=True), strict=True)}
    year = year_column(header, fields.date, date)
    table = FactorTable(source, cells, pl.Series(np.concatenate(numbers)), date or 0, year if year in cells else None)
    names, returns = ([at for at in find(header, usual) if at in cells] for usual in (LONG_NAMES, LONG_RETURNS))
    return _widened(table, names[0], returns[0]) if names and returns else table


def factor_columns(table: FactorTable, stored: Collection[str]) -> list[int]:
    """A column that is among the `stored` factors stays one."""

    def is_factor(position: int) -> bool:
        name = table.source.header[position].casefold()
        if name in map(str.casefold, stored):
            return True
        cells = labelled(table.source, position, table.cells[position])
        if NOT_DATA.fullmatch(name) or _only_words(cells):
            return False
        return not (NOT_FACTORS.fullmatch(loose(name)) and (parse_numbers(cells, ".").values % 1 == 0).all())

    positions = [at for at in table.cells if at not in (table.date, table.year) and is_factor(at)]
    _check_count(len(positions))
    return positions


def _named_date(header: list[str], fields: FactorFields) -> int | None:
    return next(iter(find(header, date_columns(header, fields.date)[-1:] or names_for("date"))), None)


def _only_words(cells: pl.Series) -> bool:
    if cells.dtype.is_nested() or cells.dtype.is_temporal():
        return True
    values, words = parse_numbers(cells, ".")
    in_other_notation = as_text(cells.gather(words)).str.contains(LOOKS_NUMERIC).any()
    return bool(len(words)) and values.null_count() == len(values) and not in_other_notation


def _check_count(factors: int) -> None:
    if not 0 < factors <= MAX_FACTORS:
        raise ProblemError(422, f"The file has {factors} factors. It needs from 1 to {MAX_FACTORS}.")


def _widened(table: FactorTable, name: int, returns: int) -> FactorTable:
    """A factor is called by its name, after whatever else differs between the file's series, as in `usa_mkt`."""
    source = table.source
    texts = {at: as_text(labelled(source, at, table.cells[at])) for at in (*_groups(table), name)}
    parts = [cells for at, cells in texts.items() if at == name or cells.drop_nulls().n_unique() > 1]
    layout = Layout({"date": table.date}, year=table.year)
    long = pl.DataFrame(
        {
            "row": table.rows,
            "date": as_text(decoded(source, layout, "date", table.cells, False)),
            "factor": pl.select(pl.concat_str(parts, separator="_")).to_series(),
            "return": table.cells[returns],
        }
    ).filter(as_text(table.cells[returns]).is_not_null() | pl.col("date").is_not_null())
    for column, position in (("date", table.date), ("factor", name)):
        for row in long.filter(pl.col(column).is_null())["row"]:
            raise source.fault(position, row, f"the {column} is missing. Fill it in, or remove the row.")
    for one, other, *_ in twins(long["factor"].unique()):
        raise bad_column(source.header[name], f"gives both {quote(one)} and {quote(other)}. Spell each in one way.")
    for row, date, factor, _ in long.filter(~pl.struct("date", "factor").is_first_distinct()).iter_rows():
        cause = (
            f"{quote(factor)} has a second row for {quote(date)}. In a long file, keep one for each factor and month."
        )
        raise source.fault(name, row, cause)
    factors = long.partition_by("factor", maintain_order=True)
    _check_count(len(factors))
    months = long.unique("date", keep="first", maintain_order=True).select("row", "date")
    columns = [months.join(part, on="date", how="left", maintain_order="left")["return"] for part in factors]
    header = [source.header[table.date], *(part["factor"][0] for part in factors)]
    # A fault is placed at the first row that has its month.
    wide = replace(source, header=header, value_labels={})
    return FactorTable(wide, dict(enumerate([months["date"], *columns])), months["row"], 0, None)


def _groups(table: FactorTable) -> list[int]:
    return [at for at in find(table.source.header, LONG_GROUPS) if at in table.cells]
