"""Matching the names that users type, in any case, to the ones that are stored."""

from collections.abc import Iterable, Sequence

from crosscut.problems import ProblemError, quote

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$"
LISTED = 20


def position_of(name: str, names: Sequence[str], noun: str) -> int:
    for position, candidate in enumerate(names):
        if candidate.casefold() == name.casefold():
            return position
    raise ProblemError(422, f"There is no {noun} {quote(name)}. Choose from {listing(names)}.")


def positions_of(wanted: Iterable[str] | None, names: Sequence[str], noun: str = "characteristic") -> list[int]:
    """In the order of `names`. All of them, if none is wanted."""
    return sorted({position_of(name, names, noun) for name in wanted or ()} or range(len(names)))


def listing(names: Sequence[str]) -> str:
    return ", ".join(map(quote, names[:LISTED])) + (" and more" if len(names) > LISTED else "")
