"""Recognise a table that has a column for each asset, or for each month, so that the refusal can say so."""

from itertools import islice

import polars as pl

from crosscut.ingest.dates import is_date
from crosscut.ingest.names import find, names_for
from crosscut.ingest.numbers import LOOKS_NUMERIC, as_text
from crosscut.ingest.source import Source
from crosscut.problems import ProblemError

COLUMNS_READ, ROWS_READ, FEWEST = 12, 500, 2
LONG = "A panel has a row for each asset and month, with columns such as `date,asset,ret`."


def refuse_wide(source: Source) -> None:
    """For a file that lacks a date or an asset column."""
    if len(source.header) <= FEWEST or find(source.header, names_for("return")):
        return
    if sum(map(is_date, source.header[:COLUMNS_READ])) > FEWEST and not _dates(source):
        raise ProblemError(422, f"The file is wide, with a column for each month. {LONG} Reshape it, as `melt` does.")
    if (dates := _dates(source)) and len(dates) == len(set(dates)):
        several = " and several header rows" * (not all(map(is_date, dates)) or "" in source.header[1:])
        raise ProblemError(
            422, f"The file is wide, with a column for each asset{several}. {LONG} Reshape it, as `melt` does."
        )


def _dates(source: Source) -> list[str]:
    """The first rows of the date column, if there is one and the columns after it hold numbers."""
    positions = list(range(min(len(source.header), COLUMNS_READ)))
    for _, batch in islice(source.batches(positions, set()), 1):
        columns = [as_text(cells.head(ROWS_READ)).drop_nulls() for cells in batch if not cells.dtype.is_nested()]
        numeric = sum(map(_mostly_numbers, columns[1:]))
        for cells in columns:
            if numeric >= FEWEST and 2 * sum(map(is_date, cells)) >= len(cells) >= FEWEST:
                return cells.to_list()
    return []


def _mostly_numbers(cells: pl.Series) -> bool:
    return 2 * cells.str.contains(LOOKS_NUMERIC).sum() >= len(cells) > 0
