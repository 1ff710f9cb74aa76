"""Panels, factors and models: named things that have versions."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from crosscut.problems import ProblemError
from crosscut.store.sightings import Identities, note_sighting
from crosscut.store.tables import Factors, FactorVersion, Model, ModelVersion, Owner, Panel, PanelVersion, Version
from crosscut_engine.names import quote

O = TypeVar("O", bound=Owner)  # noqa: E741
V = TypeVar("V", bound=Version)


@dataclass(frozen=True, eq=False)
class Resource(Generic[O, V]):
    noun: str
    folder: str
    owners: type[O]
    versions: type[V]
    owner_id: InstrumentedAttribute[int]  # the versions' column

    def path(self, name: str) -> str:
        return f"/v1/{self.folder}/{name}"

    def find(self, session: Session, name: str, lock: bool = False) -> O:
        query = select(self.owners).where(self.owners.name == name)
        if owner := session.scalar(query.with_for_update(key_share=True) if lock else query):
            note_sighting(self.path(name), owner.created_at)
            return owner
        raise self.absent(name)

    def absent(self, name: str) -> ProblemError:
        none = "are no factors" if self.noun == self.folder else f"is no {self.noun}"
        return ProblemError(404, f"There {none} named {quote(name)}. GET /v1/{self.folder} lists the names.")

    def version(self, session: Session, name: str, number: int | None = None) -> V:
        """The published version with that number or, with none, the newest."""
        versions = self.versions
        query = select(versions, self.owners.created_at).join(self.owners).where(self.owners.name == name)
        query = query.order_by(versions.published_at.is_(None), versions.number.desc()).limit(1)
        row = session.execute(query if number is None else query.where(versions.number == number)).first()
        if row is None:
            if number is None:
                raise self.absent(name)
            newest = self.newest_number(session, self.find(session, name))
            raise ProblemError(404, f"{self.path(name)} has no version {number}. Its newest is {newest}.")
        found, created_at = row
        note_sighting(self.path(name), created_at)
        if found.published_at is None:
            raise ProblemError(409, f"{quote(name)} is not finished. See GET /v1/jobs/{found.job_id}?wait=60.")
        return found

    def newest_number(self, session: Session, owner: O) -> int:
        """Finished or not."""
        return session.scalar(select(func.max(self.versions.number)).where(self.owner_id == owner.id)) or 0

    def discard_unpublished(self, session: Session, job_id: str) -> None:
        """An owner left with no version frees its name."""
        unpublished = delete(self.versions).filter_by(job_id=job_id, published_at=None)
        emptied = session.scalar(unpublished.returning(self.owner_id))
        if emptied is not None:
            session.execute(
                delete(self.owners).where(self.owners.id == emptied, ~exists().where(self.owner_id == emptied))
            )


PANELS = Resource("panel", "panels", Panel, PanelVersion, PanelVersion.panel_id)
FACTORS = Resource("factors", "factors", Factors, FactorVersion, FactorVersion.factors_id)
MODELS = Resource("model", "models", Model, ModelVersion, ModelVersion.model_id)
RESOURCES: tuple[Resource[Any, Any], ...] = PANELS, FACTORS, MODELS


def find_path(path: str) -> tuple[Resource[Any, Any], str]:
    """The kind of thing that a path such as /v1/models/NAME leads to, and its name."""
    name = path.rpartition("/")[2]
    return next(resource for resource in RESOURCES if resource.path(name) == path), name


def first_deleted(session: Session, identities: Identities, lock: bool = False) -> str | None:
    """The path of one that has been deleted, even if its name is in use again.

    With `lock`, the others cannot be deleted until the transaction ends. One order of locking rules out a deadlock.
    """
    for path, created_at in sorted(identities.items()):
        resource, name = find_path(path)
        query = select(resource.owners.created_at).where(resource.owners.name == name)
        if session.scalar(query.with_for_update(key_share=True) if lock else query) != created_at:
            return path
    return None
