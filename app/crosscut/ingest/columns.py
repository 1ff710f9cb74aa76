"""Give each column of a header its role."""

import re
from collections import Counter
from dataclasses import dataclass

from crosscut.ingest.schemas import Timing, UploadFields
from crosscut.names import listing
from crosscut.problems import ProblemError, quote

MAX_COLUMNS, MAX_NAME_LENGTH = 2000, 200
NEXT_RETURNS = ("ret_next", "return_next", "next_ret", "next_return", "ret_lead1m", "ret_exc_lead1m")
# The names that need no field. The first wins; otherwise a file may have only one of them.
USUAL_NAMES = {
    "date": ("date", "month", "yyyymm", "eom"),
    "asset": ("asset", "permno", "id", "ticker"),
    "return": (*NEXT_RETURNS, "ret", "return"),
    "market_cap": ("mktcap", "market_cap"),
    "half_spread": ("half_spread",),
    "nyse": ("nyse",),
}
REQUIRED = ("date", "asset", "return")
LISTS = {"labels": "label", "characteristics": "characteristic", "ignore": "ignored"}
USUAL_LABELS = ("industry", "ticker")
# Row numbers and spare identifiers are often numeric, and are never characteristics unless listed as such.
NOT_DATA = re.compile(
    r"|unnamed: \d+|__index_level_\d+__|index|level_\d+|\.\.\.\d+|permco|gvkey|n?cusip|"
    + "|".join(USUAL_NAMES["date"] + USUAL_NAMES["asset"])
)


@dataclass(frozen=True)
class Layout:
    singles: dict[str, int]  # from a role in `USUAL_NAMES` to its column's position
    # From a position to `characteristic`, `label`, or, where its cells will decide, `either` or `label_or_ignored`.
    others: dict[int, str]
    timing: Timing


def is_header(cells: list[str], fields: UploadFields) -> bool:
    names = {cell.casefold() for cell in cells}
    return all(
        names & ({given.strip().casefold()} if given else set(USUAL_NAMES[role]))
        for role, given in (("date", fields.date), ("asset", fields.asset))
    )


def lay_out(header: list[str], fields: UploadFields) -> Layout:
    check_names(header)
    given = fields.model_dump(by_alias=True)
    named_singles = {role: _find(header, given[role], role) for role in USUAL_NAMES if given[role]}
    listed = _listed(header, given)
    for position, count in Counter(named_singles.values()).items():
        if count > 1:
            raise _bad_column(header[position], "is named by two fields. Give each role its own column.")

    free = {
        name.casefold(): position
        for position, name in enumerate(header)
        if position not in named_singles.values() and listed.get(position) != "ignored"
    }
    usual = {role: _usual(header, free, role) for role in USUAL_NAMES if role not in named_singles}
    singles = named_singles | {role: position for role, position in usual.items() if position is not None}
    for role, position in singles.items():
        if position in listed and (role in REQUIRED or listed[position] == "ignored"):
            raise _bad_column(header[position], f"is the {role} column, so it cannot be listed as {listed[position]}.")

    others = {}
    for position, name in enumerate(header):
        if position in listed:
            others[position] = listed[position]
        elif position in singles.values():
            continue
        elif name.casefold() in USUAL_LABELS:
            others[position] = "label"
        elif not NOT_DATA.fullmatch(name.casefold()):
            others[position] = "label_or_ignored" if fields.characteristics else "either"
    others = {position: role for position, role in others.items() if role != "ignored"}
    return Layout(singles, others, fields.timing or _stated_timing(header[singles["return"]]))


def check_names(header: list[str]) -> None:
    if len(header) > MAX_COLUMNS:
        raise ProblemError(422, f"The file has {len(header)} columns, and the limit is {MAX_COLUMNS}. Remove some.")
    counts = Counter(name.casefold() for name in header)
    for name in filter(None, header):
        if len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise _bad_column(name, f"has a name that is not text of up to {MAX_NAME_LENGTH} characters. Rename it.")
        if counts[name.casefold()] > 1:
            raise _bad_column(name, "appears twice in the header. Rename or remove one of the two.")


def _listed(header: list[str], given: dict[str, str | None]) -> dict[int, str]:
    listed: dict[int, str] = {}
    for field, role in LISTS.items():
        for name in filter(str.strip, (given[field] or "").split(",")):
            position = _find(header, name, field)
            if listed.setdefault(position, role) != role:
                raise _bad_column(header[position], f"is listed as both {listed[position]} and {role}. Choose one.")
            if role == "characteristic" and header[position] in ("month", "asset"):
                raise _bad_column(header[position], "has a name that results use for their own column. Rename it.")
    return listed


def _find(header: list[str], name: str, field: str) -> int:
    for position, candidate in enumerate(header):
        if candidate.casefold() == name.strip().casefold():
            return position
    raise _bad_column(
        name, f"is named by the `{field}` field, but is not in the file. The header has {listing(header)}."
    )


def _usual(header: list[str], free: dict[str, int], role: str) -> int | None:
    found = [name for name in USUAL_NAMES[role] if name in free]
    if len(found) > 1 and found[0] != USUAL_NAMES[role][0]:
        choices = " or ".join(quote(header[free[name]]) for name in found)
        raise ProblemError(422, f"The {role} column could be {choices}. Name it with the `{role}` field.")
    if not found and role in REQUIRED:
        detail = (
            f"The file has no {role} column called {quote(USUAL_NAMES[role][0])}. "
            f"Name it with the `{role}` field. The header has {listing(header)}."
        )
        raise ProblemError(422, detail)
    return free[found[0]] if found else None


def _stated_timing(return_column: str) -> Timing:
    if return_column.casefold() in NEXT_RETURNS:
        return "next"
    raise _bad_column(
        return_column,
        "does not say which month its returns belong to. Set `timing`: `next` if they follow the row's date, `same` if "
        "they and the characteristics are the row's own month's, or `lagged` if the characteristics are lagged.",
    )


def _bad_column(name: str, cause: str) -> ProblemError:
    return ProblemError(422, f"Column {quote(name)} {cause}", column=name[:MAX_NAME_LENGTH])
