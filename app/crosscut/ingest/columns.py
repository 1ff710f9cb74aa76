"""Give each column of a header its role."""

import re
from collections import Counter
from dataclasses import dataclass, field

from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.vendors import CRSP_SINGLES, SIZE_CHARACTERISTIC, VENDORS, Vendor, recognise
from crosscut.ingest.where import Condition, parse_where
from crosscut.problems import ProblemError
from crosscut_engine.names import listing, quote

MAX_NAME_LENGTH = 200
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
KEYS = ("date", "asset")
LISTS = {"labels": "label", "characteristics": "characteristic", "ignore": "ignored"}
# Codes are numeric, and are never characteristics unless listed as such. Nor are row numbers and spare identifiers.
USUAL_LABELS = ("industry", "ticker", "sic", "sic2", "siccd", "naics", "gics", "ff49", "shrcd", "exchcd")
NOT_DATA = re.compile(
    r"|unnamed: \d+|__index_level_\d+__|index|level_\d+|\.\.\.\d+|permco|gvkey|n?cusip|"
    + "|".join(USUAL_NAMES["date"] + USUAL_NAMES["asset"])
)


@dataclass(frozen=True)
class Layout:
    singles: dict[str, int]  # from a role in `USUAL_NAMES` or `CRSP_SINGLES` to its column's position
    # From a position to `characteristic`, `label`, or, where its cells will decide, `either` or `label_or_ignored`.
    others: dict[int, str] = field(default_factory=dict)
    conditions: list[tuple[int, Condition]] = field(default_factory=list)
    vendor: Vendor = field(default_factory=Vendor)
    coded: tuple[str, ...] = ()  # the roles that may hold CRSP's codes for a missing return


def is_header(cells: list[str], fields: UploadFields, keys: tuple[str, ...] = KEYS) -> bool:
    def known(role: str) -> set[str | None]:
        given = (getattr(fields, role) or "").strip().casefold() or None
        return {given, *USUAL_NAMES[role], *(vendor.singles.get(role) for vendor in VENDORS)}

    return all(known(role) & {cell.casefold() for cell in cells} for role in keys)


def lay_out(header: list[str], fields: UploadFields, shape: Shape | None = None) -> Layout:
    """A named column that is not here is passed over, because it may be in the upload's other file."""
    check_names(header)
    vendor, given = recognise(header), fields.model_dump(by_alias=True)
    places = {name.casefold(): position for position, name in enumerate(header)}
    listed = _listed(header, places, given)
    singles = _singles(header, places, given, listed, vendor)
    if shape:
        stored = dict.fromkeys(shape.ignored, "ignored") | dict.fromkeys(shape.labels, "label")
        stored |= dict.fromkeys(shape.characteristics, "characteristic")
        listed = {places[name.casefold()]: role for name, role in stored.items() if name.casefold() in places} | listed

    others = {}
    for position, name in enumerate(map(str.casefold, header)):
        if position in listed:
            others[position] = listed[position]
        elif position in singles.values() and name != SIZE_CHARACTERISTIC:
            continue
        elif name in USUAL_LABELS + vendor.labels:
            others[position] = "label"
        elif not (NOT_DATA.fullmatch(name) or vendor.ignores(name)):
            others[position] = "label_or_ignored" if fields.characteristics else "either"
    conditions = [(places.get(each.column.casefold()), each) for each in parse_where(fields.where)]
    from_crsp = "permno" in places and "return" in singles and singles["return"] == places.get("ret")
    return Layout(
        singles,
        {position: role for position, role in others.items() if role != "ignored"},
        [(position, condition) for position, condition in conditions if position is not None],
        vendor,
        ("return", "delisting_return") if from_crsp else ("delisting_return",),
    )


def named_columns(fields: UploadFields) -> list[tuple[str, str]]:
    """Each field, with each column that it names."""
    given = fields.model_dump(by_alias=True)
    return [
        *((role, given[role].strip()) for role in USUAL_NAMES if given[role]),
        *((name, column) for name in LISTS for column in split_names(given[name])),
        *(("where", condition.column) for condition in parse_where(fields.where)),
    ]


def split_names(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def check_names(header: list[str]) -> None:
    counts = Counter(name.casefold() for name in header)
    for name in filter(None, header):
        if len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise bad_column(name, f"has a name that is not text of up to {MAX_NAME_LENGTH} characters. Rename it.")
        if counts[name.casefold()] > 1:
            raise bad_column(name, "appears twice in the header. Rename or remove one of the two.")


def bad_column(name: str, cause: str) -> ProblemError:
    return ProblemError(422, f"Column {quote(name)} {cause}", column=name[:MAX_NAME_LENGTH])


def _listed(header: list[str], places: dict[str, int], given: dict[str, str | None]) -> dict[int, str]:
    listed: dict[int, str] = {}
    for name, role in LISTS.items():
        for position in (places[c.casefold()] for c in split_names(given[name]) if c.casefold() in places):
            if listed.setdefault(position, role) != role:
                raise bad_column(header[position], f"is listed as both {listed[position]} and {role}. Choose one.")
            if role == "characteristic" and header[position] in ("month", "asset"):
                raise bad_column(header[position], "has a name that results use for their own column. Rename it.")
    return listed


def _singles(
    header: list[str], places: dict[str, int], given: dict[str, str | None], listed: dict[int, str], vendor: Vendor
) -> dict[str, int]:
    named = {role: name.strip().casefold() for role in USUAL_NAMES if (name := given[role])}
    singles = {role: places[name] for role, name in named.items() if name in places}
    for position, count in Counter(singles.values()).items():
        if count > 1:
            raise bad_column(header[position], "is named by two fields. Give each role its own column.")

    free = {name: at for name, at in places.items() if at not in singles.values() and listed.get(at) != "ignored"}
    # Two files may call their keys by different names. No other column ever stands in for one that was named.
    for role in (role for role in USUAL_NAMES if role not in singles and (role in KEYS or role not in named)):
        if (found := _usual(header, free, role, vendor)) is not None:
            singles[role] = found
    crsp = {role: free[name] for role, name in vendor.singles.items() if role in CRSP_SINGLES and name in free}
    if "market_cap" in singles or "market_cap" in named or not {"price", "shares"} <= crsp.keys():
        crsp = {role: position for role, position in crsp.items() if role.startswith("delisting")}

    for role, position in singles.items():
        if position in listed and (role in (*KEYS, "return") or listed[position] == "ignored"):
            raise bad_column(header[position], f"is the {role} column, so it cannot be listed as {listed[position]}.")
    return singles | crsp


def _usual(header: list[str], free: dict[str, int], role: str, vendor: Vendor) -> int | None:
    found = [name for name in USUAL_NAMES[role] if name in free]
    # A return whose name states its timing was added on purpose, and so was a column with our own name for a role.
    if (own := vendor.singles.get(role)) in free and (role == "date" or found[:1] != [USUAL_NAMES[role][0]]):
        return free[own]
    if len(found) > 1 and found[0] != USUAL_NAMES[role][0]:
        choices = " or ".join(quote(header[free[name]]) for name in found)
        raise ProblemError(422, f"The {role} column could be {choices}. Name it with the `{role}` field.")
    return free[found[0]] if found else None


def require_role(header: list[str], layout: Layout, role: str, remedy: str = "") -> None:
    if role not in layout.singles:
        detail = (
            f"The file has no {role} column called {quote(USUAL_NAMES[role][0])}. "
            f"Name it with the `{role}` field{remedy}. The header has {listing(header)}."
        )
        raise ProblemError(422, detail)
