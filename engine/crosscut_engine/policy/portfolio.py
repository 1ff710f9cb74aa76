"""The objective of a parametric portfolio policy."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Flags, Floats
from crosscut_engine.networks.stack import Member, Stack
from crosscut_engine.networks.training import State, Step
from crosscut_engine.policy.limits import project, tilted

MONTHS_PER_STEP = 12
MEAN_MEMORY = 60


class Month(NamedTuple):
    x: Tensor  # (assets, inputs)
    benchmark: Tensor  # (assets,)
    returns: Tensor  # (assets,); zero for an asset with no next return


def policy_weights(stack: Stack, x: Tensor, benchmark: Tensor, cap: float | None) -> Tensor:
    """(members, assets), in the precision of `benchmark`."""
    return project(tilted(benchmark, stack.forward(x, standardise=True).to(benchmark.dtype)), cap)


def portfolio_returns(stack: Stack, months: Sequence[Month], cap: float | None) -> Tensor:
    """(members, months)"""
    return torch.stack([policy_weights(stack, x, benchmark, cap) @ returns for x, benchmark, returns in months], dim=1)


def utilities(returns: Tensor, mean: Tensor, gamma: float) -> Tensor:
    """Each month's share of mean-variance utility: Simon, Weibels and Zimmermann, eq. 5."""
    return returns - gamma / 2 * (returns - mean).square()


@dataclass
class Portfolio:
    """Negative utility, with an L1 penalty on the skip connection. Members start from the linear policy `slopes`."""

    train: Sequence[Month]
    valid: Sequence[Month]
    gamma: float
    cap: float | None
    slopes: Floats
    mean_return: float  # of the starting policy, over the training months
    mask: Flags
    seed: int

    def __post_init__(self) -> None:
        self.device = self.train[0].x.device
        self.batch_rows = max(len(month.x) for month in self.train)

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        like = self.train[0].x
        return Stack.start(members, self.mask, self.slopes, like), {
            "penalty": like.new_tensor([member.penalty for member in members]),
            "mean": like.new_full((len(members),), self.mean_return),
        }

    def steps(self, epoch: int) -> list[Step]:
        order = np.random.default_rng([self.seed, epoch]).permutation(len(self.train))
        parts = np.array_split(order, math.ceil(len(order) / MONTHS_PER_STEP))
        return [[self.train[month] for month in part] for part in parts]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        # Measuring variance around a running mean lets each month be differentiated alone, while it is in cache.
        returns = portfolio_returns(stack, [Month(*batch)], self.cap)[:, 0]
        utility = utilities(returns, state["mean"], self.gamma)
        state["mean"].lerp_(returns.detach(), 1 / MEAN_MEMORY)
        return state["penalty"] * stack.layers().skip.abs().sum(dim=1) - utility

    def validate(self, stack: Stack) -> Tensor:
        returns = portfolio_returns(stack, self.valid, self.cap)
        return -utilities(returns, returns.mean(dim=1, keepdim=True), self.gamma).mean(dim=1)
