"""A fitted model that scores raw cross-sections, with no server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from crosscut_engine import EXPORT_FORMAT
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted
from crosscut_engine.groups import universe
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.policy.fit import score_policy, weight_sensitivities
from crosscut_engine.premia.fit import score_premia
from crosscut_engine.specs import PremiaSpec, Spec
from crosscut_engine.transforms import transform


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
    windows: dict[int, Fitted]  # by the month that each is known at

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
        return cls(TypeAdapter(Spec).validate_python(description["spec"]), description["characteristics"], windows)

    def predict(
        self,
        characteristics: Floats,
        month: str | None = None,
        market_cap: Floats | None = None,
        nyse: Floats | None = None,
    ) -> Prediction:
        """For one whole month of raw values (assets, characteristics), with NaN for a missing one.

        The window is the latest that was known at the end of `month`, or the newest.
        """
        values = np.asarray(characteristics, dtype=np.float32)
        if values.ndim != 2 or values.shape[1] != len(self.characteristics):
            raise ValueError(f"`characteristics` needs a column for each of {self.characteristics}, in that order.")
        known = [known_at for known_at in self.windows if month is None or known_at <= parse_month(month)]
        if not known:
            raise UnfittableError(f"No window was known by {month}. The first is {format_month(min(self.windows))}'s.")
        spec, fitted, known_at = self.spec, self.windows[max(known)], format_month(max(known))
        caps, nyse = (
            np.full(len(values), np.nan) if part is None else np.asarray(part, float) for part in (market_cap, nyse)
        )
        if spec.needs_market_caps and not (caps > 0).any():
            raise UnfittableError("The model needs market caps, and none was given.")
        rows = np.arange(len(values))[universe(spec, caps, nyse)]
        scores = transform(values[rows], spec.transform)
        if isinstance(spec, PremiaSpec):
            scored = score_premia(fitted, scores)
            return Prediction(known_at, rows, _by_asset(scored.sensitivities, scores), forecasts=scored.forecasts)
        if spec.max_weight is not None and spec.max_weight < 1 / len(rows):
            raise UnfittableError(f"{len(rows)} weights cannot sum to one with max_weight={spec.max_weight:g}.")
        sensitivities = _by_asset(weight_sensitivities(fitted, scores), scores)
        return Prediction(known_at, rows, sensitivities, weights=score_policy(fitted, scores, caps, spec))


def _by_asset(sensitivities: Floats, scores: Floats) -> Floats:
    return np.broadcast_to(sensitivities.astype(np.float32), scores.shape)
