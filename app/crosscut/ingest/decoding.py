"""What a vendor's codes, and a file's extra rows, stand for."""

import polars as pl

from crosscut.ingest.columns import Layout
from crosscut.ingest.numbers import as_text
from crosscut.ingest.source import Source
from crosscut.ingest.vendors import (
    EXCHANGE_CODES,
    EXCHANGE_NAMES,
    MISSING_CODES,
    MISSING_LETTERS,
    NYSE,
    STILL_LISTED,
)

EXTRA_HEADER_ROWS = 3


def labelled(source: Source, position: int, cells: pl.Series, as_number: bool = False) -> pl.Series:
    """Stata's labels in place of their codes. Where a number is wanted, a word gives way to its code."""
    if not (labels := source.value_labels.get(position)):
        return cells
    codes = cells.cast(pl.Float64)
    texts = codes.replace_strict(labels, default=None, return_dtype=pl.String)
    return texts.cast(pl.Float64, strict=False).fill_null(codes) if as_number else texts.fill_null(as_text(cells))


def decoded(source: Source, layout: Layout, role: str, cells: dict[int, pl.Series], in_percent: bool) -> pl.Series:
    """The cells of the column that has a role, in the one form that the role takes."""
    position = layout.singles[role]
    name = source.header[position].casefold()
    is_text = role in ("date", "asset", "delisting_flag") or name in EXCHANGE_NAMES
    column = labelled(source, position, cells[position], as_number=not is_text)
    if role == "date" and layout.year is not None:
        years, months = (as_text(part).str.replace(r"[.,]0$", "") for part in (cells[layout.year], column))
        return (years + "-" + months).zip_with(months.str.contains(r"^(\d\d?|[A-Za-z]+)$").fill_null(False), months)
    if role == "asset" and name == "permno" and column.dtype == pl.String:
        return column.str.replace(r"^\s*(\d+)(?:[,.'\s](\d{3}))?(?:[.,]0)?\s*$", "${1}${2}")
    if role == "nyse" and name in EXCHANGE_CODES + EXCHANGE_NAMES:
        return as_text(column).str.replace(r"[.,]0+$", "").str.to_uppercase().is_in(NYSE)
    if role == "delisting_flag":
        return as_text(column).str.to_uppercase().replace(["NA", "NAN", "."], None) != STILL_LISTED
    if role in layout.coded and column.dtype == pl.String:
        listed, other = (str(code * (100 if in_percent else 1)) for code in MISSING_CODES[:2])
        codes = {letter: listed if letter == MISSING_LETTERS[0] else other for letter in MISSING_LETTERS}
        letters = column.str.strip_chars().str.strip_prefix(".").str.to_uppercase()
        return letters.replace_strict(codes, default=column)
    return column


def extra_header_rows(layout: Layout, cells: dict[int, pl.Series]) -> int:
    """How many rows under the header describe the columns, as CSMAR's two do. They have only words, even for a date."""
    if "date" not in layout.singles:
        return 0
    top = zip(*(as_text(column.head(EXTRA_HEADER_ROWS)) for column in cells.values()), strict=True)
    for count, row in enumerate(top):
        if row[list(cells).index(layout.singles["date"])] is None or any(_has_number(cell) for cell in row):
            return count
    return min(EXTRA_HEADER_ROWS, len(cells[layout.singles["date"]]))


def _has_number(cell: str | None) -> bool:
    """Numbers and dates have digits at one end. A description may have some in its middle."""
    return cell is not None and any(map(str.isdigit, cell[:2] + cell[-2:]))
