"""The first pass of a two-pass regression: Kapetanios and Kempf, section 2.1.

`returns` is (months, assets), with NaN where an asset has none, and `factors` is (months, factors).
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort, State, Step, Tick, no_tick
from crosscut_engine.premia.linear import COLLINEAR

# An asset's few dozen months cannot spare any for validation, so the network is small and its settings are fixed.
WIDTHS, STEPS, EPOCHS, LEARNING_RATE, WEIGHT_L2 = (8,), 16, 2, 0.03, 0.05


def linear_betas(returns: Floats, factors: Floats, min_months: int) -> Floats:
    """(assets, factors), by eq. 8 with an intercept. NaN for an asset with too few months to tell them apart."""
    x = np.column_stack([np.ones(len(factors)), _standardised(factors)])
    present = np.isfinite(returns)
    grams = (present.T @ (x[:, :, None] * x[:, None, :]).reshape(len(x), -1)).reshape(-1, x.shape[1], x.shape[1])
    months = present.sum(axis=0)
    usable = months >= min_months
    usable[usable] = np.linalg.det(grams[usable] / months[usable, None, None]) > COLLINEAR
    betas = np.full((returns.shape[1], factors.shape[1]), np.nan)
    moments = np.where(present, returns, 0).T[usable] @ x
    betas[usable] = np.linalg.solve(grams[usable], moments[:, :, None])[:, 1:, 0] / _scale(factors)
    return betas


def neural_betas(returns: Floats, factors: Floats, min_months: int, seed: int = 0, tick: Tick = no_tick) -> Floats:
    """(assets, factors): the mean slope of a network for each asset (eqs. 13 and 14). They train as one stack."""
    betas = linear_betas(returns, factors, min_months)
    usable = np.isfinite(betas[:, 0])
    if not usable.any():
        return betas
    returns = returns[:, usable]
    scale = np.nanstd(returns, axis=0).clip(1e-12)[:, None] / _scale(factors)
    histories = _Histories(_standardised(factors), returns, betas[usable] / scale)
    members = [Member(WIDTHS, seed, LEARNING_RATE, number=number) for number in range(usable.sum())]
    cohort = Cohort(histories, members, tick)
    for _ in range(EPOCHS):
        cohort.train_epoch()
    slopes = torch.cat([trainer.averaged.forward(histories.x).jacobian() for trainer in cohort.trainers])
    betas[usable] = (slopes * histories.shares.unsqueeze(2)).sum(dim=1).numpy() * scale
    return betas


class _Histories:
    """Every asset has the same inputs, the factors, and its own target. Each starts from its linear betas."""

    def __init__(self, factors: Floats, returns: Floats, slopes: Floats) -> None:
        present = np.isfinite(returns.T)
        target = (returns / np.nanstd(returns, axis=0).clip(1e-12)).T
        offsets = np.nanmean(target - slopes @ factors.T, axis=1, keepdims=True)
        parts = (
            factors,
            np.nan_to_num(target),
            present / present.sum(axis=1, keepdims=True),
            np.hstack([offsets, slopes]),
        )
        self.x, self.y, self.shares, self._linear = (torch.tensor(part, dtype=torch.float32) for part in parts)
        self.device, self.batch_rows = self.x.device, len(factors)

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        # All start from the same hidden weights, so an asset's betas do not depend on which others there are.
        inputs, rows = self.x.shape[1], [member.number for member in members]
        one = Stack.start(members[:1], Wiring(np.ones(inputs, dtype=bool)), np.zeros(inputs), like=self.x)
        stack = replace(one, parameters=one.parameters.repeat(len(rows), 1), mask=one.mask.expand(len(rows), -1, -1))
        # At the exact linear solution the first gradients would be rounding error, which Adam scales up.
        stack.layers().readout.fill_(0.01)
        stack.parameters[:, -1 - inputs :] = self._linear[rows]
        return stack, {"y": self.y[rows], "shares": self.shares[rows]}

    def steps(self, epoch: int) -> list[Step]:
        return [[(self.x,)]] * STEPS

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        forward = stack.forward(*batch)  # type: ignore[arg-type]
        errors = (state["shares"] * (forward.output - state["y"]).square()).sum(dim=1)
        return (errors + WEIGHT_L2 * forward.layers.readout.square().sum(dim=(1, 2))) / 2

    def settle(self, stack: Stack) -> Stack:
        return stack


def _scale(factors: Floats) -> Floats:
    return factors.std(axis=0).clip(1e-12)


def _standardised(factors: Floats) -> Floats:
    return (factors - factors.mean(axis=0)) / _scale(factors)
