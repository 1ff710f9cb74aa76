"""Fit one window, and score a month with the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection, Flags, Floats
from crosscut_engine.fitted import Fitted, linear_network
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.premia.neural import fit_networks
from crosscut_engine.premia.sample import COLLINEAR, Sample, build_sample
from crosscut_engine.specs import PremiaSpec


@dataclass(frozen=True)
class Scored:
    forecasts: Floats  # (assets,)
    # (assets, characteristics), or one row that holds for every asset. NaN where the effect is not identified.
    sensitivities: Floats

    @property
    def raw_premia(self) -> Floats:
        """The median sensitivity: Kapetanios and Kempf, eq. 17."""
        ordered = np.sort(np.ascontiguousarray(self.sensitivities.T), axis=1)
        rows = ordered.shape[1]
        return ordered[:, [(rows - 1) // 2, rows // 2]].mean(axis=1, dtype=np.float64)


def fit_premia(
    sections: Sequence[CrossSection], spec: PremiaSpec, device: torch.device = CPU, tick: Tick = no_tick
) -> Fitted:
    """Fit a window's closed months, given oldest first."""
    sample = build_sample(sections, spec.intercept)
    identified = sample.identified.copy()
    details: dict[str, Any] = {}
    if spec.estimator == "ols" or not sample.inputs.used.any():
        slopes, determined = _least_squares(sample)
        identified[sample.inputs.used] &= determined
        networks = [linear_network(slopes[None])]
    else:
        networks, details = fit_networks(sample, spec, sections[-1].month, device, tick)
    return Fitted(sample.inputs, networks, identified, {"rows": len(sample.y), **details}, sample.scale, sample.offset)


def score_premia(fitted: Fitted, scores: Floats) -> Scored:
    """Forecasts, and their derivatives with respect to each asset's scores."""
    x = fitted.tensor(scores)
    outputs, jacobians = zip(*(network.with_jacobian(x) for network in fitted.networks), strict=True)
    output, jacobian = (sum(parts[1:], parts[0])[0].numpy() for parts in (outputs, jacobians))
    scale = fitted.scale / len(fitted.networks)
    sensitivities = np.full((len(jacobian), scores.shape[1]), np.nan, dtype=jacobian.dtype)
    sensitivities[:, fitted.inputs.used] = jacobian * (scale / fitted.inputs.scale)
    sensitivities[:, ~fitted.identified] = np.nan
    return Scored(fitted.offset + scale * output.astype(np.float64), sensitivities)


def _least_squares(sample: Sample) -> tuple[Floats, Flags]:
    """The slopes of least norm, and which of them are the same in every solution."""
    values, vectors = np.linalg.eigh(sample.gram)
    null = values <= COLLINEAR * values.max(initial=0)
    basis = vectors[:, ~null]
    slopes = basis @ (sample.y @ sample.x @ basis / len(sample.y) / values[~null])
    return slopes, np.square(vectors[:, null]).sum(axis=1) < COLLINEAR
