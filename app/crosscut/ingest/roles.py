"""Choose the one column that is the date, the one that is the return, and so on."""

from collections import Counter
from collections.abc import Mapping

from crosscut.ingest.names import (
    KEYS,
    OWN_EXCESS_RETURNS,
    RAW_RETURNS,
    SPARE_NAMES,
    USUAL_NAMES,
    date_columns,
    find,
    is_one_of,
)
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.source import bad_column
from crosscut.ingest.vendors import CAP_PARTS, DELISTING_ROLES, Vendor
from crosscut.problems import ProblemError
from crosscut_engine.names import quote


def choose_singles(
    header: list[str], fields: UploadFields, listed: Mapping[int, str], vendor: Vendor, shape: Shape | None
) -> dict[str, int]:
    """From each role to its column's position. `listed` has the roles that the fields' lists give."""
    named = named_singles(header, fields)
    places = {name.casefold(): position for position, name in enumerate(header)}
    singles = {role: places[name.casefold()] for role, name in named.items() if name.casefold() in places}
    for position, count in Counter(singles.values()).items():
        if count > 1:
            raise bad_column(header[position], "is named by two fields. Give each role its own column.")

    free = {name: at for name, at in places.items() if at not in singles.values() and listed.get(at) != "ignored"}
    # Two files may call their keys by different names. No other column ever stands in for one that was named.
    wanted = [role for role in USUAL_NAMES if role not in singles and (role in KEYS or role not in named)]
    for role in (*wanted, *DELISTING_ROLES, *CAP_PARTS):
        found = _settled(role, free, shape) if shape and role not in KEYS else None
        if found is None:
            found = _usual(header, _open_to(role, free, shape), role, vendor, bool(fields.risk_free))
        if found is not None:
            singles[role] = found

    unused: list[str] = []
    if "market_cap" in singles or "market_cap" in named or not singles.keys() >= set(CAP_PARTS):
        unused += CAP_PARTS
    if "return" in singles and header[singles["return"]].casefold() in vendor.with_delistings:
        unused += [] if shape and "delisting_return" in shape.singles else ["delisting_return"]
    for role, position in singles.items():
        if position in listed and role in USUAL_NAMES and (role in (*KEYS, "return") or listed[position] == "ignored"):
            raise bad_column(header[position], f"is the {role} column, so it cannot be listed as {listed[position]}.")
    return {role: position for role, position in singles.items() if role not in unused}


def named_singles(header: list[str], fields: UploadFields) -> dict[str, str]:
    given = fields.model_dump(by_alias=True)
    named = {role: name.strip() for role in USUAL_NAMES if (name := given[role])}
    return named | ({"date": date_columns(header, fields.date)[-1]} if "date" in named else {})


def _settled(role: str, free: Mapping[str, int], shape: Shape) -> int | None:
    return free.get(shape.singles[role].casefold()) if role in shape.singles else None


def _open_to(role: str, free: Mapping[str, int], shape: Shape | None) -> Mapping[str, int]:
    """A column that the panel has in another role keeps that role. A delisting flag only ever removes rows."""
    if shape is None or role in (*KEYS, "delisting_flag", *shape.singles):
        return free
    taken = {name.casefold() for name in shape.characteristics + shape.labels + shape.ignored}
    return {name: at for name, at in free.items() if name not in taken}


def _usual(header: list[str], free: Mapping[str, int], role: str, vendor: Vendor, wants_raw: bool) -> int | None:
    def among_free(names: tuple[str, ...]) -> list[int]:
        return [list(free.values())[at] for at in find(free, names)]

    usual = USUAL_NAMES.get(role, ())
    found = among_free(usual)
    has_first = bool(found) and is_one_of(header[found[0]], usual[:1])
    only_raw = role == "return" and all(is_one_of(header[at], RAW_RETURNS) for at in found)
    # The target is an excess return, so one that is given beside the raw return is meant.
    if only_raw and not wants_raw and (excess := among_free(OWN_EXCESS_RETURNS)):
        return excess[0]
    # A return whose name states its timing was added on purpose, and so was a column with our own name for a role.
    if (own := [free[name] for name in vendor.columns(role) if name in free]) and (role == "date" or not has_first):
        return own[0]
    if len(found) > 1 and not has_first:
        choices = " or ".join(quote(header[at]) for at in found)
        raise ProblemError(422, f"The {role} column could be {choices}. Name it with the `{role}` field.")
    return next(iter(found or among_free(SPARE_NAMES.get(role, ()))), None)
