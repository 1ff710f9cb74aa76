"""The objective of a Fama-MacBeth regression, neural or penalised."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.networks.devices import rough_dtype
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.passes import Pass
from crosscut_engine.networks.stack import Stack, products_of
from crosscut_engine.networks.training import State, Step
from crosscut_engine.premia.linear import elastic_net
from crosscut_engine.specs import PremiaSpec

# A fixed count of steps lets the number of epochs chosen on the folds carry over to the whole window.
STEPS = 32
MIN_BATCH = 32
# An element-wise penalty is a mean over rows, so some of a batch's rows estimate it without bias.
PENALTY_ROWS = 128
STATISTICS_ROWS = 4096
VALIDATION_ROWS = {"cpu": 1024, "cuda": 65536}
SETTINGS = ("weight_l1", "weight_l2", "jacobian_l1", "jacobian_l2", "dropout")


@dataclass(frozen=True)
class Rows:
    """A sample on its device."""

    x: Tensor  # (rows, inputs)
    y: Tensor  # (rows,)
    penalty_weights: Tensor  # (rows,)


@dataclass(frozen=True)
class Resamples:
    """Row weights that differ between members."""

    assets: Tensor  # (rows,): each row's asset
    counts: Tensor  # (resamples, assets): how often each was drawn


@dataclass
class Regression:
    """Kapetanios and Kempf, eqs. 31 and 32. Penalties are means over rows, and sums over characteristics."""

    rows: Rows
    train: Integers
    valid: Integers
    wiring: Wiring
    multipliers: Floats  # (inputs,), of every penalty
    spec: PremiaSpec
    seed: int
    widest: int = 0  # the most hidden units that any member has, for dropout
    resamples: Resamples | None = None
    epoch_steps: int = STEPS

    def __post_init__(self) -> None:
        self.device = self.rows.x.device
        self.batch_rows = min(max(len(self.train) // self.epoch_steps, MIN_BATCH), len(self.train))
        self._multipliers = self.rows.x.new_tensor(self.multipliers)
        self._pairs = torch.tensor(self.wiring.pairs.T.copy(), device=self.device)
        self._rough = rough_dtype(self.rows.x, int(self.wiring.masks.sum()))
        x, y = self._take(self.valid)
        self._valid = x, x.to(self._rough), y

    def start(self, members: Sequence[Member]) -> tuple[Stack, State]:
        """A skip connection starts at the exact solution of the problem without hidden layers."""
        x = self.rows.x
        state = {name: x.new_tensor([getattr(member, name) for member in members]) for name in SETTINGS}
        if self.resamples:
            state["counts"] = self.resamples.counts[[member.number for member in members]]
        if not self.wiring.skip:
            return Stack.start(members, self.wiring, np.zeros(x.shape[1]), like=x), state
        # Products have no mean slope to penalise.
        multipliers = np.append(self.multipliers, np.zeros(len(self.wiring.pairs)))
        l1 = np.outer([member.weight_l1 + member.jacobian_l1 for member in members], multipliers)
        l2 = np.outer([member.weight_l2 + member.jacobian_l2 for member in members], multipliers)
        tolerance = 1e-12 if x.dtype == torch.float64 else 1e-6
        stack = Stack.start(members, self.wiring, elastic_net(*self._moments(state), l1, l2, tolerance), like=x)
        stack.layers().offset.copy_(-stack.layers().products @ self._design[2].unsqueeze(1))
        return stack, state

    def steps(self, epoch: int) -> list[Step]:
        random = np.random.default_rng([self.seed, epoch])
        # `resize` goes round a small sample again to fill its steps, and drops the few rows that a large one has over.
        order = torch.tensor(
            np.resize(random.permutation(self.train), (self.epoch_steps, self.batch_rows)), device=self.device
        )
        x = self.rows.x.index_select(0, order.flatten()).unflatten(0, order.shape)
        parts = [order, x, x.to(self._rough)]
        if self.spec.dropout:
            noise = random.random((self.epoch_steps, self.widest, self.batch_rows), dtype=np.float32)
            parts.append(torch.tensor(noise, device=self.device, dtype=self._rough))
        return [[batch] for batch in zip(*parts, strict=True)]

    def loss(self, stack: Stack, state: State, *batch: Tensor) -> Tensor:
        rows, x, rough, *noise = batch
        kept = _kept(stack.widths, state["dropout"], *noise) if noise else []
        forward = stack.forward(x, self.spec.batch_norm, kept, rough)
        errors = (forward.output - self.rows.y[rows]).square()
        if self.resamples:
            errors = errors * state["counts"][:, self.resamples.assets[rows]]
        loss = errors.mean(dim=1) / 2
        for name in self.spec.method.penalties:
            if name.startswith("weight"):
                loss = loss + state[name] * self._weight_norm(forward, name)
        if self.spec.method.penalises_jacobian:
            loss = loss + self._jacobian_penalty(forward, state, self.rows.penalty_weights[rows])
        return loss

    def settle(self, stack: Stack) -> Stack:
        if not (self.spec.batch_norm and stack.widths):
            return stack
        return stack.with_fixed_statistics(self._take(self.train[:: max(len(self.train) // STATISTICS_ROWS, 1)])[0])

    def validate(self, stack: Stack) -> Tensor:
        """Mean squared error, less that of forecasting zero: the difference survives float32, the level would not."""
        total = self.rows.x.new_zeros(())
        for x, rough, y in zip(*(part.split(VALIDATION_ROWS[self.device.type]) for part in self._valid), strict=True):
            output = stack.forward(x, rough=rough).output
            total = (output * (output - 2 * y)).sum(dim=1) + total
        return total / len(self.valid)

    def _take(self, rows: Integers) -> tuple[Tensor, Tensor]:
        index = torch.tensor(rows, device=self.device)
        return self.rows.x.index_select(0, index), self.rows.y[index]

    @cached_property
    def _design(self) -> tuple[Tensor, Tensor, Tensor]:
        """The skip connection's regressors on the training rows, the target, and the means taken off the products."""
        x, y = self._take(self.train)
        products = products_of(x, self._pairs)
        return torch.cat([x, products - products.mean(dim=0)], dim=1), y, products.mean(dim=0)

    @cached_property
    def _shared_moments(self) -> tuple[Floats, Floats]:
        return _moments(*self._design[:2], None)

    def _moments(self, state: State) -> tuple[Floats, Floats]:
        if not self.resamples:
            return self._shared_moments
        assets = self.resamples.assets[torch.tensor(self.train, device=self.device)]
        grams, moments = zip(*(_moments(*self._design[:2], counts[assets]) for counts in state["counts"]), strict=True)
        return np.stack(grams), np.stack(moments)

    def _weight_norm(self, forward: Pass, name: str) -> Tensor:
        """Eq. 27, which leaves biases alone."""
        layers = forward.layers
        terms = [
            _norm(layers.skip, name) * self._multipliers,
            *(_norm(first, name) * self._multipliers[forward.stack.seen] for first in layers.weights[:1]),
            *(_norm(part, name) for part in (layers.products, layers.readout, *layers.weights[1:])),
        ]
        return torch.cat([term.flatten(1) for term in terms], dim=1).sum(dim=1)

    def _jacobian_penalty(self, forward: Pass, state: State, weights: Tensor) -> Tensor:
        """Eq. 30."""
        method = self.spec.method
        weights = weights if method.column_means else weights[:PENALTY_ROWS]
        weights = weights / weights.sum()
        jacobian = forward.mean_jacobian(weights) if method.column_means else forward.jacobian(PENALTY_ROWS)
        by_row = torch.stack(
            [
                state[name].unsqueeze(1) * (_norm(jacobian, name) @ self._multipliers)
                for name in method.penalties
                if name.startswith("jacobian")
            ]
        ).sum(dim=0)
        return (by_row * weights).sum(dim=1)


def _norm(values: Tensor, penalty: str) -> Tensor:
    return values.abs() if penalty.endswith("l1") else values.square() / 2


def _moments(x: Tensor, y: Tensor, weights: Tensor | None) -> tuple[Floats, Floats]:
    weighted = x if weights is None else x * weights.unsqueeze(1)
    return (weighted.T @ x).double().cpu().numpy() / len(x), (y @ weighted).double().cpu().numpy() / len(x)


def _kept(widths: tuple[int, ...], rates: Tensor, noise: Tensor) -> list[Tensor]:
    """Dropout's multipliers. Members share `noise` (units, rows), and each layer pairs it with other rows."""
    rates = rates[:, None, None].to(noise.dtype)
    # Rounding up gives 0 or 1 several times faster than comparing and converting does.
    return [
        (noise[:units].roll(depth, dims=1) - rates).ceil_().mul_(1 / (1 - rates)) for depth, units in enumerate(widths)
    ]
