"""A window's validation folds, each with its own screen: Kapetanios and Kempf, section 4.3."""

from dataclasses import dataclass

import numpy as np
import torch

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.members import Wiring
from crosscut_engine.networks.search import seed_for
from crosscut_engine.networks.training import Tick
from crosscut_engine.premia.regression import Regression, Rows
from crosscut_engine.premia.sample import Sample
from crosscut_engine.screen import Evidence, Screened, evidence, screen
from crosscut_engine.specs import PremiaSpec

FOLDS = 3
# What each of a window's seeds is for.
MEMBERS, BATCHES, ASSET_FOLDS, RESAMPLES = range(4)


@dataclass(frozen=True)
class Fold:
    objective: Regression
    screened: Screened | None


class Folds:
    def __init__(
        self,
        sample: Sample,
        spec: PremiaSpec,
        multipliers: Floats | None,
        last_month: int,
        device: torch.device,
        tick: Tick,
    ) -> None:
        self.sample, self.spec, self.last_month, self.tick = sample, spec, last_month, tick
        self.multipliers = np.ones(sample.x.shape[1]) if multipliers is None else multipliers[sample.inputs.used]
        dtype = torch.float32 if spec.method.neural else torch.float64
        parts = sample.x, sample.y, sample.penalty_weights
        self.rows = Rows(*(torch.tensor(part, dtype=dtype, device=device) for part in parts))
        self._evidence: dict[bytes, Evidence] = {}

    def whole(self) -> Fold:
        return self._fold(self.sample.months, np.arange(0), FOLDS)

    def validated(self) -> list[Fold]:
        """Time-ordered folds (figure 5). A single month has no time order, so it is split by asset."""
        months = self.sample.months
        if len(months) > 1:
            parts = np.array_split(np.arange(len(months)), min(FOLDS + 1, len(months)))[1:]
            splits = [(months[: part[0]], np.concatenate([months[month] for month in part])) for part in parts]
        elif len(rows := months[0]) >= FOLDS:
            shuffled = np.random.default_rng(self.seed(ASSET_FOLDS)).permutation(rows)
            splits = [([np.setdiff1d(rows, valid)], valid) for valid in np.array_split(shuffled, FOLDS)]
        else:
            raise UnfittableError(f"{len(rows)} returns are too few to validate on. Raise window_months.")
        return [self._fold(train, valid, number) for number, (train, valid) in enumerate(splits)]

    def seed(self, *path: int) -> int:
        return seed_for(self.spec.seed, self.last_month, *path)

    def _fold(self, train: list[Integers], valid: Integers, number: int) -> Fold:
        inputs, neural = len(self.multipliers), self.spec.method.neural
        wiring, screened = Wiring(np.ones(inputs, dtype=bool), skip=not neural), None
        if neural and self.spec.screen:
            screened = screen([self._month_evidence(rows) for rows in train], inputs)
            wiring = Wiring(screened.passed, screened.pairs)
        seed = self.seed(BATCHES, number)
        objective = Regression(self.rows, np.concatenate(train), valid, wiring, self.multipliers, self.spec, seed)
        return Fold(objective, screened)

    def _month_evidence(self, rows: Integers) -> Evidence:
        """Folds that share a month share its evidence."""
        if (key := rows.tobytes()) not in self._evidence:
            self._evidence[key] = evidence(self.sample.x[rows], self.sample.y[rows])
            self.tick()
        return self._evidence[key]
