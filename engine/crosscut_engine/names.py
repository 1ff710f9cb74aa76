"""Matching the names that users type, in any case, and quoting them in messages."""

from collections.abc import Iterable, Sequence

from crosscut_engine.errors import InputError

LISTED, QUOTED_LENGTH = 20, 60


def position_of(name: str, names: Sequence[str], noun: str = "characteristic") -> int:
    for position, candidate in enumerate(names):
        if candidate.casefold() == name.casefold():
            return position
    raise InputError(f"There is no {noun} {quote(name)}. Choose from {listing(names)}.")


def positions_of(wanted: Iterable[str] | None, names: Sequence[str], noun: str = "characteristic") -> list[int]:
    """In the order of `names`. All of them, if none is wanted."""
    return sorted({position_of(name, names, noun) for name in wanted or ()} or range(len(names)))


def refuse_repeats(names: Iterable[str], field: str) -> None:
    seen: set[str] = set()
    for name in names:
        if name.casefold() in seen:
            raise InputError(f"Characteristic {quote(name)} appears twice in `{field}`. Give it once.")
        seen.add(name.casefold())


def listing(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names[:LISTED])) + (" and more" if len(names) > LISTED else "")


def quote(value: object) -> str:
    """A user's text, short enough and escaped enough for a message."""
    text = str(value)
    return repr(text if len(text) <= QUOTED_LENGTH else text[:QUOTED_LENGTH] + "...")
