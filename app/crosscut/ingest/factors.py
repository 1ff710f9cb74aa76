"""Read a file of factor returns: a row a month, and a column for each factor."""

import re
from dataclasses import dataclass

import numpy as np

from crosscut.factors.schemas import FactorFields
from crosscut.ingest.breaks import RETURN_SCALE
from crosscut.ingest.columns import NOT_DATA, USUAL_NAMES, Layout, bad_column, check_names
from crosscut.ingest.forms.containers import Upload, unpack
from crosscut.ingest.forms.opening import open_source, parsing
from crosscut.ingest.keys import parse_months
from crosscut.ingest.rows import read_rows
from crosscut.ingest.schemas import Unit
from crosscut.ingest.source import Source
from crosscut.ingest.values import Values
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats, mean_of_known
from crosscut_engine.months import format_month
from crosscut_engine.names import listing, quote
from crosscut_engine.series import on_calendar

MAX_FACTORS = 200
# Kenneth French's files have a preamble that names CRSP, returns in percent, and annual returns after the monthly ones.
FRENCH_PREAMBLE = re.compile(rb"This file was created[^\n]*(CRSP|Bloomberg|database)", re.IGNORECASE)
FRENCH_ENDING = re.compile(rb'^[\s",;]*(Annual Factors|Copyright)', re.MULTILINE)
FRENCH_MISSING = (-99.99, -999)
# A percent divided by 100 need not have the same last bit as the decimal.
SAME = 1e-12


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


def append_factors(
    stored: CheckedFactors, new: CheckedFactors, restate: bool, allow_gap: bool, unit_stated: bool
) -> CheckedFactors:
    """A file may repeat stored months, as a new download does, but only `restate` lets it change them."""
    ours, theirs = ({name.casefold(): name for name in each.columns} for each in (stored, new))
    for name in sorted(ours.keys() ^ theirs.keys()):
        cause = "is missing from the file" if name in ours else "is not among the stored factors"
        raise bad_column((ours | theirs)[name], f"{cause}. Send the columns {listing(stored.columns)}.")
    if new.first_month > stored.last_month + 1 and not allow_gap:
        gap = f"The factors would have a gap at {format_month(stored.last_month + 1)}."
        raise ProblemError(422, f"{gap} Append that first, or set `allow_gap` to true.")
    first, last = min(stored.first_month, new.first_month), max(stored.last_month, new.last_month)
    before, after = (
        np.pad(each.values, ((each.first_month - first, last - each.last_month), (0, 0)), constant_values=np.nan)
        for each in (stored, new)
    )
    after = after[:, [list(theirs).index(name) for name in ours]]
    if not unit_stated:
        _check_scale(before, after)
    after = np.where(np.isnan(after), before, after)
    if not restate:
        if len(changed := np.argwhere(np.abs(after - before) > SAME)):
            month, name = format_month(first + int(changed[0, 0])), stored.columns[changed[0, 1]]
            detail = f"{month} is stored already, with another {quote(name)}. Leave it out, or set `restate` to true."
            raise ProblemError(409, detail, column=name)
        after = np.where(np.isnan(before), after, before)
        if np.isfinite(after).sum() == np.isfinite(before).sum():
            raise ProblemError(422, f"The file adds nothing: {format_month(new.last_month)} is stored already.")
    return CheckedFactors(first, stored.columns, after, new.unit)


def _check_scale(before: Floats, after: Floats) -> None:
    """One month in percent can look like decimals, and the reverse. The most volatile factor shows which it is."""
    usual, now = (np.nanmax(mean_of_known(np.abs(values)), initial=0) for values in (before, after))
    if now and not usual / RETURN_SCALE <= now <= usual * RETURN_SCALE:
        cause = f"The file's returns are about {now:.2g} in size, and the stored ones {usual:.2g}."
        raise ProblemError(422, f"{cause} Set `unit` to say whether these are `percent` or `decimal`.")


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
