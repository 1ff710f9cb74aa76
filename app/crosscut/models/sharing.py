"""Outputs are shared by key, so work that any model has already done is not done again."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.plan import Part
from crosscut.store.database import upsert
from crosscut.store.tables import ModelOutput, Output


def made_keys(session: Session, parts: Sequence[Part]) -> set[str]:
    return set(session.scalars(select(Output.key).where(Output.key.in_({part.key for part in parts}))))


def link_outputs(session: Session, version_id: int, parts: Sequence[Part]) -> None:
    """An output is kept for as long as a version, finished or not, is linked to it."""
    rows = [
        {"version_id": version_id, "role": part.role, "month": part.month, "known_at": part.known_at, "key": part.key}
        for part in parts
    ]
    if rows:
        session.execute(upsert(session, ModelOutput).on_conflict_do_nothing(), rows)
