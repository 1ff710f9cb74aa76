"""Read a file of factor returns: a row a month, and a column for each factor."""

import re
from dataclasses import dataclass

import numpy as np

from crosscut.factors.schemas import FactorFields
from crosscut.ingest.columns import NOT_DATA, USUAL_NAMES, Layout, check_names
from crosscut.ingest.forms.containers import Upload, unpack
from crosscut.ingest.forms.opening import open_source, parsing
from crosscut.ingest.keys import parse_months
from crosscut.ingest.rows import read_rows
from crosscut.ingest.schemas import Unit
from crosscut.ingest.source import Source
from crosscut.ingest.values import Values
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats
from crosscut_engine.months import format_month
from crosscut_engine.names import listing
from crosscut_engine.series import on_calendar

MAX_FACTORS = 200
# Kenneth French's files have a preamble that names CRSP, returns in percent, and annual returns after the monthly ones.
FRENCH_PREAMBLE = re.compile(rb"This file was created[^\n]*(CRSP|Bloomberg|database)", re.IGNORECASE)
FRENCH_ENDING = re.compile(rb'^[\s",;]*(Annual Factors|Copyright)', re.MULTILINE)
FRENCH_MISSING = (-99.99, -999)


@dataclass(frozen=True)
class CheckedFactors:
    first_month: int  # in which the first returns were earned
    columns: list[str]
    values: Floats  # (calendar months, factors), in decimals
    unit: str

    @property
    def last_month(self) -> int:
        return self.first_month + len(self.values) - 1


def read_factors(upload: Upload, fields: FactorFields, usual_unit: str | None = None) -> CheckedFactors:
    """`usual_unit` holds where neither the fields nor the file give one."""

    def is_header(cells: list[str]) -> bool:
        return _date_column(cells, fields) is not None

    with parsing():
        unpack(upload, is_header)
    upload.limits.check("max_factor_bytes", upload.path.stat().st_size, "Send monthly returns")
    content = upload.path.read_bytes()
    french = FRENCH_PREAMBLE.search(content[:200])
    if french and (ending := FRENCH_ENDING.search(content)):
        upload.path.write_bytes(content[: ending.start()])
    return _read(
        open_source(upload, is_header),
        fields,
        fields.unit or ("percent" if french or usual_unit == "percent" else None),
    )


def _date_column(header: list[str], fields: FactorFields) -> int | None:
    names = [name.casefold() for name in header]
    for name in [fields.date.casefold()] if fields.date else USUAL_NAMES["date"]:
        if name in names and len(names) > 1:
            return names.index(name)
    return 0 if not fields.date and len(names) > 1 and not names[0] and names[1] else None


def _read(source: Source, fields: FactorFields, unit: Unit | None) -> CheckedFactors:
    check_names(source.header)
    date = _date_column(source.header, fields)
    if date is None:
        raise ProblemError(422, f"The date column was not found. Name it with `date`, from {listing(source.header)}.")
    positions = [at for at, name in enumerate(source.header) if at != date and not NOT_DATA.fullmatch(name.casefold())]
    if not 0 < len(positions) <= MAX_FACTORS:
        raise ProblemError(422, f"The file has {len(positions)} factors. It needs from 1 to {MAX_FACTORS}.")
    # Each factor is read as a panel's returns are, so that the same spellings pass and the same faults are named.
    roles = ["return", *(f"return {number}" for number in range(1, len(positions)))]
    layout = Layout({"date": date, **dict(zip(roles, positions, strict=True))})
    rows = read_rows(source, layout, unit == "percent", lambda: None)
    rows.singles.update({role: rows.singles[role].replace(list(FRENCH_MISSING), None) for role in roles})
    read = [Values(source, layout, rows, unit).returns(role) for role in roles]

    months, _ = parse_months(source, layout, rows)
    order = np.argsort(months, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(months[order]) == 0)):
        second = order[repeats[0] + 1]
        cause = f"{format_month(int(months[second]))} appears twice. Factors are monthly: keep one row a month."
        raise source.fault(date, int(rows.numbers[second]), cause)
    calendar = on_calendar(months[order], np.column_stack(read)[order])
    return CheckedFactors(int(months.min()), [source.header[at] for at in positions], calendar, unit or "decimal")
