"""Apply a fitted window to one month."""

from dataclasses import dataclass

import torch

from crosscut_engine.arrays import CrossSection, Floats, demean
from crosscut_engine.fitted import Fitted
from crosscut_engine.premia.pooled.digest import network_inputs
from crosscut_engine.specs import PremiaSpec


@dataclass(frozen=True)
class Scored:
    forecasts: Floats  # (assets,)
    # (assets, characteristics), or one row that holds for every asset. NaN where the effect is not identified.
    sensitivities: Floats


def score_section(fitted: Fitted, section: CrossSection, spec: PremiaSpec) -> Scored:
    """Forecasts, and their derivatives with respect to each asset's scores. Its histories are held fixed."""
    if not spec.method.pooled:
        return score_premia(fitted, section.scores)
    inputs, units = network_inputs(section, spec)
    scored = score_premia(fitted, inputs)
    # The parts were fitted on returns less their month's mean, so their own mean says nothing.
    return Scored(fitted.offset + demean(scored.forecasts), scored.sensitivities[:, : len(units)] / units)


def score_premia(fitted: Fitted, inputs: Floats) -> Scored:
    """Forecasts, and their derivatives with respect to each column of `inputs`."""
    x = fitted.tensor(inputs)
    passes = [network.forward(x) for network in fitted.networks]
    output = torch.cat([forward.output for forward in passes]).double().mean(dim=0).numpy()
    return Scored(fitted.offset + fitted.scale * output, fitted.sensitivities(passes))
