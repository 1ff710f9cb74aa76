"""Outputs are shared by key, so work that any model has already done is not done again."""

from collections.abc import Iterable, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.jobs.leases import Commit
from crosscut.models.plan import Part
from crosscut.store.database import Store, upsert
from crosscut.store.tables import Output


def find_outputs(session: Session, parts: Iterable[Part]) -> dict[str, Output]:
    found = session.scalars(select(Output).where(Output.key.in_({part.key for part in parts})))
    return {output.key: output for output in found}


def not_yet_made(store: Store, parts: Sequence[Part]) -> list[Part]:
    with store.read() as session:
        made = find_outputs(session, parts)
    return [part for part in parts if part.key not in made]


def save_outputs(outputs: list[Output]) -> Commit:
    # Writers insert in one order, so they cannot deadlock.
    rows = [
        {"key": output.key, "block": output.block, "ids": output.ids, "details": output.details}
        for output in sorted(outputs, key=lambda output: output.key)
    ]

    def commit(session: Session) -> None:
        if rows:
            session.execute(upsert(session, Output).on_conflict_do_nothing(), rows)

    return commit
