"""One column's cells, and whether they are numbers or words."""

import re
from dataclasses import dataclass, field

import polars as pl

from crosscut.ingest.numbers import LOOKS_NUMERIC, DecimalMark, as_text, parse_numbers
from crosscut.ingest.source import Source
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Integers
from crosscut_engine.names import quote

MAX_TEXT_BYTES = {"date": 64, "asset": 64, "label": 256}
NUMERIC, UNDECIDED = ("characteristic", "either"), ("either", "label_or_ignored")
# Such as 20200131 in `nameendt` or `end_date`.
DATE_NAME, DATE_NUMBER = re.compile(r".+(dt|date)"), re.compile(r"(19|20|99)\d\d(0[1-9]|1[0-2])[0-3]\d(\.0)?")


@dataclass
class Column:
    """Collects a column's batches, and the evidence of whether it holds numbers or words."""

    source: Source
    position: int
    role: str
    numbers: list[pl.Series] = field(default_factory=list)
    texts: list[pl.Series | int] = field(default_factory=list)
    number_count: int = 0
    word_count: int = 0
    first_number: tuple[int, str] | None = None  # its row and its text
    first_word: tuple[int, str] | None = None
    # Parquet says which columns are text, so digits in one of those are codes, such as an industry's.
    holds_codes: bool = True

    def add(self, cells: pl.Series, rows: Integers, mark: DecimalMark | None, percent_sign: float) -> pl.Series | None:
        """Returns the numbers of a column that may be a characteristic, which the caller keeps."""
        if self.role in MAX_TEXT_BYTES:
            self._add_text(cells, rows)
            return None
        values, words = parse_numbers(cells, mark, percent_sign)
        count = len(values) - values.null_count()
        if count and not self.first_number and (finite := values.is_finite().arg_true()).len():
            self.first_number = int(rows[finite[0]]), str(cells[finite[0]])
        if len(words) and not self.first_word:
            self.first_word = int(rows[words[0]]), str(cells[words[0]])
        self.number_count, self.word_count = self.number_count + count, self.word_count + len(words)
        self.holds_codes = self.holds_codes and self.source.header_line is None and _all_codes(cells)
        if self.role in UNDECIDED and (self.holds_codes or not self.first_number):
            # A column that is empty so far needs no room yet.
            text = as_text(cells)
            self.texts.append(len(text) if text.null_count() == len(text) else text.cast(pl.Categorical))
        elif self.role not in (*UNDECIDED, *NUMERIC):
            self.numbers.append(values)
        return values if self.role in NUMERIC else None

    def settle(self, rows: Integers) -> str:
        """The column's final role."""
        undecided = self.role in UNDECIDED
        only_words = self.first_word and not self.first_number and not _looks_numeric(self.first_word[1])
        if undecided and (only_words or (self.holds_codes and self.first_number)):
            self.role, texts, self.texts = "label", self.text(), []
            self._add_text(texts, rows)
        elif self.role == "label_or_ignored" or (undecided and self._holds_dates()):
            self.role = "ignored"
        elif self.first_word:
            raise self._mixed(undecided, self.first_word)
        elif undecided:
            self.role = "characteristic"
        return self.role

    def text(self) -> pl.Series:
        empty = pl.Series(dtype=pl.Categorical)
        return pl.concat([empty.clear(part) if isinstance(part, int) else part for part in self.texts])

    def _holds_dates(self) -> bool:
        name = self.source.header[self.position].casefold()
        return bool(self.first_number and DATE_NAME.fullmatch(name) and DATE_NUMBER.fullmatch(self.first_number[1]))

    def _add_text(self, cells: pl.Series, rows: Integers) -> None:
        if cells.is_empty():
            return
        # Dates, ids and labels repeat, so only the distinct ones are tidied.
        cells = cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum, pl.Null) else cells
        distinct = cells.unique(maintain_order=True)
        text, limit = as_text(distinct), MAX_TEXT_BYTES[self.role]
        if self.role == "label":
            # pandas writes a column of codes that has gaps as 37.0, and one without as 37.
            text = text.str.replace(r"^(\d+)\.0$", "${1}")
        bad = ((text.str.len_bytes() > limit) | text.str.contains("\0", literal=True)).arg_true()
        if len(bad):
            cause = f"{quote(text[bad[0]])} is not text of up to {limit} bytes. Shorten it, or look for a stray quote."
            raise self.source.fault(self.position, int(rows[cells.is_first_distinct().arg_true()[bad[0]]]), cause)
        self.texts.append(cells.replace_strict(distinct, text.cast(pl.Categorical), return_dtype=pl.Categorical))

    def _mixed(self, undecided: bool, word: tuple[int, str]) -> ProblemError:
        remedy = "Correct the cell, or leave it empty if the value is missing"
        remedy += ", or list the column in `labels` or `ignore`." if undecided else "."
        if undecided and self.first_number and self.number_count < self.word_count:
            row, text = self.first_number
            cause = f"{quote(text)} is a number, but {self.source.place(word[0])} has {quote(word[1])}."
        else:
            row, cause = word[0], f"{quote(word[1])} is not a number."
        return self.source.fault(self.position, row, f"{cause} {remedy}")


def _all_codes(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum) and as_text(cells).str.contains(r"^\d+$").all()


def _looks_numeric(text: str) -> bool:
    return bool(pl.Series([text.strip()]).str.contains(LOOKS_NUMERIC).item())
