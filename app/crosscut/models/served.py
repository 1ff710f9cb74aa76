"""The finished model version that a request reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray
from sqlalchemy import Integer, bindparam, func, select
from sqlalchemy.orm import Session

from crosscut.catalogue.freshness import MAY_BE_BEHIND, Source, newer_data
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_arrays
from crosscut.store.resources import MODELS
from crosscut.store.sightings import note_sighting
from crosscut.store.tables import Document, Model, ModelVersion, Panel, PanelVersion
from crosscut_engine.names import quote
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_engine.specs.stored import read_spec

Kind = TypeVar("Kind", bound=PremiaSpec | PolicySpec)

# Of the model `name`: the version with that `number`, or else the pinned one, or else the newest that is finished.
SERVED_JOB = (
    select(ModelVersion.job_id)
    .join(Model)
    .join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
    .where(Model.name == bindparam("name"), ModelVersion.published_at.is_not(None))
    .where(ModelVersion.number == func.coalesce(bindparam("number", type_=Integer), Model.pinned, ModelVersion.number))
    .order_by(ModelVersion.number.desc())
    .limit(1)
)
_SERVED = SERVED_JOB.with_only_columns(ModelVersion, Model, Panel.name, PanelVersion, MAY_BE_BEHIND).join(
    Panel, Panel.id == Model.panel_id
)


@dataclass(frozen=True)
class Served(Generic[Kind]):
    name: str
    spec: Kind
    version: ModelVersion
    panel: str
    panel_version: PanelVersion
    pinned: int | None
    spec_format: int  # that the model was made with
    behind: list[Source]  # the data that has changed since the version was fitted

    @property
    def title(self) -> str:
        return f"Version {self.version.number} of {quote(self.name)}"

    @property
    def staleness(self) -> list[str]:
        """A warning for each source that has moved on."""
        return [f"{self.title} is out of date. {source.advice}" for source in self.behind]

    def meta(self, **more: Any) -> Document:
        """Any `warnings` in `more` follow the version's own."""
        warnings = [*self.staleness, *more.pop("warnings", ())]
        return {
            "model": self.name,
            "version": self.version.number,
            "job": self.version.job_id,
            "panel": self.panel,
            "panel_version": self.panel_version.number,
            "spec": self.spec.model_dump(),
            # Full-sample betas use returns from after the month they stand in.
            "look_ahead": bool((self.panel_version.betas or {}).get("look_ahead")),
            "behind": {source.path: source.newest for source in self.behind},
            "warnings": warnings,
            **more,
        }

    @cached_property
    def characteristics(self) -> list[str]:
        names = self.panel_version.characteristics
        return [names[at] for at in used_columns(self.spec, names)]

    @property
    def sensitivity_units(self) -> str:
        what = "decimal return a month" if isinstance(self.spec, PremiaSpec) else "weight before centring and limits"
        return f"{what}, per unit of the transformed characteristic"

    def ledger(self, session: Session) -> NDArray[Any]:
        assert self.version.ledger is not None
        return read_arrays(session, [self.version.ledger])[0]


def find_served(session: Session, name: str, number: int | None, *kinds: type[Kind]) -> Served[Kind]:
    while not (row := session.execute(_SERVED, {"name": name, "number": number}).first()):
        # This says why there is none, unless it has been published this instant.
        MODELS.version(session, name, number)
    version, model, panel, panel_version, may_be_behind = row
    note_sighting(MODELS.path(name), model.created_at)
    spec = read_spec(model.spec, model.spec_format)
    if not isinstance(spec, kinds):
        raise ProblemError(422, f"Model {quote(name)} is a {spec.kind} model, and this is for the other kind.")
    behind = newer_data(session, panel, panel_version.number) if may_be_behind else []
    return Served(name, spec, version, panel, panel_version, model.pinned, model.spec_format, behind)
