"""The training loop: Adam on stacks of networks."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby
from typing import Protocol, Self

import torch
from torch import Tensor

from crosscut_engine.networks.devices import Replay
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.stack import Stack

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8
# On a CPU, a stack's activations for one batch should stay in cache.
CPU_ACTIVATIONS = 1_200_000

Batch = tuple[Tensor, ...]
Step = list[Batch]  # their losses add up to one update
State = dict[str, Tensor]  # each with members on the first axis
Tick = Callable[[], None]  # called often during long work; it may raise to abandon the work


def no_tick() -> None:
    """The default `Tick`."""


class Objective(Protocol):
    """Data and a loss. A member's loss never depends on another member."""

    device: torch.device
    batch_rows: int

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]: ...

    def steps(self, epoch: int) -> list[Step]: ...

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        """(members,)"""

    def settle(self, stack: Stack) -> Stack:
        """The stack as it would be served."""


class Trainer:
    """Adam (Kingma and Ba) with a learning rate per member, which `torch.optim` cannot give to rows of one tensor."""

    def __init__(self, objective: Objective, members: list[Member]) -> None:
        self.objective, self.members = objective, members
        self.stack, self.state = objective.start(members)
        parameters = self.stack.parameters
        self.rate = parameters.new_tensor([[member.learning_rate] for member in members])
        self.gradient, self.first, self.second, self.total = parameters.new_zeros(4, *parameters.shape)
        self.count = parameters.new_zeros(())
        # The mean of an epoch's iterates is what gets validated and served: it removes the noise of the last batches.
        self.averaged = replace(self.stack, parameters=parameters.clone())
        self.replay = Replay(objective.device)

    def epoch(self, steps: list[Step], tick: Tick) -> None:
        self.total.zero_()
        for step in steps:
            for batch in step:
                self.replay(self._accumulate, *batch)
            self.replay(self._update)
            tick()
        self.averaged = self.objective.settle(replace(self.stack, parameters=self.total / len(steps)))

    def take(self, rows: list[int]) -> Self:
        """A copy of some members, which goes on from where they stand."""
        taken = copy(self)
        taken.members = [self.members[row] for row in rows]
        taken.stack, taken.averaged = self.stack.take(rows), self.averaged.take(rows)
        taken.state = {name: value[rows] for name, value in self.state.items()}
        taken.rate, taken.gradient, taken.first, taken.second, taken.total = (
            value[rows] for value in (self.rate, self.gradient, self.first, self.second, self.total)
        )
        taken.count, taken.replay = self.count.clone(), Replay(self.objective.device)
        return taken

    def _accumulate(self, *batch: Tensor) -> None:
        stack = replace(self.stack, parameters=self.stack.parameters.detach().requires_grad_())
        loss = self.objective.loss(stack, self.state, *batch)
        self.gradient += torch.autograd.grad(loss.sum(), stack.parameters)[0]

    def _update(self) -> None:
        self.count += 1
        self.first.lerp_(self.gradient, 1 - BETA_1)
        self.second.lerp_(self.gradient.square_(), 1 - BETA_2)
        scale = (self.second / (1 - BETA_2**self.count)).sqrt_().add_(EPSILON)
        self.stack.parameters.addcdiv_(self.first * (self.rate / (1 - BETA_1**self.count)), scale, value=-1)
        self.total += self.stack.parameters
        self.gradient.zero_()


class Cohort:
    """Members of any shapes, trained side by side on the same batches of one objective."""

    def __init__(self, objective: Objective, members: Sequence[Member], tick: Tick = no_tick) -> None:
        self.objective, self.tick, self.epochs = objective, tick, 0
        self.trainers = [Trainer(objective, group) for group in _stackable(members, objective)]

    def train_epoch(self) -> None:
        steps = self.objective.steps(self.epochs)
        self._each(lambda trainer: trainer.epoch(steps, self.tick))
        self.epochs += 1

    def scores(self, validate: Callable[[Stack], Tensor]) -> dict[Member, float]:
        scores: dict[Member, float] = {}

        def score(trainer: Trainer) -> None:
            scores.update(zip(trainer.members, validate(trainer.averaged).tolist(), strict=True))
            self.tick()

        self._each(score)
        return scores

    def keep(self, members: Collection[Member]) -> None:
        # On a GPU, dropped members ride along for less than it costs to capture the graphs again.
        riding = self.objective.device.type == "cuda"
        kept = [(t, [row for row, member in enumerate(t.members) if member in members]) for t in self.trainers]
        self.trainers = [t if riding or len(rows) == len(t.members) else t.take(rows) for t, rows in kept if rows]

    def _each(self, work: Callable[[Trainer], None]) -> None:
        """A stack that runs out of GPU memory goes back to where it stood, and goes on as two halves."""
        at = 0
        while at < len(self.trainers):
            rows = list(range(len(self.trainers[at].members)))
            before = self.trainers[at].take(rows)
            try:
                work(self.trainers[at])
                at += 1
            except torch.OutOfMemoryError:
                if len(rows) == 1:
                    raise
                self.trainers[at : at + 1] = map(before.take, (rows[: len(rows) // 2], rows[len(rows) // 2 :]))

    def network(self, member: Member) -> Stack:
        """A copy of one member as it stands."""
        trainer = next(trainer for trainer in self.trainers if member in trainer.members)
        return trainer.averaged.take([trainer.members.index(member)])


def _stackable(members: Sequence[Member], objective: Objective) -> list[list[Member]]:
    """Groups of one depth and similar widths, so that little work is spent on padding."""
    groups: list[list[Member]] = []
    ordered = sorted(members, key=lambda member: (len(member.widths), sum(member.widths)))
    for _, same_depth in groupby(ordered, key=lambda member: len(member.widths)):
        groups.append([])
        for member in same_depth:
            activations = (len(groups[-1]) + 1) * sum(member.widths) * objective.batch_rows
            if groups[-1] and objective.device.type == "cpu" and activations > CPU_ACTIVATIONS:
                groups.append([])
            groups[-1].append(member)
    return groups
