"""The objective of a neural Fama-MacBeth regression."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Flags, Integers
from crosscut_engine.networks.stack import Member, Stack
from crosscut_engine.networks.training import State, Step

# A fixed count of steps lets the number of epochs chosen on the folds carry over to the whole window.
STEPS = 32
MIN_BATCH = 32
VALIDATION_ROWS = {"cpu": 1024, "cuda": 65536}


class Regression:
    """Kapetanios and Kempf, eqs. 29 and 30, with an L1 penalty on the Jacobian's column means."""

    def __init__(self, x: Tensor, y: Tensor, train: Integers, valid: Integers, mask: Flags, seed: int) -> None:
        self.x, self.y, self.train, self.mask, self.seed = x, y, train, mask, seed
        self.device = x.device
        self.batch_rows = min(max(len(train) // STEPS, MIN_BATCH), len(train))
        rows = torch.tensor(valid, device=x.device)
        self.valid = x[rows], y[rows]

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        stack = Stack.start(members, self.mask, np.zeros(len(self.mask)), like=self.x)
        return stack, {"penalty": self.x.new_tensor([member.penalty for member in members])}

    def steps(self, epoch: int) -> list[Step]:
        # `resize` goes round a small sample again to fill its steps, and drops the few rows that a large one has over.
        order = np.resize(np.random.default_rng([self.seed, epoch]).permutation(self.train), (STEPS, self.batch_rows))
        rows = torch.tensor(order, device=self.device)
        x = self.x.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        return [[batch] for batch in zip(x, self.y[rows], strict=True)]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        x, y = batch
        output, jacobian = stack.with_jacobian(x, mean=True)
        return (output - y).square().mean(dim=1) / 2 + state["penalty"] * jacobian.abs().sum(dim=(1, 2))

    def validate(self, stack: Stack) -> Tensor:
        """Mean squared error, less that of forecasting zero: the difference survives float32, the level would not."""
        x, y = (part.split(VALIDATION_ROWS[self.device.type]) for part in self.valid)
        gains = [
            (output * (output - 2 * target)).sum(dim=1) for output, target in zip(map(stack.forward, x), y, strict=True)
        ]
        return torch.stack(gains).sum(dim=0) / len(self.valid[1])
