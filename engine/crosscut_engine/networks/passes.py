"""A stack's forward pass, and its Jacobian."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import torch
from torch import Tensor

if TYPE_CHECKING:
    from crosscut_engine.networks.stack import Stack

LEAK = 0.01
VARIANCE_FLOOR = 1e-5


class Layers(NamedTuple):
    weights: list[Tensor]  # each (members, units, inputs to the layer)
    biases: list[Tensor]  # each (members, units, 1)
    readout: Tensor  # (members, 1, units of the last layer)
    offset: Tensor  # (members, 1)
    skip: Tensor  # (members, inputs)
    products: Tensor  # (members, pairs)


class Standardised(NamedTuple):
    values: Tensor  # (members, units, rows)
    mean: Tensor  # (members, units, 1), like the next. Neither has a gradient
    inverse_deviation: Tensor

    @classmethod
    def of(cls, hidden: Tensor) -> Self:
        return cls(*torch.native_layer_norm(hidden, hidden.shape[2:], None, None, VARIANCE_FLOOR))

    def deviation(self, hidden: Tensor) -> Tensor:
        """With its gradient, which is `values` over the number of rows. `Tensor.var` takes ten times as long."""
        tangent = (hidden * self.values.detach()).mean(dim=2, keepdim=True)
        return 1 / self.inverse_deviation.detach() + (tangent - tangent.detach())


class Pass(NamedTuple):
    """A forward pass, and what its Jacobian needs."""

    stack: "Stack"
    x: Tensor
    layers: Layers
    output: Tensor  # (members, rows)
    activations: list[Tensor]  # each (members, units, rows), before any standardising or dropout
    standardised: list[Standardised]  # for each of those, or none
    kept: Sequence[Tensor]

    def jacobian(self, rows: int | None = None) -> Tensor:
        """(members, rows, inputs) for the first `rows`: Kapetanios and Kempf, eq. 18.

        It is a product of weights and activation slopes, so one ordinary backward pass differentiates a penalty on
        it. A model that is linear gives a single row.
        """
        return self._finish(self._chain(rows, None), self.x[:rows])

    def mean_jacobian(self, weights: Tensor) -> Tensor:
        """(members, 1, inputs), for row `weights` that sum to one. Averaging comes before the widest product."""
        return self._finish(self._chain(None, weights), (weights @ self.x).unsqueeze(0))

    def _chain(self, rows: int | None, weights: Tensor | None) -> Tensor | None:
        """Derivatives (members, rows or 1, seen inputs) of the output through the hidden layers."""
        chain = None
        for depth, hidden in reversed(list(enumerate(self.activations))):
            signs, matrix = hidden[..., :rows].detach(), self.layers.weights[depth]
            if self.standardised:
                # The statistics are held fixed. Through them, the summed output would have no slope at all.
                matrix = matrix / self.standardised[depth].deviation(hidden)
            if chain is None:
                # Whatever is the same for every row goes into the matrix, which is small.
                matrix = matrix * self.layers.readout.mT
                chain = self.kept[depth][..., :rows] if self.kept else torch.ones_like(signs)
            elif self.kept:
                chain = chain * self.kept[depth][..., :rows]
            # This multiplies by each activation's slope, in one pass over memory.
            gated = torch.ops.aten.leaky_relu_backward(chain, signs, LEAK, True)
            if not depth and weights is not None:
                gated = (gated.flatten(0, 1) @ weights.to(gated.dtype)).view(len(gated), -1, 1)
            chain = torch.bmm(matrix.mT.to(gated.dtype), gated)
        return None if chain is None else chain.mT.to(self.x.dtype)

    def _finish(self, chain: Tensor | None, x: Tensor) -> Tensor:
        jacobian = self.layers.skip.unsqueeze(1)
        if chain is not None:
            jacobian = jacobian + _scatter(chain, self.stack.seen, x.shape[1])
        if self.stack.pairs.shape[1]:
            # Each pair's coefficient, times one factor, goes to the other factor's column.
            others = x[:, self.stack.pairs.flip(0).flatten()] * self.layers.products.repeat(1, 2).unsqueeze(1)
            jacobian = jacobian + _scatter(others, self.stack.pairs.flatten(), x.shape[1])
        return jacobian


def _scatter(values: Tensor, columns: Tensor, width: int) -> Tensor:
    """Add up the last axis of `values` by its `columns`. A product, unlike `index_add`, is repeatable on a GPU."""
    return values @ (columns.unsqueeze(1) == torch.arange(width, device=values.device)).to(values.dtype)
