"""A unit's outputs."""

import platform
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.metadata import version

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit
from crosscut.models.plan import Part
from crosscut.models.sharing import link_outputs, made_keys
from crosscut.store.database import Store, upsert
from crosscut.store.tables import ModelVersion, Output

LIBRARIES = ("crosscut", "torch", "numpy", "scipy", "scikit-learn")


def find_outputs(session: Session, parts: Iterable[Part]) -> dict[str, Output]:
    found = session.scalars(select(Output).where(Output.key.in_({part.key for part in parts})))
    return {output.key: output for output in found}


def not_yet_made(store: Store, parts: Sequence[Part]) -> list[Part]:
    with store.read() as session:
        made = made_keys(session, parts)
    return [part for part in parts if part.key not in made]


def save_outputs(job_id: str, parts: Sequence[Part], outputs: list[Output]) -> Commit:
    """Store the new `outputs`, and link the job's version to all the unit's `parts`, whoever made them."""
    # Writers insert in one order, so they cannot deadlock.
    rows = [
        {"key": output.key, "block": output.block, "ids": output.ids, "details": output.details}
        for output in sorted(outputs, key=lambda output: output.key)
    ]

    def commit(session: Session) -> None:
        if rows:
            session.execute(upsert(session, Output).on_conflict_do_nothing(), rows)
        link_outputs(session, session.scalars(select(ModelVersion.id).filter_by(job_id=job_id)).one(), parts)

    return commit


@cache
def libraries() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
