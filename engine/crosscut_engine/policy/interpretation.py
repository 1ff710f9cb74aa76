"""What a fitted policy does in one month: Simon, Weibels and Zimmermann, section 2.5."""

from collections.abc import Sequence

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.fitted import Fitted
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.limits import limited
from crosscut_engine.specs import PolicySpec


def returns_without(fitted: Fitted, section: CrossSection, spec: PolicySpec) -> Floats:
    """The portfolio's gross return with each characteristic in turn set to zero, and last with none."""
    x, returns = fitted.tensor(section.scores), torch.tensor(np.nan_to_num(section.returns))
    benchmark = torch.tensor(benchmark_weights(spec.benchmark, len(x), section.market_cap))
    by_network = []
    for network in fitted.networks:
        output, skip = network.forward(x, standardise=True).output, network.layers().skip
        # A characteristic that only the skip connection sees needs no pass through the network.
        outputs = torch.cat([output - skip.T * x.T, output])
        for column in {*network.seen.tolist(), *network.pairs.flatten().tolist()}:
            outputs[column] = network.forward(x.index_fill(1, torch.tensor(column), 0), standardise=True).output[0]
        changed = (outputs != output).any(dim=1).index_fill(0, torch.tensor(x.shape[1]), True)
        earned = limited(outputs[changed], benchmark, spec) @ returns
        by_network.append(earned[-1].repeat(len(outputs)).masked_scatter(changed, earned))
    *by_input, whole = torch.stack(by_network).mean(dim=0).tolist()
    without = np.full(len(fitted.identified) + 1, whole)
    without[:-1][fitted.inputs.used] = by_input
    return without


def dependence(fitted: Fitted, section: CrossSection, spec: PolicySpec, settings: Sequence[dict[int, float]]) -> Floats:
    """(settings, 2): the mean weight and the portfolio's return, with some characteristics set to one value for all.

    The month's statistics, its mean tilt among them, are held fixed and no limit applies. Centring the tilt again
    would leave the mean weight at 1 / N whatever the setting.
    """
    x, returns = fitted.tensor(section.scores), np.nan_to_num(section.returns)
    networks = [network.with_fixed_statistics(x) if network.widths else network for network in fitted.networks]
    benchmark = benchmark_weights(spec.benchmark, len(x), section.market_cap)
    inputs, used = fitted.inputs, np.flatnonzero(fitted.inputs.used).tolist()
    means = section.scores.mean(axis=0, dtype=np.float64)

    def tilt(setting: dict[int, float]) -> Floats:
        changed = x.clone()
        for column, value in setting.items():
            if inputs.used[column]:
                changed[:, used.index(column)] = (value - means[column]) / inputs.scale[used.index(column)]
        return torch.cat([network.forward(changed).output for network in networks]).double().mean(dim=0).numpy()

    weights = benchmark + (np.stack([tilt(setting) for setting in settings]) - tilt({}).mean()) / len(x)
    return np.column_stack([weights.mean(axis=1), weights @ returns])
