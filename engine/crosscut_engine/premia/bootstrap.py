"""Refit a window on resampled asset histories: Kapetanios and Kempf, section 2.5."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from numpy.typing import NDArray

from crosscut_engine.arrays import CrossSection, Floats, Integers
from crosscut_engine.fitted import EXACT, Fitted
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort, Tick, no_tick
from crosscut_engine.premia.folds import RESAMPLES, Folds
from crosscut_engine.premia.linear import least_squares
from crosscut_engine.premia.regression import Resamples
from crosscut_engine.premia.sample import Sample, build_sample
from crosscut_engine.premia.spread import differ_by_asset
from crosscut_engine.specs import PremiaSpec


@dataclass(frozen=True)
class Histories:
    """Which asset, and which stratum, each row of a window's sections belongs to, month after month."""

    ids: NDArray[np.generic]
    strata: NDArray[np.generic]


def resample_counts(strata: Integers, resamples: int, seed: int) -> Floats:
    """How often each asset is drawn (resamples, assets). Each stratum keeps its size."""
    random, counts = np.random.default_rng(seed), np.zeros((resamples, len(strata)))
    for stratum in np.unique(strata):
        size = np.count_nonzero(strata == stratum)
        counts[:, strata == stratum] = random.multinomial(size, np.full(size, 1 / size), resamples)
    return counts


def bootstrap(
    sections: Sequence[CrossSection],
    histories: Histories,
    fitted: Fitted,
    spec: PremiaSpec,
    resamples: int,
    device: torch.device = CPU,
    tick: Tick = no_tick,
    multipliers: Floats | None = None,
) -> list[Stack]:
    """A network for each resample, with the window's screen and its best settings. They train as one stack.

    A resample is a weight on each row, so all of them read the same batches.
    """
    sample = build_sample(sections, spec)
    folds = Folds(sample, spec, multipliers, sections[-1].month, device, tick)
    # An asset's stratum is the one it is in when it first appears.
    _, first, assets = np.unique(histories.ids[sample.kept], return_index=True, return_inverse=True)
    strata = np.unique(histories.strata[sample.kept][first], return_inverse=True)[1]
    counts = resample_counts(strata, resamples, folds.seed(RESAMPLES))
    if "members" not in fitted.details:
        return [_weighted_least_squares(sample, drawn[assets], tick) for drawn in counts]

    best = fitted.details["members"][0]
    settings = {"learning_rate": 0.0} | {field.name: best[field.name] for field in fields(Member) if field.name in best}
    settings["widths"] = tuple(best.get("widths", ()))
    members = [Member(**settings, seed=folds.seed(RESAMPLES, number), number=number) for number in range(resamples)]  # type: ignore[arg-type]
    drawn = Resamples(torch.tensor(assets, device=device), folds.rows.x.new_tensor(counts))
    objective = replace(folds.whole().objective, resamples=drawn, widest=max(members[0].widths, default=0))
    cohort = Cohort(objective, members, tick)
    for _ in range(best["epochs"]):
        cohort.train_epoch()
    return [cohort.network(member).to(CPU) for member in members]


def premium_errors(fitted: Fitted, networks: Sequence[Stack], scores: Floats) -> tuple[Floats, Floats]:
    """The standard deviations, over resamples, of one month's median and mean sensitivities."""
    x = torch.tensor(fitted.inputs(scores), dtype=networks[0].parameters.dtype)
    medians, means = [], []
    for network in networks:
        sensitivities = fitted.sensitivities([network.forward(x)])
        varying, median = differ_by_asset(sensitivities), sensitivities[0].copy()
        median[varying] = np.median(sensitivities.T[varying], axis=1)
        medians.append(median)
        means.append(sensitivities.mean(axis=0, dtype=np.float64))
    return np.std(medians, axis=0, ddof=1, dtype=np.float64), np.std(means, axis=0, ddof=1)


def _weighted_least_squares(sample: Sample, weights: Floats, tick: Tick) -> Stack:
    tick()
    drawn = weights > 0
    root = np.sqrt(weights[drawn])
    x = sample.x[drawn] * root[:, None]
    return Stack.linear(least_squares(x.T @ x, (sample.y[drawn] * root) @ x)[0][None], EXACT)
