"""Search for a window's networks: Kapetanios and Kempf, section 4.3."""

import math
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import Flags, Integers
from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.search import Budget, refit, search, seed_for
from crosscut_engine.networks.stack import Member, Stack
from crosscut_engine.networks.training import Tick
from crosscut_engine.premia.regression import Regression
from crosscut_engine.premia.sample import Sample
from crosscut_engine.screen import LONG_WINDOW, evidence, screen
from crosscut_engine.specs import PremiaSpec

FOLDS, ENSEMBLE = 3, 5
BUDGETS = {
    "halving": Budget(epochs=7, patience=7, cuts=(1, 3), floor=ENSEMBLE),
    "exhaustive": Budget(epochs=100, patience=5),
}
# For a target and inputs of unit variance.
LEARNING_RATES = 1e-3, 1e-2
PENALTIES = 1e-3, 3e-2
# Architectures are drawn as if there were at least this many inputs.
MIN_INPUTS = 16
# What each of a window's seeds is for.
MEMBERS, BATCHES, ASSET_FOLDS = range(3)

Fold = tuple[list[Integers], Integers]  # the training rows of each month, and the validation rows


def fit_networks(
    sample: Sample, spec: PremiaSpec, last_month: int, device: torch.device, tick: Tick
) -> tuple[list[Stack], dict[str, Any]]:
    """The best few draws, each refitted on the whole window, and a description of them."""
    x, y = (torch.tensor(values, dtype=torch.float32, device=device) for values in (sample.x, sample.y))
    months = [np.arange(rows.start, rows.stop) for rows in sample.months]
    folds = [*_folds(months, seed_for(spec.seed, last_month, ASSET_FOLDS)), (months, np.arange(0))]
    masks = _masks(sample, folds, tick) if spec.screen else [np.ones(x.shape[1], dtype=bool)] * len(folds)
    *validated, whole = (
        Regression(x, y, np.concatenate(train), valid, mask, seed_for(spec.seed, last_month, BATCHES, number))
        for number, ((train, valid), mask) in enumerate(zip(folds, masks, strict=True))
    )
    members = [
        draw_member(seed_for(spec.seed, last_month, MEMBERS, number), int(whole.mask.sum()))
        for number in range(spec.search.draws)
    ]
    trials = search(validated, members, BUDGETS[spec.search.method], tick)[:ENSEMBLE]
    networks = [network.to(CPU) for network in refit(whole, trials, tick)]
    return networks, {"members": [trial.describe() for trial in trials]}


def draw_member(seed: int, inputs: int) -> Member:
    """Kapetanios and Kempf, table 2."""
    random = np.random.default_rng([seed, 1])

    def log_uniform(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    k = max(inputs, MIN_INPUTS)
    first = round(log_uniform(k / 2, 1.1 * k))
    depth = int(random.integers(1, math.floor(math.log2(k / 2)), endpoint=True))
    taper = 2 if random.random() < 0.5 else 1
    widths = tuple(math.ceil(first / taper**layer) for layer in range(depth))
    return Member(widths, seed, log_uniform(*LEARNING_RATES), log_uniform(*PENALTIES))


def _folds(months: list[Integers], seed: int) -> list[Fold]:
    """Time-ordered folds (figure 5). A single month has no time order, so it is split by asset."""
    if len(months) > 1:
        parts = np.array_split(np.arange(len(months)), min(FOLDS + 1, len(months)))
        return [(months[: part[0]], np.concatenate([months[month] for month in part])) for part in parts[1:]]
    (rows,) = months
    if len(rows) < FOLDS:
        raise UnfittableError(f"{len(rows)} returns are too few to validate a network on. Raise window_months.")
    return [
        ([np.setdiff1d(rows, valid)], valid)
        for valid in np.array_split(np.random.default_rng(seed).permutation(rows), FOLDS)
    ]


def _masks(sample: Sample, folds: list[Fold], tick: Tick) -> list[Flags]:
    """Screen each fold on its own training rows. Folds that share a month share its evidence."""
    over_rows = len(folds[0][0]) < LONG_WINDOW
    months = {id(rows): rows for train, _ in folds for rows in train}
    found = {}
    for key, rows in months.items():
        found[key] = evidence(sample.x[rows], sample.y[rows], over_rows)
        tick()
    return [screen([found[id(rows)] for rows in train], sample.x.shape[1]) for train, _ in folds]
