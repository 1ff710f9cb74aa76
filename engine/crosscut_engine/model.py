"""Fit a model on arrays, or load an exported one, and score raw cross-sections, with no server."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosscut_engine import EXPORT_FORMAT
from crosscut_engine.arrays import LOWEST_RETURN, Floats, Integers
from crosscut_engine.checks import check_fit
from crosscut_engine.errors import InputError, UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.fitting import fit_window, naming
from crosscut_engine.groups import universe
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.names import refuse_repeats
from crosscut_engine.networks.devices import choose_device
from crosscut_engine.policy.fit import score_policy, weight_sensitivities
from crosscut_engine.premia.fit import score_premia
from crosscut_engine.rows import by_month, column, market_caps, matrix, refuse_leaks
from crosscut_engine.selection import used_columns
from crosscut_engine.specs import SPECS, PolicySpec, PremiaSpec, Spec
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
        spec, ordered, fits = (
            resolve(spec, list(panel.values()), assets is not None),
            sorted(names, key=str.casefold),
            {},
        )
        windows = schedule(spec, min(panel, default=0), closed)
        check_fit(spec, ordered, panel, windows)
        if check_leaks:
            refuse_leaks(panel, ordered)
        sections = {month: panel[month].section(spec) for month in {m for window in windows for m in window.months}}
        for window in windows:
            with naming(window):
                read = [sections[month] for month in window.months]
                fits[window.known_at] = fit_window(read, spec, ordered, choose_device(device, spec))
        return cls(spec, names, fits)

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
        return cls(spec, description["characteristics"], windows)

    def predict(
        self,
        characteristics: ArrayLike,
        month: str | None = None,
        market_cap: ArrayLike | None = None,
        nyse: ArrayLike | None = None,
    ) -> Prediction:
        """For one whole month of raw values (assets, characteristics), with NaN for a missing one.

        The window is the latest that was known at the end of `month`, or the newest.
        """
        order = np.argsort([name.casefold() for name in self.characteristics], kind="stable")
        values = matrix(characteristics, self.characteristics).take(order, axis=1)
        known = [known_at for known_at in self.windows if month is None or known_at <= parse_month(month)]
        if not known:
            raise UnfittableError(f"No window was known by {month}. The first is {format_month(min(self.windows))}'s.")
        spec, fitted, known_at = self.spec, self.windows[max(known)], format_month(max(known))
        caps = market_caps(market_cap, len(values))
        if spec.needs_market_caps and not (caps > 0).any():
            raise UnfittableError("The model needs market caps, and none was given.")
        rows = np.arange(len(values))[universe(spec, caps, column(nyse, "nyse", len(values)))]
        scores = transform(values[rows], spec.transform)
        if isinstance(spec, PremiaSpec):
            scored = score_premia(fitted, scores)
            return Prediction(known_at, rows, _by_asset(scored.sensitivities, rows, order), forecasts=scored.forecasts)
        sensitivities = _by_asset(weight_sensitivities(fitted, scores), rows, order)
        return Prediction(known_at, rows, sensitivities, weights=score_policy(fitted, scores, caps, spec))


def _by_asset(sensitivities: Floats, rows: Integers, order: Integers) -> Floats:
    return np.broadcast_to(sensitivities.astype(np.float32).take(order.argsort(), axis=1), (len(rows), len(order)))
