"""Cells as numbers, or as text."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import polars as pl

DecimalMark = Literal[".", ","]

# Bloomberg gives a reason after #N/A. "Requesting Data" is not among them: that file was saved too soon.
MISSING = (
    r"^(|\.[a-z]?|@?na|n/a|n\.a\.?|<na>|nan|null|none|\\n|--|#nv|#(div/0|value|ref|num|null)!|#name\?"
    r"|#n/a( (n/a|n\.a\.|field not applicable|invalid security|history))?)$"
)
TRUTH = {"true": "1", "false": "0"}
# Digits and punctuation that did not parse: a number in some other notation, and so never a label.
LOOKS_NUMERIC = r"^[-+(]?\d[\d\s.,']*([eE][-+]?\d+)?[-)%]?$"


class Parsed(NamedTuple):
    values: pl.Series  # Float64, and null where a cell is missing or is a word
    words: pl.Series  # the positions of cells that are neither numbers nor missing


def as_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, and null for an empty cell. A whole number stored as a float or a decimal loses its `.0`."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_decimal():
        return cells.cast(pl.String).str.replace(r"\.0+$", "")
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def decimal_mark(returns: pl.Series | None, others: Iterable[pl.Series]) -> DecimalMark | None:
    """The mark that a batch shows, if any. Returns never group thousands, so any of theirs is a decimal mark.

    A live month has no returns. There, a mark counts unless it could be one that groups thousands.
    """
    if returns is not None and (mark := _commonest([returns], r"\d{}\d")):
        return mark
    return _commonest(others, r"^[\s$€£(+-]*(0{0}\d+|\d{{4,}}{0}\d+|[\d.,]*{0}(\d\d?|\d{{4,}}))([eE].*|[\s$€£)%]*)$")


def _commonest(columns: Iterable[pl.Series], pattern: str) -> DecimalMark | None:
    texts = [cells for cells in columns if cells.dtype == pl.String]
    commas, points = (sum(text.str.contains(pattern.format(mark)).sum() for text in texts) for mark in (",", r"\."))
    return "," if commas > points else "." if points else None


def parse_numbers(cells: pl.Series, mark: DecimalMark | None, percent_sign: float = 0.01) -> Parsed:
    """A cell that ends in % is multiplied by `percent_sign`. With no `mark`, 1,234 is unclear, and counts as a word."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return Parsed(cells.cast(pl.Float64), pl.Series(dtype=pl.UInt32))
    text = cells.cast(pl.String)
    values = (_swap_marks(text) if mark == "," else text).cast(pl.Float64, strict=False)
    odd = (values.is_null() & (text.str.len_bytes() > 0)).arg_true()
    if odd.is_empty():
        return Parsed(values, odd)
    # Few distinct cells get this far, unless the column is formatted throughout.
    spellings = text.gather(odd)
    distinct = spellings.unique()
    tidy = distinct.str.strip_chars().str.to_lowercase()
    formatted = _formatted(tidy, mark, percent_sign)
    words = distinct.filter(formatted.is_null() & ~tidy.str.contains(MISSING))
    values = values.scatter(odd, spellings.replace_strict(distinct, formatted, return_dtype=pl.Float64))
    return Parsed(values, odd.filter(spellings.is_in(words.implode())))


def _swap_marks(text: pl.Series) -> pl.Series:
    return text.str.replace_many({",": ".", ".": ","})


def _formatted(text: pl.Series, mark: DecimalMark | None, percent_sign: float) -> pl.Series:
    """Numbers as spreadsheets show them: grouped, in brackets, or with a currency or percent sign."""
    text = (_swap_marks(text) if mark == "," else text).replace(TRUTH).str.replace_all("\N{MINUS SIGN}", "-")
    text = text.str.replace_all(r"\s*[$€£]\s*", "").str.replace(r"^\((.+)\)$", "-$1")
    percent, text = text.str.ends_with("%"), text.str.replace(r"\s*%$", "")
    grouped = text.str.contains(r"^[-+]?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?$")
    if mark is None:
        grouped &= ~text.str.contains(r"^[-+]?\d+,\d+$")
    values = text.str.replace_all(r"[,'\s]", "").zip_with(grouped, text).cast(pl.Float64, strict=False)
    return (values * percent_sign).zip_with(percent, values)
