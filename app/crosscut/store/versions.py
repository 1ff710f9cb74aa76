from collections.abc import Sequence
from typing import TypeVar

from crosscut.problems import ProblemError
from crosscut.store.tables import Version

V = TypeVar("V", bound=Version)


def choose_version(versions: Sequence[V], number: int | None, owner: str) -> V:
    """The published version with that number or, with none, the newest. `versions` are newest first."""
    wanted = [version for version in versions if number in (None, version.number)]
    if not wanted:
        raise ProblemError(404, f"{owner} has no version {number}. Its newest is {versions[0].number}.")
    for version in wanted:
        if version.published_at is not None:
            return version
    raise ProblemError(409, f"{owner} is not finished. See GET /v1/jobs/{wanted[0].job_id}?wait=60.")
