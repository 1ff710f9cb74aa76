"""The dense part: networks on every input, trained on what the slopes and the terms leave over."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.devices import CPU, rough_dtype
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort, State, Step, Tick
from crosscut_engine.premia.pooled.pool import FOLDS, Pool

WIDTHS, LEARNING_RATE = (32, 16), 3e-3
BATCH_ROWS, EPOCHS = 1024, 12
# The steps of training, by the assets in a typical month. More months make no more work, only fewer repeated rows.
ASSETS, STEPS = (100, 600, 6000), (48, 240, 1500)
# What is served is the mean of the iterates after this many epochs.
WARM_UP_EPOCHS = 4
# The Jacobian's L2 penalty is this, times the inputs, over the rows: a prior that more data outweighs.
JACOBIAN_PRIOR = 400
# The penalty is a mean over rows, so some of a batch's rows estimate it without bias.
PENALTY_ROWS = 128


class Residuals:
    """Kapetanios and Kempf, eq. 31, with the element-wise L2 penalty of eq. 30. Each member leaves out one fold."""

    batch_rows = BATCH_ROWS

    def __init__(self, pool: Pool, slopes: Floats, terms: Stack, seed: int, device: torch.device) -> None:
        self.pool, self.seed, self.device = pool, seed, device
        self.scale = math.sqrt(pool.weights @ pool.variances)
        self.penalty = JACOBIAN_PRIOR * pool.inputs / int(pool.assets.sum())
        self.epoch_steps = round(np.interp(np.median(pool.assets), ASSETS, STEPS) / EPOCHS)
        self._multipliers = torch.tensor(pool.multipliers, dtype=torch.float32, device=device)
        self._rough = rough_dtype(self._multipliers, pool.inputs)
        # Each month's residuals are free of the scores' slopes already, but not of the histories'.
        explained = terms.take(list(range(FOLDS)))
        explained.layers().skip[:, pool.characteristics :] += torch.tensor(slopes[pool.characteristics :])
        self._explained = explained.to(device)

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        wiring = Wiring(np.ones(self.pool.inputs, dtype=bool), skip=False)
        stack = Stack.start(members, wiring, np.zeros(self.pool.inputs), like=self._multipliers)
        return stack, {"fold": torch.tensor([member.number for member in members], device=self.device)}

    def steps(self, epoch: int) -> list[Step]:
        pool, random = self.pool, np.random.default_rng([self.seed, epoch])
        drawn = pool.draw(self.epoch_steps * BATCH_ROWS, pool.weights, random)
        order = torch.tensor(random.permutation(self.epoch_steps * BATCH_ROWS))

        def shuffled(parts: Sequence[np.ndarray]) -> Tensor:
            return torch.from_numpy(np.concatenate(parts)).index_select(0, order).to(self.device)

        months = list(zip(pool.months, drawn, strict=True))
        x = shuffled([pool.x(at, rows) for at, rows in enumerate(drawn)])
        residuals = shuffled([month.residuals[rows] for month, rows in months])
        weights = shuffled([month.penalty_weights[rows] for month, rows in months])
        folds = shuffled([np.full(len(rows), fold) for fold, rows in zip(pool.folds, drawn, strict=True)])
        return [
            [batch] for batch in zip(*(part.split(BATCH_ROWS) for part in (x, residuals, weights, folds)), strict=True)
        ]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        packed, residuals, weights, folds = batch
        x = packed.float()
        left_over = residuals - self._explained.forward(x).output[state["fold"]]
        target = (left_over - left_over.mean(dim=1, keepdim=True)) / self.scale
        forward = stack.forward(x, rough=x.to(self._rough))
        errors = (forward.output - target).square() * (folds != state["fold"].unsqueeze(1))
        roughness = (forward.jacobian(PENALTY_ROWS).square() @ self._multipliers) * weights[:PENALTY_ROWS]
        return (errors.mean(dim=1) + self.penalty * roughness.mean(dim=1)) / 2

    def settle(self, stack: Stack) -> Stack:
        return stack


def train_networks(objective: Residuals, seeds: Sequence[int], tick: Tick) -> Stack:
    """A member for each fold, on the CPU. Its output is in returns."""
    members = [Member(WIDTHS, seed, LEARNING_RATE, number=fold) for fold, seed in enumerate(seeds)]
    cohort, iterates = Cohort(objective, members, tick), []
    for _ in range(EPOCHS):
        cohort.train_epoch()
        iterates.append(torch.cat([cohort.network(member).parameters for member in members]))
    shaped = cohort.network(members[0]).take([0] * len(members))
    networks = replace(shaped, parameters=torch.stack(iterates[WARM_UP_EPOCHS:]).mean(dim=0)).to(CPU)
    networks.layers().readout.mul_(objective.scale)
    networks.layers().offset.mul_(objective.scale)
    return networks
