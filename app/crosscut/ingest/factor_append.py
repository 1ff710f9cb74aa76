"""Adding a file of factors to those that are stored."""

import numpy as np

from crosscut.factors.schemas import is_risk_free
from crosscut.ingest.factors import CheckedFactors
from crosscut.ingest.source import bad_column
from crosscut.ingest.units import RETURN_SCALE
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats, mean_of_known
from crosscut_engine.months import format_month
from crosscut_engine.names import listing, quote

# A percent divided by 100 need not have the same last bit as the decimal.
SAME = 1e-12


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
    return CheckedFactors(first, stored.columns, after, new.unit, new.warnings)


def first_restated_rate(stored: CheckedFactors, appended: CheckedFactors) -> int | None:
    """The first stored month whose risk-free rate an append has changed."""
    columns, start = list(map(is_risk_free, stored.columns)), stored.first_month - appended.first_month
    changes = appended.values[start : start + len(stored.values), columns] - stored.values[:, columns]
    return next((stored.first_month + int(at) for at in np.flatnonzero((np.abs(changes) > SAME).any(axis=1))), None)


def _check_scale(before: Floats, after: Floats) -> None:
    """One month in percent can look like decimals, and the reverse. The most volatile factor shows which it is."""
    usual, now = (np.nanmax(mean_of_known(np.abs(values)), initial=0) for values in (before, after))
    if now and not usual / RETURN_SCALE <= now <= usual * RETURN_SCALE:
        cause = f"The file's returns are about {now:.2g} in size, and the stored ones {usual:.2g}."
        raise ProblemError(422, f"{cause} Set `unit` to say whether these are `percent` or `decimal`.")
