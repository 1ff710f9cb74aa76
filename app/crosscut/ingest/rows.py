"""One pass over a file: its cells become typed columns, in the file's order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from crosscut.ingest.cells import MAX_TEXT_BYTES, NUMERIC, Column
from crosscut.ingest.columns import Layout
from crosscut.ingest.decoding import decoded, extra_header_rows, labelled
from crosscut.ingest.numbers import DecimalMark, as_text, decimal_mark
from crosscut.ingest.source import Source
from crosscut.ingest.where import Condition
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Flags, Floats, Integers

FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class Rows:
    numbers: Integers  # each row's place in the file, counted from 1 below the header
    singles: dict[str, pl.Series]  # by role: Categorical for the date and asset, Float64 for the rest
    labels: dict[int, pl.Series]  # by position, in the order of their names
    characteristics: dict[int, int]  # likewise, from a position to a column of `values`
    values: Floats  # (rows, columns) in float32, with NaN for a missing value
    met: Flags  # (conditions, rows)
    wanted: Flags  # the rows that meet every condition that is about their own cells


def read_rows(source: Source, layout: Layout, in_percent: bool, tick: Callable[[], None]) -> Rows:
    singles = {role: Column(source, position, role) for role, position in layout.singles.items()}
    others = [Column(source, position, role) for position, role in layout.others.items()]
    others.sort(key=lambda column: source.header[column.position].casefold())
    numeric = [column.position for column in others if column.role in NUMERIC]
    as_typed = {*layout.singles.values(), *(at for at, _ in layout.conditions)}
    as_typed |= set() if layout.year is None else {layout.year}
    positions = sorted({*as_typed, *layout.others})
    numbers: list[Integers] = [np.arange(0)]
    met: list[Flags] = []
    values, mark, plain = np.empty((0, len(numeric)), dtype=np.float32), None, set[int]()
    for rows, batch in source.batches(positions, plain):
        cells = {at: _scalars(source, at, column) for at, column in zip(positions, batch, strict=True)}
        if not met and (extra := extra_header_rows(layout, cells)):
            cells, rows = {at: column[extra:] for at, column in cells.items()}, rows[extra:]
        if as_text(cells[layout.singles["asset" if "asset" in singles else "date"]]).has_nulls():
            filled = pl.DataFrame({str(at): as_text(column).is_not_null() for at, column in cells.items()})
            keep = filled.select(pl.any_horizontal(pl.all())).to_series()
            cells, rows = {at: column.filter(keep) for at, column in cells.items()}, rows[keep.to_numpy()]
        measured = (cells[c.position] for c in (*singles.values(), *others) if c.role not in MAX_TEXT_BYTES)
        mark = mark or decimal_mark(cells.get(layout.singles.get("return", -1)), measured)

        for role, column in singles.items():
            percent = in_percent and "return" in role
            column.add(decoded(source, layout, role, cells, percent), rows, mark, 1 if percent else 0.01)
        added = (c.add(labelled(source, c.position, cells[c.position]), rows, mark, 0.01) for c in others)
        parsed = [found for found in added if found is not None]
        # Growing in place moves no data, so the panel is in memory only once.
        values.resize((len(values) + len(rows), len(numeric)), refcheck=False)
        values[len(values) - len(rows) :] = _single_precision(source, numeric, parsed, rows).T
        held = [_holds(source, at, condition, cells[at], mark) for at, condition in layout.conditions]
        met.append(np.array(held, dtype=bool).reshape(len(held), len(rows)))
        numbers.append(rows)
        if mark == "." and not plain:
            plain |= {c.position for c in others if c.role in NUMERIC and not c.word_count} - as_typed
        tick()

    rows = np.concatenate(numbers)
    if not len(rows):
        raise ProblemError(422, "The file has a header but no rows. It needs a row for each asset and month.")
    for column in (*singles.values(), *others):
        column.settle(rows)
    all_met = np.concatenate(met, axis=1)
    return Rows(
        rows,
        {role: column.text() if column.texts else pl.concat(column.numbers) for role, column in singles.items()},
        {c.position: c.text().rechunk() for c in others if c.role == "label"},
        {c.position: numeric.index(c.position) for c in others if c.role == "characteristic"},
        values,
        all_met,
        np.logical_and.reduce(all_met[[not condition.month_before for _, condition in layout.conditions]]),
    )


def _holds(source: Source, at: int, condition: Condition, cells: pl.Series, mark: DecimalMark | None) -> Flags:
    return condition.holds(labelled(source, at, cells, as_number=condition.numbers is not None), mark).to_numpy()


def _single_precision(source: Source, positions: list[int], columns: list[pl.Series], rows: Integers) -> Floats:
    """(columns, rows)"""
    block = np.empty((len(columns), len(rows)), dtype=np.float32)
    with np.errstate(over="ignore"):
        for row, column in zip(block, columns, strict=True):
            # Adding zero turns -0.0 into 0.0, so that equal months have equal bytes.
            np.add(column.to_numpy(), 0, out=row, casting="same_kind")
    for at in np.flatnonzero(np.isinf(block).any(axis=1)):
        if len(huge := np.flatnonzero(np.isinf(block[at]) & np.isfinite(columns[at].to_numpy()))):
            cause = f"{columns[at][int(huge[0])]:g} is beyond the limit of {FLOAT32_MAX:.1e}. Rescale the column."
            raise source.fault(positions[at], int(rows[huge[0]]), cause)
    np.copyto(block, np.nan, where=~np.isfinite(block))
    return block


def _scalars(source: Source, position: int, cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested() or cells.dtype.is_extension() or cells.dtype in (pl.Duration, pl.Object):
        raise source.fault(position, 1, f"cells of type {cells.dtype} are neither numbers nor text. Use `ignore`.")
    try:
        return cells.cast(pl.String) if cells.dtype == pl.Binary else cells
    except pl.exceptions.ComputeError:
        raise source.fault(position, 1, "the column's bytes are not UTF-8 text. Use `ignore`.") from None
