"""Cells as numbers."""

from typing import Literal, NamedTuple

import polars as pl

DecimalMark = Literal[".", ","]

MISSING = r"^(|\.[a-z]?|na|n/a|n\.a\.|#n/a|<na>|nan|null|none|\\n)$"
TRUTH = {"true": "1", "false": "0"}
# Digits and punctuation that did not parse: a number in some other notation, and so never a label.
LOOKS_NUMERIC = r"^[-+(]?\d[\d\s.,']*([eE][-+]?\d+)?[-)%]?$"


class Parsed(NamedTuple):
    values: pl.Series  # Float64, and null where a cell is missing or is a word
    words: pl.Series  # the positions of cells that are neither numbers nor missing


def decimal_mark(returns: pl.Series) -> DecimalMark | None:
    """The mark that a batch of returns shows, if any. Returns, unlike other columns, never group thousands."""
    if returns.dtype != pl.String:
        return "."
    commas, points = (returns.str.contains(pattern).sum() for pattern in (r"\d,\d", r"\d\.\d"))
    return "," if commas > points else "." if points else None


def parse_numbers(cells: pl.Series, mark: DecimalMark = ".", percent_sign: float = 0.01) -> Parsed:
    """A cell that ends in % is multiplied by `percent_sign`."""
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return Parsed(cells.cast(pl.Float64), pl.Series(dtype=pl.UInt32))
    text = cells.cast(pl.String)
    values = (text if mark == "." else _swap_marks(text)).cast(pl.Float64, strict=False)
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


def _formatted(text: pl.Series, mark: DecimalMark, percent_sign: float) -> pl.Series:
    """Numbers as spreadsheets show them: grouped, in brackets, or with a currency or percent sign."""
    text = (text if mark == "." else _swap_marks(text)).replace(TRUTH).str.replace_all("\N{MINUS SIGN}", "-")
    text = text.str.replace_all(r"\s*[$€£]\s*", "").str.replace(r"^\((.+)\)$", "-$1")
    percent, text = text.str.ends_with("%"), text.str.replace(r"\s*%$", "")
    grouped = text.str.contains(r"^[-+]?[1-9]\d{0,2}([,'\s]\d{3})+(\.\d*)?$")
    values = text.str.replace_all(r"[,'\s]", "").zip_with(grouped, text).cast(pl.Float64, strict=False)
    return (values * percent_sign).zip_with(percent, values)
