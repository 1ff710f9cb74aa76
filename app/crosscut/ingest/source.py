"""A file as a header and batches of cells."""

import csv
import gzip
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv
from pyarrow import parquet

from crosscut.problems import ProblemError, quote
from crosscut_engine.arrays import Integers

SEPARATORS = ",;\t"
HEADER_LINES, LINE_CHARACTERS = 50, 2**20
CSV_BATCH_BYTES, PARQUET_BATCH_ROWS = 16 * 2**20, 65_536
# Anything that a reader raises for a file that is not what it seems.
UNREADABLE = (pa.ArrowException, OSError, EOFError, csv.Error, UnicodeDecodeError, pl.exceptions.PolarsError)

# The rows' numbers, counted from 1 below the header, and some of their columns. A CSV file's cells are text.
Batch = tuple[Integers, list[pl.Series]]


@dataclass(frozen=True)
class Source:
    header: list[str]
    # Yields the columns at the given positions, in that order.
    batches: Callable[[list[int]], Iterator[Batch]]
    header_line: int | None = None  # in a CSV file, counted from 1

    def place(self, row: int) -> str:
        """Where a row, counted from 1 below the header, is in the file."""
        return f"row {row}" if self.header_line is None else f"row {row} (line {row + self.header_line} of the file)"

    def fault(self, position: int, row: int, cause: str) -> ProblemError:
        name = self.header[position]
        return ProblemError(422, f"Column {quote(name)}, {self.place(row)}: {cause}", column=name, row=row)


def open_source(path: Path, is_header: Callable[[list[str]], bool]) -> Source:
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == b"PAR1":
        return _parquet(path)
    if magic == b"PK\x03\x04":
        raise ProblemError(422, "The file is a zip archive or an Excel workbook. Save the table as CSV or Parquet.")
    return _csv(path, magic.startswith(b"\x1f\x8b"), is_header)


def unreadable(error: Exception) -> ProblemError:
    cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else str(error)[:200]
    return ProblemError(422, f"The file cannot be read: {cause}. Save it again as UTF-8 CSV, or as Parquet.")


def _parquet(path: Path) -> Source:
    file = parquet.ParquetFile(path)
    names = file.schema_arrow.names

    def batches(positions: list[int]) -> Iterator[Batch]:
        seen = 0
        for batch in file.iter_batches(PARQUET_BATCH_ROWS, columns=[names[position] for position in positions]):
            yield seen + 1 + np.arange(len(batch)), [pl.Series(batch[names[position]]) for position in positions]
            seen += len(batch)

    return Source([name.strip() for name in names], batches)


def _csv(path: Path, zipped: bool, is_header: Callable[[list[str]], bool]) -> Source:
    with (gzip.open if zipped else open)(path, "rt", encoding="utf-8-sig") as text:
        lines = list(islice(iter(lambda: text.readline(LINE_CHARACTERS), ""), HEADER_LINES))
    if not "".join(lines).strip():
        raise ProblemError(422, "The file is empty. It needs a header, and a row for each asset and month.")
    readings = [
        (number, separator, [cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])])
        for number, line in enumerate(lines, start=1)
        for separator in SEPARATORS
    ]
    # Where no line has the date and asset columns, the first of the widest stands in, so that a message can list it.
    line, separator, header = max(readings, key=lambda reading: (is_header(reading[2]), len(reading[2])))
    names = [str(position) for position in range(len(header))]

    def batches(positions: list[int]) -> Iterator[Batch]:
        ragged: list[arrow_csv.InvalidRow] = []
        blanks: list[int] = []  # for each short, blank row that was skipped: how many rows were kept before it
        seen = 0

        def judge(row: arrow_csv.InvalidRow) -> str:
            if not row.text.strip(SEPARATORS + " "):
                blanks.append(row.number - line - 1 - len(blanks))
                return "skip"
            ragged.append(row)
            return "error"

        try:
            for batch in arrow_csv.open_csv(
                pa.input_stream(path, compression="gzip" if zipped else None),
                # Only the reader on one thread knows a bad row's number.
                arrow_csv.ReadOptions(
                    use_threads=False, block_size=CSV_BATCH_BYTES, skip_rows=line, column_names=names
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=judge
                ),
                arrow_csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), include_columns=[names[at] for at in positions]
                ),
            ):
                kept, seen = seen + np.arange(len(batch)), seen + len(batch)
                yield kept + 1 + np.searchsorted(blanks, kept, side="right"), list(map(pl.Series, batch.columns))
        except pa.ArrowInvalid:
            if not ragged:
                raise
            bad, row = ragged[0], ragged[0].number - line
            detail = (
                f"The header has {bad.expected_columns} cells, and {source.place(row)} has {bad.actual_columns}: "
                f"{quote(bad.text)}. Complete or remove the row, and quote any cell that holds {separator!r}."
            )
            raise ProblemError(422, detail, row=row) from None

    source = Source(header, batches, line)
    return source
