"""What a model version is made of, and the key that each of its outputs is stored under."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.panels.store import StoredPanel, load_panel
from crosscut.store.database import Store
from crosscut.store.tables import Model, ModelOutput, ModelVersion, PanelVersion
from crosscut_engine import METHOD_VERSION
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import PolicySpec, Spec
from crosscut_engine.specs.stored import read_spec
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
    def slot(self) -> str:
        return slot(self.role, self.month)

    @property
    def known_at(self) -> int:
        return self.month + 1 if self.role == "debiased" else self.window.known_at


class Plan:
    """The outputs that a spec calls for on a panel.

    An output's key is the one in `settled`, if it has one there. Otherwise it follows from today's method.
    """

    def __init__(self, spec: Spec, panel: StoredPanel, settled: Mapping[str, str] | None = None) -> None:
        self.spec, self.panel = spec, panel
        self.windows = schedule(spec, min(panel.months), panel.closed)
        self.columns = used_columns(spec, panel.version.characteristics)
        self.characteristics = [panel.version.characteristics[column] for column in self.columns]
        self._settled = settled or {}

    @cached_property
    def fits(self) -> dict[int, Part]:
        """By the month each window is known at."""
        settings = self.spec.model_dump(), self.panel.version.characteristics
        # One short hash for each month keeps this quick for windows that read them all.
        months = {
            month: _key(month, self.panel.months[month].returns, self._inputs(month)) for month in self.panel.closed
        }
        return {
            window.known_at: self._part("window", window.known_at, window, settings, [months[m] for m in window.months])
            for window in self.windows
        }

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
                yield self._part(role, month, window, self.fits[window.known_at].key, self._inputs(month), more)

    def _part(self, role: Role, month: int, window: Window, *inputs: object) -> Part:
        key = self._settled.get(slot(role, month)) or _key(METHOD_VERSION, role, *inputs)
        return Part(role, month, window, key)

    def _inputs(self, month: int) -> list[str]:
        stored = self.panel.months[month]
        return [stored.ids, stored.characteristics, stored.market]


@lru_cache(maxsize=8)
def plan_of(store: Store, job_id: str) -> Plan:
    """That of the model version which a job makes, or made, with the keys that it was submitted with."""
    query = select(Model, ModelVersion, PanelVersion).select_from(ModelVersion).join(Model)
    query = query.join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
    with store.read() as session:
        model, version, panel_version = session.execute(query.where(ModelVersion.job_id == job_id)).one()
        keys = (version.planned_keys or {}) | linked_keys(session, version)
        return Plan(read_spec(model.spec, model.spec_format), load_panel(session, panel_version), keys)


def continued_plan(session: Session, spec: Spec, panel: StoredPanel, last: ModelVersion) -> Plan:
    """The plan of a refit that keeps every output of `last` whose data is the same, whichever method made it."""
    last_panel = load_panel(session, session.get_one(PanelVersion, last.panel_version_id))
    # Under one method, two keys are equal exactly when the data behind them is.
    before = {part.slot: part.key for part in Plan(spec, last_panel).parts()}
    unchanged = {part.slot for part in Plan(spec, panel).parts() if before.get(part.slot) == part.key}
    return Plan(spec, panel, {place: key for place, key in linked_keys(session, last).items() if place in unchanged})


def linked_keys(session: Session, version: ModelVersion) -> dict[str, str]:
    """The keys of the outputs that a version has already, by slot."""
    query = select(ModelOutput.role, ModelOutput.month, ModelOutput.key).filter_by(version_id=version.id)
    return {slot(role, month): key for role, month, key in session.connection().execute(query)}


def slot(role: str, month: int) -> str:
    """An output's place in its version."""
    return f"{role} {month}"


def _key(*inputs: object) -> str:
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
