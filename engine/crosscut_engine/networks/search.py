"""Random search over members, with successive halving or early stopping."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, Protocol

import numpy as np
from torch import Tensor

from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort, Objective, Tick, no_tick

HALVING_RATE = 3


class Validated(Objective, Protocol):
    def validate(self, stack: Stack) -> Tensor:
        """(members,); lower is better."""


@dataclass(frozen=True)
class Budget:
    epochs: int
    patience: int  # a member stops after this many epochs without a better score
    cuts: tuple[int, ...] = ()  # after each of these epochs, only the best third goes on
    floor: int = 1  # a cut leaves at least this many
    from_start: bool = False  # whether a member's starting point may win


@dataclass(frozen=True)
class Trial:
    """A member at its best epoch."""

    member: Member
    epochs: int
    scores: list[float]  # by fold
    network: Stack  # as trained on the last fold

    @property
    def score(self) -> float:
        return fmean(self.scores)

    def describe(self) -> dict[str, Any]:
        settings = {name: value for name, value in asdict(self.member).items() if value and name != "seed"}
        return settings | {"epochs": self.epochs, "validation_loss": self.score, "fold_losses": self.scores}


def seed_for(seed: int, last_month: int, *path: int) -> int:
    """A seed that depends on nothing but the spec's seed, the window and the thing seeded."""
    return int(np.random.SeedSequence([seed, last_month], spawn_key=path).generate_state(1, np.uint64)[0])


def search(folds: Sequence[Validated], members: Sequence[Member], budget: Budget, tick: Tick = no_tick) -> list[Trial]:
    """Train every member on every fold. Returns the trials, best first, without those that never had a finite score."""
    cohorts = [Cohort(fold, members, tick) for fold in folds]
    best: dict[Member, Trial] = {}
    alive = list(members)
    for epoch in range(0 if budget.from_start else 1, budget.epochs + 1):
        for cohort in cohorts if epoch else ():
            cohort.train_epoch()
        by_fold = [cohort.scores(fold.validate) for cohort, fold in zip(cohorts, folds, strict=True)]
        scores = {member: [fold[member] for fold in by_fold] for member in alive}
        alive = [member for member in alive if all(map(math.isfinite, scores[member]))]
        for member in alive:
            if member not in best or fmean(scores[member]) < best[member].score:
                best[member] = Trial(member, epoch, scores[member], cohorts[-1].network(member))
        if epoch in budget.cuts:
            survivors = max(math.ceil(len(alive) / HALVING_RATE), budget.floor)
            alive = sorted(alive, key=lambda member: best[member].score)[:survivors]
        alive = [member for member in alive if epoch - best[member].epochs < budget.patience]
        if not alive:
            break
        for cohort in cohorts:
            cohort.keep(set(alive))
    if not best:
        raise UnfittableError("Every network diverged. Check the panel for extreme values, or use a rank transform.")
    return sorted(best.values(), key=lambda trial: trial.score)


def refit(objective: Objective, trials: Sequence[Trial], tick: Tick = no_tick) -> list[Stack]:
    """Train each trial's member afresh, for the number of epochs that served it best."""
    cohort = Cohort(objective, [trial.member for trial in trials], tick)
    networks: dict[Member, Stack] = {}
    for epoch in range(max(trial.epochs for trial in trials) + 1):
        if epoch:
            cohort.train_epoch()
        networks |= {trial.member: cohort.network(trial.member) for trial in trials if trial.epochs == epoch}
        cohort.keep({trial.member for trial in trials if trial.epochs > epoch})
    return [networks[trial.member] for trial in trials]
