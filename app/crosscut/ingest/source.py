"""A file as a header and batches of cells."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import polars as pl

from crosscut.problems import ProblemError
from crosscut_engine.arrays import Integers
from crosscut_engine.names import quote

# The rows' numbers, counted from 1 below the header, and some of their columns. A CSV file's cells are text.
Batch = tuple[Integers, list[pl.Series]]
# How much a line's cells look like the header: 0 for not at all, and `HEADER` or more if it has what a header needs.
HeaderScore = Callable[[list[str]], float]
HEADER = 1
MAX_NAME_LENGTH = 200


@dataclass(frozen=True)
class Source:
    header: list[str]
    # Yields the columns at the given positions, in that order. The caller may add to the set, as it learns which hold
    # plain numbers. Those may then come as floats, which is faster.
    batches: Callable[[list[int], set[int]], Iterator[Batch]]
    header_line: int | None = None  # in a CSV file or a sheet, counted from 1
    # Stata's, by position. The batches have the codes.
    value_labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Where a row, counted from 1 below the header, is in the file."""
        return f"row {row}" if self.header_line is None else f"row {row} (line {row + self.header_line} of the file)"

    def fault(self, position: int, row: int, cause: str) -> ProblemError:
        name = self.header[position]
        return ProblemError(422, f"Column {quote(name)}, {self.place(row)}: {cause}", column=name, row=row)


def bad_column(name: str, cause: str) -> ProblemError:
    return ProblemError(422, f"Column {quote(name)} {cause}", column=name[:MAX_NAME_LENGTH])
