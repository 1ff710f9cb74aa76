"""The dense parts: two kinds of network on every input, which train as one stack.

The `residual` kind learns what the slopes and the terms leave over, once each month's own regression has taken out the
shocks that assets share. The `direct` kind learns the returns themselves, mostly from calm assets and calm months. They
fail in different markets, so calibration gains from having both.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.networks.devices import CPU, rough_dtype
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort, State, Step, Tick
from crosscut_engine.premia.pooled.pool import TRIALS, Pool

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
DIRECT_HALF_LIFE = 120  # months

# Each kind has a member for each trial, and then these, which learn from all the months and are served.
SERVED = 3
KINDS = "residual", "direct"
MEMBERS = len(KINDS) * (TRIALS + SERVED)


class Returns:
    """Kapetanios and Kempf, eq. 31, with the element-wise L2 penalty of eq. 30."""

    batch_rows = BATCH_ROWS

    def __init__(self, pool: Pool, slopes: Floats, terms: Stack, seed: int, device: torch.device) -> None:
        self.pool, self.seed, self.device = pool, seed, device
        self.scale = math.sqrt(pool.weights @ pool.variances)
        self.penalty = JACOBIAN_PRIOR * pool.inputs / int(pool.assets.sum())
        self.epoch_steps = round(np.interp(np.median(pool.assets), ASSETS, STEPS) / EPOCHS)
        self._multipliers = torch.tensor(pool.multipliers, dtype=torch.float32, device=device)
        self._rough = rough_dtype(self._multipliers, pool.inputs)
        # Each month's residuals are free of the scores' slopes already, but not of the histories'.
        explained = terms.take(list(range(TRIALS + 1)))
        explained.layers().skip[:, pool.characteristics :] += torch.tensor(slopes[pool.characteristics :])
        self._explained = explained.to(device)
        # Months are drawn by the pool's weights, so these turn them into the direct kind's.
        direct = 0.5 ** (pool.ages / DIRECT_HALF_LIFE) * pool.assets / pool.turbulence
        self._direct_weights = (direct / direct.sum() / pool.weights).astype(np.float32)
        self._direct_means = [month.precisions @ month.y / len(month.y) for month in pool.months]

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        wiring = Wiring(np.ones(self.pool.inputs, dtype=bool), skip=False)
        stack = Stack.start(members, wiring, np.zeros(self.pool.inputs), like=self._multipliers)
        kinds, places = np.divmod([member.number for member in members], TRIALS + SERVED)
        trials = places.clip(max=TRIALS)
        state = {"direct": kinds[:, None] == 1, "trial": trials, "learnt": self.pool.learnt[trials, None]}
        return stack, {name: torch.tensor(values, device=self.device) for name, values in state.items()}

    def steps(self, epoch: int) -> list[Step]:
        pool, random = self.pool, np.random.default_rng([self.seed, epoch])
        drawn = pool.draw(self.epoch_steps * BATCH_ROWS, pool.weights, random)
        order = torch.tensor(random.permutation(self.epoch_steps * BATCH_ROWS))
        by_month = [self._rows(at, rows) for at, rows in enumerate(drawn)]
        columns = (torch.from_numpy(np.concatenate(parts)) for parts in zip(*by_month, strict=True))
        batches = [column.index_select(0, order).to(self.device).split(BATCH_ROWS) for column in columns]
        return [[batch] for batch in zip(*batches, strict=True)]

    def _rows(self, at: int, rows: Integers) -> tuple[Floats | Integers, ...]:
        """Some of a month's rows, in the order that `loss` takes them."""
        month = self.pool.months[at]
        return (
            self.pool.x(at, rows),
            np.full(len(rows), at),
            month.residuals[rows],
            month.y[rows] - self._direct_means[at],
            month.precisions[rows] * self._direct_weights[at],
            month.penalty_weights[rows],
        )

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        packed, months, residuals, returns, direct_weights, penalty_weights = batch
        x = packed.float()
        left_over = residuals - self._explained.forward(x).output[state["trial"]]
        target = torch.where(state["direct"], returns, left_over - left_over.mean(dim=1, keepdim=True)) / self.scale
        weights = torch.where(state["direct"], direct_weights, 1) * (months < state["learnt"])
        forward = stack.forward(x, rough=x.to(self._rough))
        errors = (forward.output - target).square() * weights
        roughness = (forward.jacobian(PENALTY_ROWS).square() @ self._multipliers) * penalty_weights[:PENALTY_ROWS]
        return (errors.mean(dim=1) + self.penalty * roughness.mean(dim=1)) / 2

    def settle(self, stack: Stack) -> Stack:
        return stack


def train_networks(objective: Returns, seeds: Sequence[int], tick: Tick) -> Stack:
    """The `MEMBERS`, kind after kind, on the CPU. Their output is in returns."""
    members = [Member(WIDTHS, seed, LEARNING_RATE, number=number) for number, seed in enumerate(seeds)]
    cohort, iterates = Cohort(objective, members, tick), []
    for _ in range(EPOCHS):
        cohort.train_epoch()
        iterates.append(torch.cat([cohort.network(member).parameters for member in members]))
    shaped = cohort.network(members[0]).take([0] * len(members))
    networks = replace(shaped, parameters=torch.stack(iterates[WARM_UP_EPOCHS:]).mean(dim=0)).to(CPU)
    networks.layers().readout.mul_(objective.scale)
    networks.layers().offset.mul_(objective.scale)
    return networks
