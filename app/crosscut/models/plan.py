"""What a model version is made of. The API and the workers each derive it from the spec and the panel."""

import hashlib
import json
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from sqlalchemy import select

from crosscut.panels.store import StoredPanel, load_panel
from crosscut.store.database import Store
from crosscut.store.tables import Model, ModelVersion, PanelVersion
from crosscut_engine import METHOD_VERSION
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import SPECS, PolicySpec, Spec
from crosscut_engine.windows import Window, first_fitted_on, schedule, serving

# `in_sample` summarises the sensitivities behind raw premia. The roles after it are out of sample.
Role = Literal["window", "in_sample", "debiased", "sensitivities", "forecasts", "weights"]


class Part(NamedTuple):
    """One stored output of a version."""

    role: Role
    month: int
    window: Window
    key: str  # a hash of everything that went into it

    @property
    def known_at(self) -> int:
        return self.month + 1 if self.role == "debiased" else self.window.known_at


class Plan:
    def __init__(self, spec: Spec, panel: StoredPanel) -> None:
        self.spec, self.panel = spec, panel
        self.windows = schedule(spec, min(panel.months), panel.closed)
        self.columns = used_columns(spec, panel.version.characteristics)
        self.characteristics = [panel.version.characteristics[column] for column in self.columns]

    @cached_property
    def fits(self) -> dict[int, Part]:
        """By the month each window is known at."""
        method = METHOD_VERSION, self.spec.model_dump(), self.panel.version.characteristics
        fits = {}
        for window in self.windows:
            blocks = [[month, self.panel.months[month].returns, *self._inputs(month)] for month in window.months]
            fits[window.known_at] = Part("window", window.known_at, window, _key(method, blocks))
        return fits

    @cached_property
    def scores(self) -> dict[int, list[Part]]:
        """By month. Closing a month leaves the keys of what was served for it as they were."""
        fitted_on = first_fitted_on(self.windows)
        scores = {month: list(self._parts(month, fitted_on.get(month))) for month in self.panel.months}
        return {month: parts for month, parts in scores.items() if parts}

    def parts(self) -> list[Part]:
        return [*self.fits.values(), *(part for parts in self.scores.values() for part in parts)]

    def _parts(self, month: int, fitted_on: Window | None) -> Iterator[Part]:
        stored, served_by = self.panel.months[month], serving(self.windows, month)
        labels = [self.panel.version.labels, stored.labels]
        # Each role's window, and what it reads beyond the month's inputs.
        roles: dict[Role, tuple[Window | None, object]] = (
            {"weights": (served_by, []), "sensitivities": (served_by, [])}
            if isinstance(self.spec, PolicySpec)
            else {
                "in_sample": (fitted_on, labels),
                "sensitivities": (served_by, []),
                "forecasts": (served_by, []),
                "debiased": (served_by if stored.with_return else None, [labels, stored.returns]),
            }
        )
        for role, (window, more) in roles.items():
            if window:
                yield Part(role, month, window, _key(role, self.fits[window.known_at].key, self._inputs(month), more))

    def _inputs(self, month: int) -> list[str]:
        stored = self.panel.months[month]
        return [stored.ids, stored.characteristics, stored.market]


@lru_cache(maxsize=8)
def plan_of(store: Store, job_id: str) -> Plan:
    """That of the model version which a job makes, or made."""
    query = select(Model.spec, PanelVersion).select_from(ModelVersion).join(Model)
    query = query.join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
    with store.read() as session:
        spec, panel_version = session.execute(query.where(ModelVersion.job_id == job_id)).one()
        return Plan(SPECS.validate_python(spec), load_panel(session, panel_version))


def _key(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
