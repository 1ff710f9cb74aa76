"""Cross-fitting: each member of an ensemble is trained without one fold of the months, and is judged on that fold."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby
from typing import Self

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import CrossSection, Flags, Floats, Integers
from crosscut_engine.fitted import Inputs
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Batch, State, Tick
from crosscut_engine.policy.limits import limited
from crosscut_engine.policy.portfolio import Portfolio, earned
from crosscut_engine.policy.utility import monthly_utilities
from crosscut_engine.screen import Screened, evidence, screen
from crosscut_engine.specs import PolicySpec

FOLDS, BLOCK_MONTHS = 5, 12


@dataclass(frozen=True)
class Folds:
    """How a window's months are dealt out, and what passed the screen when each fold was left out."""

    numbers: Integers  # (months,): each month's fold
    passed: Flags  # (folds, inputs)
    pairs: Integers  # (pairs, 2): those that passed for any fold
    own_pairs: Flags  # (folds, pairs)

    @property
    def together(self) -> Screened:
        """What passed for any fold."""
        return Screened(np.logical_or.reduce(self.passed), self.pairs)


def screen_folds(sections: Sequence[CrossSection], inputs: Inputs, spec: PolicySpec, tick: Tick) -> Folds:
    """Deal the months into folds, and screen without each in turn. For a linear policy, nothing passes.

    A screen that saw a member's held-out months would make what it passed by chance look real on them.
    """
    numbers, count = _deal(len(sections), spec), len(inputs.scale)
    folds = numbers.max() + 1
    if spec.network == "linear":
        passed, own_pairs = (np.zeros((folds, size), dtype=bool) for size in (count, 0))
        return Folds(numbers, passed, np.zeros((0, 2), dtype=int), own_pairs)
    found = []
    for section in sections:
        rows = np.isfinite(section.returns)
        found.append(evidence(inputs(section.scores[rows]), section.returns[rows]))
        tick()
    screens = [screen(list(compress(found, numbers != fold)), count) for fold in range(folds)]
    pairs = np.unique(np.vstack([one.pairs for one in screens]), axis=0)
    own_pairs = np.stack([(pairs[:, None] == one.pairs).all(axis=2).any(axis=1) for one in screens])
    return Folds(numbers, np.stack([one.passed for one in screens]), pairs, own_pairs)


def _deal(months: int, spec: PolicySpec) -> Integers:
    """Each month's fold. Years are dealt out in turn, or shorter blocks where the first window has under five years.

    A month stays in its fold as windows grow, so each member is trained on much the same months after a refit.
    """
    assert spec.train_months is not None
    assert spec.valid_months is not None
    block = np.clip(min(spec.train_months + spec.valid_months, months) // FOLDS, 1, BLOCK_MONTHS)
    return np.arange(months) // block % FOLDS


@dataclass(kw_only=True)
class CrossFitted(Portfolio):
    """A portfolio whose `train` months are all the window's, and whose members each leave out the fold of their number.

    `linear` and the wiring's masks have a row for each fold.
    """

    folds: Folds

    @classmethod
    def of(cls, plain: Portfolio, folds: Folds) -> Self:
        wiring = Wiring(plain.wiring.masks & folds.passed[:, None], folds.pairs)
        no_tilt = np.zeros((len(folds.passed), len(plain.linear) + len(folds.pairs)))
        return cls(plain.train, [], plain.spec, plain.seed, wiring, no_tilt, tick=plain.tick, folds=folds)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._folds = torch.tensor(self.folds.numbers, device=self.device)

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        numbers = [member.number for member in members]
        wiring = Wiring(self.wiring.masks[numbers], self.wiring.pairs)
        stack, state = self.start_from(members, wiring, self.linear[numbers])
        free = replace(stack, parameters=torch.ones_like(stack.parameters))
        free.layers().products.zero_()
        free.layers().skip.zero_()
        return stack, state | {"fold": self._folds.new_tensor(numbers), "free": free.parameters}

    def batch(self, start: int, stop: int) -> Batch:
        return *super().batch(start, stop), self._folds[start:stop]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        # The linear terms are already solved for, so only the hidden layers get a gradient.
        own = replace(stack, parameters=torch.lerp(stack.parameters.detach(), stack.parameters, state["free"]))
        counted = batch[-1] != state["fold"].unsqueeze(1)
        return (self.monthly_losses(own, state, batch[:-1]) * counted).sum(dim=1)

    def held_out_utilities(self, networks: Sequence[Stack], scales: Floats | None = None) -> Floats:
        """Utilities (scales, months), each month's from the network that left it out, with its tilt at each scale."""
        multiples = self.train[0].x.new_tensor([1.0] if scales is None else scales).unsqueeze(1)
        returns = []
        for fold, start, stop in self._blocks():
            months = self.train[start - self.lead : stop]
            outputs = [networks[fold].forward(month.x, standardise=True).output for month in months]
            weights = [
                limited(multiples * output, month.benchmark, self.spec)
                for output, month in zip(outputs, months, strict=True)
            ]
            returns.append(earned(weights, months))
            self.tick()
        return monthly_utilities(torch.cat(returns, dim=1).double().cpu().numpy(), self.spec.utility)

    def _blocks(self) -> Iterator[tuple[int, int, int]]:
        """The fold, start and stop of each run of months that one member leaves out."""
        for fold, run in groupby(range(self.lead, len(self.train)), key=lambda at: int(self.folds.numbers[at])):
            months = list(run)
            yield fold, months[0], months[-1] + 1
