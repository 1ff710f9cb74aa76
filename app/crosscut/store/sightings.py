"""What each name meant when the current request looked it up.

A name can be deleted and used again between any two queries, and SQLite reuses row ids too. A name with its time of
creation is never repeated, so that is a thing's identity. Every look-up by name notes it here. A reply is checked
against these before it is sent, and a job before it is committed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# By the path of a panel, a model or some factors, the time at which it was created.
Identities = dict[str, float]

_seen: ContextVar[Identities] = ContextVar("seen")


@contextmanager
def noting_sightings() -> Iterator[Identities]:
    """The dictionary fills as the block runs, and as any thread does that shares its context."""
    seen: Identities = {}
    token = _seen.set(seen)
    try:
        yield seen
    finally:
        _seen.reset(token)


def note_sighting(path: str, created_at: float) -> None:
    """Only the first counts: if a later one differs, the first has been deleted."""
    sightings().setdefault(path, created_at)


def sightings() -> Identities:
    """Outside a request, there are none."""
    return _seen.get({})
