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
from crosscut_engine.history import past_months
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import PolicySpec, PremiaSpec, Spec
from crosscut_engine.specs.stored import SPEC_FORMAT, read_spec
from crosscut_engine.windows import Window, schedule, serving, summarised_by

# `in_sample` summarises the sensitivities behind raw premia, which for `pooled` are the served ones. `slopes` and
# `debiased` are a month's own regressions. The roles after them are out of sample.
Role = Literal["window", "in_sample", "slopes", "debiased", "sensitivities", "forecasts", "weights"]


def slopes_role(spec: PremiaSpec) -> Role:
    return "slopes" if spec.method.pooled else "debiased"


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
        """For what is served by asset, this is its window's month. For a summary, it is when all of it was known."""
        if self.role in ("slopes", "debiased"):
            return self.month + 1
        return max(self.month, self.window.known_at) if self.role == "in_sample" else self.window.known_at


class Plan:
    """The outputs that a spec calls for on a panel.

    An output's key is the one in `settled`, if it has one there. Otherwise it follows from today's method.
    """

    def __init__(
        self, spec: Spec, panel: StoredPanel, settled: Mapping[str, str] | None = None, spec_format: int = SPEC_FORMAT
    ) -> None:
        self.spec, self.panel, self.spec_format = spec, panel, spec_format
        self.windows = schedule(spec, min(panel.months), panel.closed)
        self.columns = used_columns(spec, panel.version.characteristics)
        self.characteristics = [panel.version.characteristics[column] for column in self.columns]
        self._settled = settled or {}

    @cached_property
    def fits(self) -> dict[int, Part]:
        """By the month each window is known at."""
        settings = self.spec.model_dump(), self.panel.version.characteristics
        return {
            window.known_at: self._part(
                "window", window.known_at, window, settings, [self.closed_keys[month] for month in window.months]
            )
            for window in self.windows
        }

    @cached_property
    def closed_keys(self) -> dict[int, str]:
        """For each closed month, a hash of the data that a window reads for it."""
        months = self.panel.months
        return {month: _key(month, months[month].returns, self._inputs[month]) for month in self.panel.closed}

    @cached_property
    def summarised_by(self) -> dict[int, Window]:
        """For a premia model, the window behind each month's raw premia."""
        assert isinstance(self.spec, PremiaSpec)
        return summarised_by(self.spec, self.windows, self.panel.months)

    @cached_property
    def scores(self) -> dict[int, list[Part]]:
        """By month. Closing a month leaves the keys of what was served for it as they were."""
        scores = {month: list(self._parts(month)) for month in self.panel.months}
        return {month: parts for month, parts in scores.items() if parts}

    def parts(self) -> list[Part]:
        return [*self.fits.values(), *(part for parts in self.scores.values() for part in parts)]

    def past(self, month: int) -> list[int]:
        """The earlier months that scoring this one reads."""
        return [each for each in past_months(month) if each in self.panel.months] if self.spec.reads_history else []

    def _parts(self, month: int) -> Iterator[Part]:
        def from_window(role: Role, window: Window, *more: object) -> Part:
            return self._part(role, month, window, self.fits[window.known_at].key, self._inputs[month], *more)

        spec, stored, served_by = self.spec, self.panel.months[month], serving(self.windows, month)
        if served_by:
            yield from_window("sensitivities", served_by)
            yield from_window("weights" if isinstance(spec, PolicySpec) else "forecasts", served_by)
        if isinstance(spec, PolicySpec):
            return
        labels = self.panel.version.labels, stored.labels
        if month in self.summarised_by:
            yield from_window("in_sample", self.summarised_by[month], labels)
        if stored.with_return and spec.method.pooled:
            # No window goes into these, so they start with the panel, and models of one panel share them.
            seen = spec.transform, spec.universe.exclude_microcaps, self.characteristics
            yield self._part("slopes", month, served_by or self.windows[0], seen, self.closed_keys[month], labels)
        elif stored.with_return and served_by:
            yield from_window("debiased", served_by, labels, stored.returns)

    def _part(self, role: Role, month: int, window: Window, *inputs: object) -> Part:
        key = self._settled.get(slot(role, month)) or _key(METHOD_VERSION, role, *inputs)
        return Part(role, month, window, key)

    @cached_property
    def _inputs(self) -> dict[int, str]:
        """For each month, a hash of the data that scoring it reads."""
        own = {month: [each.ids, each.characteristics, each.market] for month, each in self.panel.months.items()}
        return {month: _key(own[month], [[month - m, own[m]] for m in self.past(month)]) for month in own}


@lru_cache(maxsize=8)
def plan_of(store: Store, job_id: str) -> Plan:
    """That of the model version which a job makes, or made, with the keys that it was submitted with."""
    query = select(Model, ModelVersion, PanelVersion).select_from(ModelVersion).join(Model)
    query = query.join(PanelVersion, PanelVersion.id == ModelVersion.panel_version_id)
    with store.read() as session:
        model, version, panel_version = session.execute(query.where(ModelVersion.job_id == job_id)).one()
        keys = (version.planned_keys or {}) | linked_keys(session, version)
        return Plan(
            read_spec(model.spec, model.spec_format), load_panel(session, panel_version), keys, model.spec_format
        )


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
