"""The finished model version that a request reads."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.schemas import SPECS
from crosscut.problems import ProblemError, quote
from crosscut.store.blocks import read_arrays
from crosscut.store.tables import Document, Model, ModelVersion, Panel, PanelVersion
from crosscut.store.versions import choose_version
from crosscut_engine.specs import PolicySpec, PremiaSpec

Kind = TypeVar("Kind", bound=PremiaSpec | PolicySpec)


@dataclass(frozen=True)
class Served(Generic[Kind]):
    name: str
    spec: Kind
    version: ModelVersion
    panel: str
    panel_version: PanelVersion

    def meta(self, **more: Any) -> Document:
        return {
            "model": self.name,
            "version": self.version.number,
            "panel": self.panel,
            "panel_version": self.panel_version.number,
            "spec": self.spec.model_dump(),
            **more,
        }

    def monthly(self, session: Session) -> NDArray[Any]:
        """A row a month: raw premia, or the portfolio's ledger."""
        assert self.version.monthly is not None
        return read_arrays(session, [self.version.monthly])[0]


def find_served(session: Session, name: str, number: int | None, *kinds: type[Kind]) -> Served[Kind]:
    rows = session.execute(
        select(ModelVersion, Model.spec, Panel.name, PanelVersion)
        .join(Model, Model.id == ModelVersion.model_id)
        .join(Panel, Panel.id == Model.panel_id)
        .join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
        .where(Model.name == name)
        .order_by(ModelVersion.number.desc())
    ).all()
    if not rows:
        raise ProblemError(404, f"There is no model named {quote(name)}. Create it with POST /v1/models.")
    by_version = {row[0]: row for row in rows}
    version, stored_spec, panel, panel_version = by_version[
        choose_version(list(by_version), number, f"Model {quote(name)}")
    ]
    spec = SPECS.validate_python(stored_spec)
    if not isinstance(spec, kinds):
        routes = "premia, sensitivities and forecasts" if spec.kind == "premia" else "weights, returns and performance"
        raise ProblemError(422, f"Model {quote(name)} is a {spec.kind} model. Its results are {routes}.")
    return Served(name, spec, version, panel, panel_version)
