"""Panels, factors and models: named things that have versions."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from crosscut.problems import ProblemError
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
            return owner
        raise self.absent(name)

    def absent(self, name: str) -> ProblemError:
        none = "are no factors" if self.noun == self.folder else f"is no {self.noun}"
        return ProblemError(404, f"There {none} named {quote(name)}. GET /v1/{self.folder} lists the names.")

    def version(self, session: Session, name: str, number: int | None = None) -> V:
        """The published version with that number or, with none, the newest."""
        versions = self.versions
        query = select(versions).join(self.owners).where(self.owners.name == name)
        query = query.order_by(versions.published_at.is_(None), versions.number.desc()).limit(1)
        found = session.scalar(query if number is None else query.where(versions.number == number))
        if found is None:
            newest = self.newest_number(session, self.find(session, name))
            raise ProblemError(404, f"{self.path(name)} has no version {number}. Its newest is {newest}.")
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
