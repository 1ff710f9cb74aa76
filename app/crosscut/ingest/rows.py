"""One pass over a file: its cells become typed columns, in the file's order."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from crosscut.ingest.columns import Layout
from crosscut.ingest.numbers import LOOKS_NUMERIC, DecimalMark, decimal_mark, parse_numbers
from crosscut.ingest.source import Source
from crosscut.problems import ProblemError, quote
from crosscut_engine.arrays import Integers

MAX_ROWS, MAX_CELLS = 50_000_000, 2_000_000_000
MAX_TEXT_BYTES = {"date": 64, "asset": 64, "label": 256}
FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Rows:
    numbers: Integers  # each row's place in the file, counted from 1 below the header
    singles: dict[str, pl.Series]  # by role: text for the date and asset, Float64 for the rest
    characteristics: dict[int, pl.Series]  # by position: Float32, with NaN for a missing value
    labels: dict[int, pl.Series]


@dataclass
class Column:
    """Collects a column's batches, and the evidence of whether it holds numbers or words."""

    source: Source
    position: int
    role: str
    numbers: list[pl.Series] = field(default_factory=list)
    texts: list[pl.Series] = field(default_factory=list)
    number_count: int = 0
    word_count: int = 0
    first_number: tuple[int, str] | None = None  # its row and its text
    first_word: tuple[int, str] | None = None
    # Parquet says which columns are text, so digits in one of those are codes, such as an industry's.
    holds_codes: bool = True

    def add(self, cells: pl.Series, rows: Integers, mark: DecimalMark, percent_sign: float) -> None:
        if self.role in MAX_TEXT_BYTES:
            return self._add_text(cells, rows)
        values, words = parse_numbers(cells, mark, percent_sign)
        count = len(values) - values.null_count()
        if count and not self.first_number and (finite := values.is_finite().arg_true()).len():
            self.first_number = int(rows[finite[0]]), str(cells[finite[0]])
        if len(words) and not self.first_word:
            self.first_word = int(rows[words[0]]), str(cells[words[0]])
        self.number_count, self.word_count = self.number_count + count, self.word_count + len(words)
        self.holds_codes = self.holds_codes and self.source.header_line is None and _all_codes(cells)
        if self.role in ("either", "label_or_ignored") and (self.holds_codes or not self.first_number):
            self.texts.append(as_text(cells).cast(pl.Categorical))
        if self.role in ("either", "characteristic"):
            values = self._single_precision(values, rows)
        if self.role != "label_or_ignored":
            self.numbers.append(values)
        return None

    def settle(self, rows: Integers) -> str:
        """The column's final role."""
        undecided = self.role in ("either", "label_or_ignored")
        only_words = self.first_word and not self.first_number and not _looks_numeric(self.first_word[1])
        if undecided and (only_words or (self.holds_codes and self.first_number)):
            self.role, texts, self.texts = "label", self.text(), []
            self._add_text(texts, rows)
        elif self.role == "label_or_ignored":
            self.role = "ignored"
        elif self.first_word:
            raise self._mixed(undecided, self.first_word)
        elif undecided:
            self.role = "characteristic"
        return self.role

    def text(self) -> pl.Series:
        return pl.concat(self.texts).cast(pl.String)

    def _add_text(self, cells: pl.Series, rows: Integers) -> None:
        text, limit = as_text(cells), MAX_TEXT_BYTES[self.role]
        bad = ((text.str.len_bytes() > limit) | text.str.contains("\0", literal=True)).arg_true()
        if len(bad):
            cause = f"{quote(text[bad[0]])} is not text of up to {limit} bytes. Shorten it, or look for a stray quote."
            raise self.source.fault(self.position, int(rows[bad[0]]), cause)
        self.texts.append(text)

    def _single_precision(self, values: pl.Series, rows: Integers) -> pl.Series:
        array = values.to_numpy()
        finite = np.isfinite(array)
        if len(huge := np.flatnonzero(finite & (np.abs(array) > FLOAT32_MAX))):
            cause = f"{array[huge[0]]:g} is beyond the limit of {FLOAT32_MAX:.1e}. Rescale the column."
            raise self.source.fault(self.position, int(rows[huge[0]]), cause)
        # Adding zero turns -0.0 into 0.0, so that equal months have equal bytes.
        return pl.Series(np.where(finite, array, np.nan).astype(np.float32) + np.float32(0))

    def _mixed(self, undecided: bool, word: tuple[int, str]) -> ProblemError:
        remedy = "Correct the cell, or leave it empty if the value is missing"
        remedy += ", or list the column in `labels` or `ignore`." if undecided else "."
        if undecided and self.first_number and self.number_count < self.word_count:
            row, text = self.first_number
            cause = f"{quote(text)} is a number, but {self.source.place(word[0])} has {quote(word[1])}."
        else:
            row, cause = word[0], f"{quote(word[1])} is not a number."
        return self.source.fault(self.position, row, f"{cause} {remedy}")


def read_rows(source: Source, layout: Layout, in_percent: bool, tick: Callable[[], None]) -> Rows:
    singles = {role: Column(source, position, role) for role, position in layout.singles.items()}
    others = [Column(source, position, role) for position, role in layout.others.items()]
    positions = sorted({*layout.singles.values(), *layout.others})
    numbers: list[Integers] = [np.arange(0)]
    seen, mark = 0, None
    for rows, batch in source.batches(positions):
        cells = {at: _scalars(source, at, column) for at, column in zip(positions, batch, strict=True)}
        seen += len(rows)
        if seen > MAX_ROWS or seen * len(positions) > MAX_CELLS:
            limits = f"{MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
            raise ProblemError(422, f"The file is past the limit of {limits}. Split it, or `ignore` some columns.")
        if as_text(cells[layout.singles["date"]]).has_nulls():
            filled = pl.DataFrame({str(at): as_text(column).is_not_null() for at, column in cells.items()})
            keep = filled.select(pl.any_horizontal(pl.all())).to_series()
            cells, rows = {at: column.filter(keep) for at, column in cells.items()}, rows[keep.to_numpy()]
        mark = mark or decimal_mark(cells[layout.singles["return"]])
        for column in (*singles.values(), *others):
            percent_sign = 1 if in_percent and column.role.startswith("return") else 0.01
            column.add(cells[column.position], rows, mark or ".", percent_sign)
        numbers.append(rows)
        tick()

    rows = np.concatenate(numbers)
    if not len(rows):
        raise ProblemError(422, "The file has a header but no rows. It needs a row for each asset and month.")
    for column in (*singles.values(), *others):
        column.settle(rows)
    others.sort(key=lambda column: source.header[column.position].casefold())
    return Rows(
        rows,
        {role: column.text() if column.texts else pl.concat(column.numbers) for role, column in singles.items()},
        {c.position: pl.concat(c.numbers, rechunk=False) for c in others if c.role == "characteristic"},
        {c.position: c.text() for c in others if c.role == "label"},
    )


def as_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, and null for an empty cell. A whole number stored as a float loses its `.0`."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String).str.strip_chars().replace("", None)


def _scalars(source: Source, position: int, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype in (pl.Duration, pl.Object):
        raise source.fault(position, 1, f"cells of type {cells.dtype} are neither numbers nor text. Use `ignore`.")
    return cells


def _all_codes(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum) and as_text(cells).str.contains(r"^\d+$").all()


def _looks_numeric(text: str) -> bool:
    return bool(pl.Series([text.strip()]).str.contains(LOOKS_NUMERIC).item())
