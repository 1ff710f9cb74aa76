"""The objective of a parametric portfolio policy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Batch, State, Step, Tick, no_tick
from crosscut_engine.policy.limits import limited
from crosscut_engine.policy.trading import drifted
from crosscut_engine.policy.utility import monthly_utilities
from crosscut_engine.specs import PolicySpec

# A step takes a year of months, or fewer where that would leave an epoch with too few steps.
MONTHS_PER_STEP, MIN_STEPS = 12, 12
# With costs, a batch is this many months in a row, and the month before them for its holdings.
RUN_MONTHS = 4
MEAN_MEMORY = 60


class Month(NamedTuple):
    x: Tensor  # (assets, inputs)
    benchmark: Tensor  # (assets,)
    returns: Tensor  # (assets,); zero for an asset with no next return
    trading: tuple[Tensor, ...] = ()  # a `Rebalance`, when costs are charged

    def flat(self) -> Batch:
        return self.x, self.benchmark, self.returns, *self.trading


def policy_weights(stack: Stack, x: Tensor, benchmark: Tensor, spec: PolicySpec) -> Tensor:
    """(members, assets), in the precision of `benchmark`."""
    return limited(stack.forward(x, standardise=True).output, benchmark, spec)


def earned(weights: Sequence[Tensor], months: Sequence[Month]) -> Tensor:
    """Returns (members, months). With costs (Simon, Weibels and Zimmermann, eq. 10), the first month is left out."""
    gross = [now @ month.returns for now, month in zip(weights, months, strict=True)]
    if not months[0].trading:
        return torch.stack(gross, dim=1)
    net = []
    for at, month in enumerate(months[1:], start=1):
        held_at, exits, rates, exit_rates = month.trading
        held = drifted(weights[at - 1], months[at - 1].returns, gross[at - 1].unsqueeze(1))
        trades = weights[at] - functional.pad(held, (0, 1)).index_select(1, held_at)
        net.append(gross[at] - trades.abs() @ rates - held.index_select(1, exits).abs() @ exit_rates)
    return torch.stack(net, dim=1)


@dataclass
class Portfolio:
    """Negative utility, with an L1 penalty on the skip connection or, where there is none, on every weight."""

    train: Sequence[Month]
    valid: Sequence[Month]
    spec: PolicySpec
    seed: int
    wiring: Wiring
    linear: Floats  # where the skip connection starts: (inputs + pairs,)
    input_dropout: float = 0.0
    tick: Tick = no_tick

    def __post_init__(self) -> None:
        self.device = self.train[0].x.device
        self.batch_rows = max(len(month.x) for month in self.train)
        # With costs, a run of months needs the month before it, for the holdings that it starts from.
        self.lead = int(bool(self.train[0].trading))

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        return self.start_from(members, self.wiring, self.linear)

    def start_from(self, members: Sequence[Member], wiring: Wiring, linear: Floats) -> tuple[Stack, State]:
        like = self.train[0].x
        recent = self.returns(Stack.linear(np.atleast_2d(linear), like, wiring.pairs), self.train[-MEAN_MEMORY:])
        return Stack.start(members, wiring, linear, like), {
            "l1": like.new_tensor([member.weight_l1 for member in members]),
            "mean": recent.mean(dim=1).expand(len(members)).clone(),
        }

    def batch(self, start: int, stop: int) -> Batch:
        """The training months from `start` to before `stop`, after the one that gives their holdings, if any."""
        return tuple(chain.from_iterable(month.flat() for month in self.train[start - self.lead : stop]))

    def steps(self, epoch: int) -> list[Step]:
        random = np.random.default_rng([self.seed, epoch])
        length = RUN_MONTHS if self.lead else 1
        batches = [self.batch(at, at + length) for at in range(self.lead, len(self.train), length)]
        # Sorting on one draw for each batch keeps the batches that two windows share in the same order.
        order = random.random(len(batches)).argsort()
        if self.input_dropout:
            # Each batch takes its own rows of one table of noise.
            kept = random.random((2 * self.batch_rows, self.train[0].x.shape[1])) >= self.input_dropout
            noise = self.train[0].x.new_tensor(kept / (1 - self.input_dropout))
            starts = random.integers(self.batch_rows, size=len(batches))
            batches = [(*batch, noise[at : at + self.batch_rows]) for batch, at in zip(batches, starts, strict=True)]
        steps = max(math.ceil(len(batches) * length / MONTHS_PER_STEP), min(MIN_STEPS, len(batches)))
        return [[batches[run] for run in part] for part in np.array_split(order, steps)]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        return self.monthly_losses(stack, state, batch).sum(dim=1)

    def monthly_losses(self, stack: Stack, state: State, batch: Batch) -> Tensor:
        """The loss (members, months) of a batch, with the penalty charged in each month."""
        size = len(self.train[0].flat())
        months = [
            Month(batch[at], batch[at + 1], batch[at + 2], batch[at + 3 : at + size])
            for at in range(0, len(batch) - size + 1, size)
        ]
        if self.input_dropout:
            months = [month._replace(x=month.x * batch[-1][: len(month.x)]) for month in months]
        returns = self.returns(stack, months)
        # Measuring variance around a running mean lets each batch be differentiated alone, while it is in cache.
        utilities = monthly_utilities(returns, self.spec.utility, state["mean"].unsqueeze(1))
        state["mean"].lerp_(returns.detach().mean(dim=1), returns.shape[1] / MEAN_MEMORY)
        layers = stack.layers()
        penalised = [layers.skip, layers.products] if self.wiring.skip else [*layers.weights, layers.readout]
        norm = torch.cat([part.flatten(1) for part in penalised], dim=1).abs().sum(dim=1)
        return (state["l1"] * norm).unsqueeze(1) - utilities

    def settle(self, stack: Stack) -> Stack:
        return stack

    def validate(self, stack: Stack) -> Tensor:
        return -monthly_utilities(self.returns(stack, self._validation), self.spec.utility).mean(dim=1)

    def returns(self, stack: Stack, months: Sequence[Month]) -> Tensor:
        return earned([policy_weights(stack, month.x, month.benchmark, self.spec) for month in months], months)

    def ensemble_returns(self, networks: Sequence[Stack], validation: bool = True) -> Floats:
        """(members, months): of the mean of the networks' weights, member by member."""
        months = self._validation if validation else self.train
        weights = []
        for x, benchmark, *_ in months:
            weights.append(torch.stack([policy_weights(one, x, benchmark, self.spec) for one in networks]).mean(dim=0))
            self.tick()
        return earned(weights, months).double().cpu().numpy()

    @property
    def _validation(self) -> list[Month]:
        return [*self.train[len(self.train) - self.lead :], *self.valid]


def stack_slopes(stack: Stack) -> Floats:
    """The skip connection (members, inputs + pairs)."""
    layers = stack.layers()
    return torch.cat([layers.skip, layers.products], dim=1).double().cpu().numpy()
