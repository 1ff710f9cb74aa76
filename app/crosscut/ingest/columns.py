"""Give each column of a header its role."""

from collections import Counter
from dataclasses import dataclass, field

from crosscut.ingest.names import (
    KEYS,
    NOT_DATA,
    OWN_EXCESS_RETURNS,
    RAW_RETURNS,
    USUAL_LABELS,
    USUAL_NAMES,
    date_columns,
    find,
    names_for,
    split_names,
    year_column,
)
from crosscut.ingest.roles import choose_singles, named_singles
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.source import MAX_NAME_LENGTH, bad_column
from crosscut.ingest.vendors import SIZE_CHARACTERISTIC, VENDORS, Vendor, recognise
from crosscut.ingest.where import Condition, parse_where
from crosscut.problems import ProblemError
from crosscut_engine.names import listing, quote

LISTS = {"labels": "label", "characteristics": "characteristic", "ignore": "ignored"}


@dataclass(frozen=True)
class Layout:
    singles: dict[str, int]  # from a role that only one column has, such as `date`, to that column's position
    # From a position to `characteristic`, `label`, or, where its cells will decide, `either` or `label_or_ignored`.
    others: dict[int, str] = field(default_factory=dict)
    conditions: list[tuple[int, Condition]] = field(default_factory=list)
    vendor: Vendor = field(default_factory=Vendor)
    coded: tuple[str, ...] = ()  # the roles that may hold CRSP's codes for a missing return
    year: int | None = None  # the position of the years, if the date column may hold only the months' numbers
    local_midnights: bool | None = None  # as in `Shape`, or None if the file is to settle it


def header_score(cells: list[str], fields: UploadFields, keys: tuple[str, ...] = KEYS) -> float:
    """The share of the key columns that a line has."""
    named = named_singles(cells, fields)

    def has(role: str) -> bool:
        vendors = (name for vendor in VENDORS for name in vendor.columns(role))
        return bool(find(cells, [*([named[role]] if role in named else []), *names_for(role), *vendors]))

    return sum(map(has, keys)) / len(keys)


def lay_out(header: list[str], fields: UploadFields, shape: Shape | None = None) -> Layout:
    """A named column that is not here is passed over, because it may be in the upload's other file."""
    vendor = recognise(header)
    places = {name.casefold(): position for position, name in enumerate(header)}
    listed = _listed(header, places, fields)
    singles = choose_singles(header, fields, listed, vendor, shape)
    year = year_column(header, fields.date, singles.get("date"))
    if shape:
        stored = dict.fromkeys(shape.ignored, "ignored") | dict.fromkeys(shape.labels, "label")
        stored |= dict.fromkeys(shape.characteristics, "characteristic")
        listed = {places[name.casefold()]: role for name, role in stored.items() if name.casefold() in places} | listed

    others = {}
    spare = {year, *([] if fields.return_ else _other_returns(header, singles))}
    for position, name in enumerate(map(str.casefold, header)):
        has_role = position in singles.values()
        if position in listed:
            others[position] = listed[position]
        elif name in vendor.labels and not (shape and has_role):
            others[position] = "label"
        elif position in spare or (has_role and name != SIZE_CHARACTERISTIC):
            continue
        elif name in USUAL_LABELS:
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
        year,
        shape.local_midnights if shape else None,
    )


def named_columns(header: list[str], fields: UploadFields) -> list[tuple[str, str]]:
    """Each field, with each column that it names."""
    return [
        *(("date", year) for year in date_columns(header, fields.date)[:-1]),
        *named_singles(header, fields).items(),
        *((name, column) for name in LISTS for column in split_names(getattr(fields, name))),
        *(("where", condition.column) for condition in parse_where(fields.where)),
    ]


def check_names(header: list[str]) -> None:
    counts = Counter(name.casefold() for name in header)
    for name in filter(None, header):
        if len(name) > MAX_NAME_LENGTH or "\0" in name:
            raise bad_column(name, f"has a name that is not text of up to {MAX_NAME_LENGTH} characters. Rename it.")
        if counts[name.casefold()] > 1:
            raise bad_column(name, "appears twice in the header. Rename or remove one of the two.")


def require_role(header: list[str], layout: Layout, role: str, remedy: str = "") -> None:
    if role not in layout.singles:
        detail = (
            f"The file has no {role} column called {quote(USUAL_NAMES[role][0])}. "
            f"Name it with the `{role}` field{remedy}. The header has {listing(header)}."
        )
        raise ProblemError(422, detail)


def _other_returns(header: list[str], singles: dict[str, int]) -> list[int]:
    """Where a file has the same return both raw and in excess, the one that is not the target is no characteristic."""
    same = find(header, RAW_RETURNS) + find(header, OWN_EXCESS_RETURNS)
    return same if singles.get("return") in same else []


def _listed(header: list[str], places: dict[str, int], fields: UploadFields) -> dict[int, str]:
    listed: dict[int, str] = {}
    for name, role in LISTS.items():
        for position in (places[c.casefold()] for c in split_names(getattr(fields, name)) if c.casefold() in places):
            if listed.setdefault(position, role) != role:
                raise bad_column(header[position], f"is listed as both {listed[position]} and {role}. Choose one.")
            if role == "characteristic" and header[position] in ("month", "asset"):
                raise bad_column(header[position], "has a name that results use for their own column. Rename it.")
    return listed
