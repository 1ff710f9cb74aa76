"""What a model version is made of. The API and the workers each derive it from the spec and the panel."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.models.schemas import SPECS
from crosscut.panels.store import StoredPanel, load_panel
from crosscut.store.tables import Model, ModelVersion, PanelMonth, PanelVersion
from crosscut_engine import METHOD_VERSION
from crosscut_engine.specs import PolicySpec, Spec
from crosscut_engine.windows import Window, first_fitted_on, schedule, serving

# `in_sample` holds the sensitivities behind raw premia. The roles after it are served, out of sample.
Role = Literal["window", "in_sample", "sensitivities", "forecasts", "weights"]


class Part(NamedTuple):
    """One stored output of a version."""

    role: Role
    month: int
    window: Window
    key: str  # a hash of everything that went into it


class Plan:
    def __init__(self, spec: Spec, panel: StoredPanel) -> None:
        self.spec, self.panel = spec, panel
        self.windows = schedule(spec, min(panel.months), panel.closed)

    @cached_property
    def fits(self) -> dict[int, Part]:
        """By the month each window is known at."""
        spec = self.spec.model_dump()
        fits = {}
        for window in self.windows:
            months = [self.panel.months[month] for month in window.months]
            blocks = [[stored.month, stored.returns, *self._inputs(stored)] for stored in months]
            fits[window.known_at] = Part("window", window.known_at, window, _key(METHOD_VERSION, spec, blocks))
        return fits

    @cached_property
    def scores(self) -> dict[int, list[Part]]:
        """By month. No key here depends on its month's own returns, unless its window was fitted on them."""
        fitted_on = first_fitted_on(self.windows)
        scores = {month: list(self._parts(month, fitted_on.get(month))) for month in self.panel.months}
        return {month: parts for month, parts in scores.items() if parts}

    def parts(self) -> list[Part]:
        return [*self.fits.values(), *(part for parts in self.scores.values() for part in parts)]

    def _parts(self, month: int, fitted_on: Window | None) -> Iterator[Part]:
        served_by = serving(self.windows, month)
        windows: dict[Role, Window | None] = (
            {"weights": served_by}
            if isinstance(self.spec, PolicySpec)
            else {"in_sample": fitted_on, "sensitivities": served_by, "forecasts": served_by}
        )
        for role, window in windows.items():
            if window:
                key = _key(role, self.fits[window.known_at].key, self._inputs(self.panel.months[month]))
                yield Part(role, month, window, key)

    def _inputs(self, stored: PanelMonth) -> list[str]:
        return [stored.characteristics, stored.market] if self.reads_market else [stored.characteristics]

    @property
    def reads_market(self) -> bool:
        return isinstance(self.spec, PolicySpec) and self.spec.benchmark == "value"


def load_plan(session: Session, job_id: str) -> Plan:
    query = select(Model.spec, PanelVersion).select_from(ModelVersion).join(Model)
    query = query.join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
    spec, panel_version = session.execute(query.where(ModelVersion.job_id == job_id)).one()
    return Plan(SPECS.validate_python(spec), load_panel(session, panel_version))


def _key(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
