"""Fit a model on arrays, or load an exported one, and score raw cross-sections, with no server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosscut_engine import EXPORT_FORMAT
from crosscut_engine.arrays import LOWEST_RETURN, CrossSection, Floats, Integers
from crosscut_engine.checks import check_fit, require_variation
from crosscut_engine.errors import InputError, UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.fitting import fit_window, naming, prepare
from crosscut_engine.groups import universe
from crosscut_engine.memory import Memory
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.names import quote, refuse_repeats
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.policy.fit import score_policy, weight_sensitivities
from crosscut_engine.premia.scoring import score_section
from crosscut_engine.rows import by_month, column, market_caps, matrix, refuse_leaks
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import SPECS, PolicySpec, Spec
from crosscut_engine.specs.stored import read_spec
from crosscut_engine.transforms import transform
from crosscut_engine.windows import resolve, schedule


@dataclass(frozen=True)
class Prediction:
    known_at: str  # the month of the last return that the window read
    assets: Integers  # the rows that are in the model's universe. The arrays below have one for each
    sensitivities: Floats  # (assets, characteristics)
    forecasts: Floats | None = None
    weights: Floats | None = None


@dataclass(frozen=True)
class Model:
    spec: Spec
    characteristics: list[str]
    windows: dict[int, Fitted]  # by the month that each is known at. They take the characteristics sorted by name
    memory: Memory = field(default_factory=Memory)

    @classmethod
    def fit(
        cls,
        spec: Spec | Mapping[str, Any],
        characteristics: ArrayLike,
        next_returns: ArrayLike,
        months: ArrayLike,
        *,
        assets: ArrayLike | None = None,
        names: Sequence[str] | None = None,
        market_cap: ArrayLike | None = None,
        half_spread: ArrayLike | None = None,
        nyse: ArrayLike | None = None,
        device: Literal["auto", "cpu", "cuda"] = "auto",
        check_leaks: bool = True,
    ) -> Self:
        """Fit every window that the service would, on raw values with a row for each asset and month.

        A row's characteristics are known at the end of its month, and its return is the next month's, as a decimal.
        """
        spec, count = SPECS.validate_python(spec), np.shape(characteristics)[-1]
        numbered = [f"x{number:0{len(str(count - 1))}}" for number in range(count)]
        given = list(map(str, getattr(characteristics, "columns", numbered) if names is None else names))
        refuse_repeats(given, "names")
        used = used_columns(spec, given)
        values = matrix(characteristics, given).take(sorted(used, key=lambda at: given[at].casefold()), axis=1)
        names, rows = [given[at] for at in used], len(values)
        returns = column(next_returns, "next_returns", rows)
        if np.isinf(returns).any() or (isinstance(spec, PolicySpec) and (returns < LOWEST_RETURN).any()):
            raise InputError("`next_returns` has values that no return can take. Give decimals, and NaN for none.")
        if isinstance(spec, PolicySpec) and spec.costs and assets is None:
            raise InputError("Trading costs follow each asset from month to month. Give `assets`.")
        panel = by_month(
            column(months, "months", rows, None),
            values,
            np.arange(rows) if assets is None else column(assets, "assets", rows, str),
            returns,
            market_caps(market_cap, rows),
            column(half_spread, "half_spread", rows),
            column(nyse, "nyse", rows),
        )
        closed = [month.month for month in panel.values() if month.with_return]
        spec = resolve(spec, list(panel.values()), identified=assets is not None)
        ordered = sorted(names, key=str.casefold)
        windows = schedule(spec, min(panel, default=0), closed)
        check_fit(spec, ordered, panel, windows)
        require_variation(month.values for month in panel.values())
        if check_leaks:
            refuse_leaks(panel, ordered)

        sections = {month: rows.section(spec) for month, rows in panel.items()}
        memory = Memory(list(panel)).remembering(sections.values()) if spec.reads_history else Memory()
        prepared = {}
        for month in sorted({month for window in windows for month in window.months}):
            section = memory.with_history(sections[month], spec.transform) if spec.reads_history else sections[month]
            prepared[month] = prepare(section, spec)
        fits = {}
        for window in windows:
            with naming(window):
                read = [prepared[month] for month in window.months]
                fits[window.known_at] = fit_window(read, spec, ordered, choose_device(device, spec))
        return cls(spec, names, fits, memory)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        """The contents of an export's `model.safetensors` and `model.json`."""
        if description["format"] > EXPORT_FORMAT:
            raise ValueError(f"The export has format {description['format']}, which is newer. Upgrade Crosscut.")
        windows = {}
        for window in description["windows"]:
            prefix = f"{window['known_at']}/"
            own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
            windows[parse_month(window["known_at"])] = Fitted.from_arrays(own, window)
        spec = read_spec(description["spec"], description.get("spec_format", 1))
        memory = Memory([parse_month(month) for month in description.get("panel_months", [])])
        return cls(spec, description["characteristics"], windows, memory)

    def with_past(
        self,
        characteristics: ArrayLike,
        months: ArrayLike,
        assets: ArrayLike,
        market_cap: ArrayLike | None = None,
        nyse: ArrayLike | None = None,
    ) -> Self:
        """The same model, which also remembers these whole months of raw values, for the assets' histories."""
        values = self._matrix(characteristics)
        unknown = column(None, "unknown", len(values))
        panel = by_month(
            column(months, "months", len(values), None),
            values,
            column(assets, "assets", len(values), str),
            unknown,
            self._market_caps(market_cap, len(values)),
            unknown,
            column(nyse, "nyse", len(values)),
        )
        return replace(self, memory=self.memory.remembering(month.section(self.spec) for month in panel.values()))

    def predict(
        self,
        characteristics: ArrayLike,
        month: str | None = None,
        market_cap: ArrayLike | None = None,
        nyse: ArrayLike | None = None,
        *,
        assets: ArrayLike | None = None,
    ) -> Prediction:
        """For one whole month of raw values (assets, characteristics), with NaN for a missing one.

        The window is the latest that was known at the end of `month`, or the newest. A model that reads each asset's
        history needs `month` and `assets`, unless the rows are those of a month that it remembers.
        """
        values = self._matrix(characteristics)
        known = [known_at for known_at in self.windows if month is None or known_at <= parse_month(month)]
        if not known:
            raise UnfittableError(f"No window was known by {month}. The first is {format_month(min(self.windows))}'s.")
        spec, fitted, known_at = self.spec, self.windows[max(known)], format_month(max(known))
        caps = self._market_caps(market_cap, len(values))
        rows = np.arange(len(values))[universe(spec, caps, column(nyse, "nyse", len(values)))]
        scores = transform(values[rows], spec.transform)
        if isinstance(spec, PolicySpec):
            sensitivities = self._by_asset(weight_sensitivities(fitted, scores), len(rows))
            return Prediction(known_at, rows, sensitivities, weights=score_policy(fitted, scores, caps, spec))

        section = CrossSection(max(known), scores, np.full(len(rows), np.nan))
        order: Integers = np.arange(len(rows))
        if spec.reads_history:
            ids = None if assets is None else column(assets, "assets", len(values), str)[rows]
            section, order = self._with_history(section, month, ids)
        scored, given_order = score_section(fitted, section, spec), order.argsort()
        sensitivities = self._by_asset(scored.sensitivities, len(rows))[given_order]
        return Prediction(known_at, rows, sensitivities, forecasts=scored.forecasts[given_order])

    def _with_history(
        self, section: CrossSection, month: str | None, ids: NDArray[Any] | None
    ) -> tuple[CrossSection, Integers]:
        """The section sorted by id, with its histories, and the order that sorted it."""
        if month is None and ids is not None:
            raise InputError("The model reads each asset's last year. Say which `month` these rows are.")
        number = parse_month(month) if month else self.memory.panel_months[-1]
        ids = self.memory.recognise(number, section.scores) if ids is None else ids
        order = ids.argsort()
        ids = ids[order]
        for asset in ids[1:][ids[1:] == ids[:-1]]:
            raise InputError(f"Asset {quote(asset)} has two rows. Keep one.")
        self.memory.require_past(number, ids)
        section = replace(section, month=number, scores=section.scores[order], ids=ids)
        return self.memory.with_history(section, self.spec.transform), order

    @property
    def _order(self) -> Integers:
        """That sorts the characteristics by name, as the windows take them."""
        return np.argsort([name.casefold() for name in self.characteristics], kind="stable")

    def _matrix(self, characteristics: ArrayLike) -> Floats:
        return matrix(characteristics, self.characteristics).take(self._order, axis=1)

    def _market_caps(self, market_cap: ArrayLike | None, rows: int) -> Floats:
        caps = market_caps(market_cap, rows)
        if self.spec.needs_market_caps and not (caps > 0).any():
            raise UnfittableError("The model needs market caps, and none was given.")
        return caps

    def _by_asset(self, sensitivities: Floats, assets: int) -> Floats:
        """With a row for each asset, and the columns in the model's own order."""
        ordered = sensitivities.astype(np.float32).take(self._order.argsort(), axis=1)
        return np.broadcast_to(ordered, (assets, len(self.characteristics)))
