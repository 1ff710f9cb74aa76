"""CSV and TSV."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from crosscut.ingest.source import Batch, HeaderScore, Source
from crosscut.problems import ProblemError
from crosscut_engine.names import quote

SEPARATORS = ",;\t"
HEADER_LINES, LINE_CHARACTERS = 50, 2**20
MAX_LINE_CELLS = 20_000
BATCH_BYTES = 8 * 2**20


class Header(NamedTuple):
    line: int  # its last, counted from 1
    separator: str
    cells: list[str]


def read_lines(path: Path, encoding: str | None) -> Iterator[str]:
    with path.open(encoding=encoding or "utf-8") as text:
        for line in iter(lambda: text.readline(LINE_CHARACTERS), ""):
            yield line.removeprefix("\N{BYTE ORDER MARK}")


def find_header(lines: list[str], score: HeaderScore) -> Header:
    """Where no line has what a header needs, the nearest and widest stands in, so that a message can list it."""
    if not "".join(lines).strip():
        raise ProblemError(422, "The file is empty. It needs a header, and a row for each asset and month.")
    starts = range(min(len(lines), HEADER_LINES))
    # A line with this many cells is past any limit on columns, and parsing 50 of them would take seconds.
    for start in starts:
        if max(map(lines[start].count, SEPARATORS)) > MAX_LINE_CELLS:
            raise ProblemError(413, f"Line {start + 1} of the file has over {MAX_LINE_CELLS:,} cells. Remove some.")
    readings = [_record(lines, start, separator) for start in starts for separator in SEPARATORS]
    return max(readings, key=lambda reading: (score(reading.cells), len(reading.cells)))


def _record(lines: list[str], start: int, separator: str) -> Header:
    """A quoted cell may run over several lines. A title's stray quote runs on until the reader gives up."""
    reader = csv.reader(islice(lines, start, start + HEADER_LINES), delimiter=separator)
    with suppress(csv.Error):
        cells = [" ".join(map(str.strip, cell.strip().split("\n"))) for cell in next(reader, [])]
        return Header(start + reader.line_num, separator, cells)
    return Header(start + 1, separator, [])


def open_text(path: Path, encoding: str | None, score: HeaderScore) -> Source:
    line, separator, header = find_header(list(islice(read_lines(path, encoding), HEADER_LINES)), score)
    names = [str(position) for position in range(len(header))]

    def batches(positions: list[int], plain: set[int]) -> Iterator[Batch]:
        """Text, then floats where they are asked for, and text again from any batch that has something else."""
        done = 0
        for batch in read(positions, set()):
            yield batch
            done += 1
            if plain:
                break
        else:
            return
        try:
            for batch in islice(read(positions, set(plain)), done, None):
                yield batch
                done += 1
        except pa.ArrowInvalid:
            yield from islice(read(positions, set()), done, None)

    def read(positions: list[int], floats: set[int]) -> Iterator[Batch]:
        types = {name: pa.float64() if position in floats else pa.string() for position, name in enumerate(names)}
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
                pa.input_stream(path, compression=None),
                # Only the reader on one thread knows a bad row's number.
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=BATCH_BYTES,
                    skip_rows=line,
                    column_names=names,
                    encoding=encoding or "utf8",
                ),
                arrow_csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=judge
                ),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=[""], include_columns=[names[at] for at in positions]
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
