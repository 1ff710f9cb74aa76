"""Read a file of factor returns: a row a month, and a column for each factor."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from crosscut.factors.schemas import FactorFields, is_risk_free
from crosscut.ingest.columns import Layout, check_names
from crosscut.ingest.factor_blocks import FirstTable, first_table
from crosscut.ingest.factor_layouts import factor_columns, header_score, is_in_percent, load_table
from crosscut.ingest.forms.containers import Upload, unpack
from crosscut.ingest.forms.opening import open_source, open_typed, parsing
from crosscut.ingest.keys import parse_months
from crosscut.ingest.rows import read_rows
from crosscut.ingest.schemas import Unit
from crosscut.ingest.source import Source, bad_column
from crosscut.ingest.units import HIGHEST_RISK_FREE, jumps, risk_free_warnings, sizes
from crosscut.ingest.values import FRENCH_MISSING, PERCENT_MEDIAN, Values
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.months import format_month
from crosscut_engine.series import on_calendar

# Kenneth French's, and Pastor and Stambaugh's.
MISSING_CODES = [FRENCH_MISSING, -999, -99]
# This many values show what kind of column they are in.
TELLING_MONTHS = 6
# A rate in decimals that has been divided by 100 again is under this. Real ones were, from 2009 to 2015.
SMALLEST_RISK_FREE = 0.00005


@dataclass(frozen=True)
class CheckedFactors:
    first_month: int  # in which the first returns were earned
    columns: list[str]
    values: Floats  # (calendar months, factors), in decimals
    unit: str
    warnings: list[str] = field(default_factory=list)

    @property
    def last_month(self) -> int:
        return self.first_month + len(self.values) - 1


def read_factors(upload: Upload, fields: FactorFields, stored: CheckedFactors | None = None) -> CheckedFactors:
    """For an append, the unit of what is `stored` holds where neither the fields nor the file give one."""
    score = partial(header_score, fields=fields)
    with parsing():
        upload = unpack(upload.opened_with(fields), score)
        upload.limits.check("max_factor_bytes", upload.path.stat().st_size, "Send monthly returns")
        # A small Parquet file can hold a large table, and this one is read whole.
        upload = replace(upload, limits=upload.limits.model_copy(update={"max_cells": upload.limits.max_factor_bytes}))
        first = FirstTable(upload, "", []) if open_typed(upload) else first_table(upload, score)
        source = open_source(first.upload, score)
        check_names(source.header)
        table = load_table(source, fields, appending=stored is not None)
        positions = factor_columns(table, stored.columns if stored else ())
    in_percent = is_in_percent(first.preamble, source.header) or (stored is not None and stored.unit == "percent")
    # Each factor is read as a panel's returns are, so that the same spellings pass and the same faults are named.
    roles = ["return", *(f"return {number}" for number in range(1, len(positions)))]
    layout = Layout({"date": table.date, **dict(zip(roles, positions, strict=True))}, year=table.year)
    factors = _read(table.as_source(), layout, roles, fields.unit or ("percent" if in_percent else None))
    return replace(factors, warnings=first.warnings + factors.warnings)


def _read(source: Source, layout: Layout, roles: list[str], unit: Unit | None) -> CheckedFactors:
    check_names(source.header)
    rows = read_rows(source, layout, unit == "percent", lambda: None)
    rows.singles.update({role: rows.singles[role].replace(MISSING_CODES, None) for role in roles})
    dates = parse_months(source, layout, rows)
    months, order = dates.months, np.argsort(dates.months, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(months[order]) == 0)):
        second = order[repeats[0] + 1]
        cause = f"{format_month(int(months[second]))} appears twice. Factors are monthly: keep one row a month."
        raise source.fault(layout.singles["date"], int(rows.numbers[second]), cause)

    values = Values(source, layout, rows, unit)
    names = {role: source.header[layout.singles[role]] for role in roles}
    _check_units(values, [role for role in roles if not is_risk_free(names[role])], months, order)
    read = [(_risk_free if is_risk_free(name) else _factor)(values, role, name) for role, name in names.items()]
    calendar = on_calendar(months[order], np.column_stack(read)[order])
    warnings = [*dates.warnings, *values.warnings]
    return CheckedFactors(int(months.min()), list(names.values()), calendar, unit or "decimal", warnings)


def _check_units(values: Values, roles: Collection[str], months: Integers, order: Integers) -> None:
    """Each factor alone, and then all together, which shows a change in a single month."""
    if not roles:
        return
    written = np.column_stack([values.as_written(role) for role in roles])[order]
    for jump in jumps(months[order].tolist(), (sizes(row[:, None]) for row in written)):
        values.check_one_unit(list(roles)[jump.column], jump)
    for jump in jumps(months[order].tolist(), (sizes(row[None]) for row in written)):
        values.check_one_unit(next(iter(roles)), jump)


def _factor(values: Values, role: str, name: str) -> Floats:
    written = values.as_written(role)
    known = written[np.isfinite(written)]
    if len(known) >= TELLING_MONTHS and known.min() >= 0 and known.any():
        is_level = values.unit == "percent" and np.median(known) / 100 > PERCENT_MEDIAN
        if is_level or (known == known.round()).all():
            raise bad_column(name, "holds counts, codes or levels, and not returns. List it in `ignore`.")
    return values.returns(role)


def _risk_free(values: Values, role: str, name: str) -> Floats:
    """It is far smaller than a return, so in percent it still passes for one."""
    written = values.as_written(role)
    rates = written[written > 0]
    # French's rate was 0.00 or 0.01 percent for years on end.
    in_hundredths = len(rates) >= TELLING_MONTHS and np.allclose(rates, rates.round(2))
    if values.unit is None and (in_hundredths or (rates > HIGHEST_RISK_FREE).any()):
        raise bad_column(
            name,
            f"reaches {rates.max():g}, which as a month's risk-free rate looks like percent, or like an annual rate. "
            "Set `unit` to `percent`, or to `decimal` if it truly is that high, and divide an annual rate by 12.",
        )
    decimals = values.returns(role, smallest=SMALLEST_RISK_FREE)
    values.warnings += risk_free_warnings(decimals)
    return decimals
