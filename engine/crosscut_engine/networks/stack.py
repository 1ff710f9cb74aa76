"""Many small networks evaluated as one, with members on the leading axis of every tensor."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crosscut_engine.arrays import Flags, Floats, Integers

LEAK = 0.01
VARIANCE_FLOOR = 1e-5
TENSORS = ("parameters", "seen", "mask", "pairs")  # the fields of a `Stack` that are tensors


@dataclass(frozen=True, eq=False)
class Member:
    """One network's architecture and training settings."""

    widths: tuple[int, ...]
    seed: int
    learning_rate: float
    weight_l1: float = 0.0
    weight_l2: float = 0.0
    jacobian_l1: float = 0.0
    jacobian_l2: float = 0.0
    dropout: float = 0.0
    number: int = 0  # for an objective that gives each member its own data


@dataclass(frozen=True)
class Wiring:
    """How inputs reach the output."""

    masks: Flags  # the inputs that the first hidden layer sees; broadcasts to (members, units, inputs)
    pairs: Integers = field(default_factory=lambda: np.zeros((0, 2), dtype=int))  # products in the skip connection
    skip: bool = True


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


@dataclass(frozen=True)
class Stack:
    """Leaky-ReLU networks of one depth. A skip connection is linear in every input, and in some products of two.

    A member narrower than the stack is padded with zeros. A padded unit has no weights in or out, so its gradients are
    zero too, and each member trains exactly as it would alone.
    """

    parameters: Tensor  # (members, parameters of one member)
    seen: Tensor  # the inputs that the hidden layers of any member see
    mask: Tensor  # (members, 1 or first layer's units, seen inputs)
    pairs: Tensor  # (2, pairs)
    inputs: int
    widths: tuple[int, ...]
    has_skip: bool = True

    @classmethod
    def start(cls, members: Sequence[Member], wiring: Wiring, linear: Floats, like: Tensor) -> Self:
        """Each member's readout is zero, so it starts as its skip connection.

        `linear` broadcasts to (members, inputs + pairs). `like` gives the device and the precision.
        """
        inputs, count = wiring.masks.shape[-1], len(members)
        widths = tuple(max(layer) for layer in zip(*(member.widths for member in members), strict=True))
        seen = np.flatnonzero(wiring.masks.any(axis=tuple(range(wiring.masks.ndim - 1))))
        masks = np.broadcast_to(wiring.masks, np.broadcast_shapes(wiring.masks.shape, (count, 1, inputs)))[..., seen]
        parameters = torch.zeros(count, sum(_sizes(inputs, len(seen), len(wiring.pairs), widths)), dtype=like.dtype)
        parameters[:, parameters.shape[1] - linear.shape[-1] :] = torch.tensor(linear)
        tensors = torch.tensor(seen), torch.tensor(masks, dtype=like.dtype), torch.tensor(wiring.pairs.T.copy())
        stack = cls(parameters, *tensors, inputs, widths, wiring.skip)
        layers = stack.layers()
        for index, member in enumerate(members):
            random, wired = np.random.default_rng(member.seed), masks[index]
            for weight, bias, units in zip(layers.weights, layers.biases, member.widths, strict=True):
                # One draw for each connection, so that a member starts the same in any stack.
                wired = np.broadcast_to(wired, (units, wired.shape[1]))
                bounds = np.sqrt(3 / wired.sum(axis=1).clip(1)).repeat(wired.sum(axis=1))
                weight.numpy()[index, :units, : wired.shape[1]][wired] = random.uniform(-bounds, bounds)
                bias.numpy()[index, :units, 0] = random.uniform(-0.5, 0.5, units)
                wired = np.ones((1, units), dtype=bool)
        return stack.to(like.device)

    @classmethod
    def linear(cls, slopes: Floats, like: Tensor, pairs: Integers | None = None) -> Self:
        """Members with no hidden layer, from `slopes` (members, inputs + pairs)."""
        pairs = np.zeros((0, 2), dtype=int) if pairs is None else pairs
        wiring = Wiring(np.zeros(slopes.shape[1] - len(pairs), dtype=bool), pairs)
        return cls.start([Member((), 0, 0)] * len(slopes), wiring, slopes, like)

    def to(self, device: torch.device) -> Self:
        return replace(self, **{name: getattr(self, name).to(device) for name in TENSORS})

    def take(self, members: list[int]) -> Self:
        """A copy of some members."""
        return replace(self, parameters=self.parameters[members], mask=self.mask[members])

    def layers(self) -> Layers:
        """Views of `parameters`."""
        sizes = _sizes(self.inputs, len(self.seen), self.pairs.shape[1], self.widths)
        *hidden, readout, offset, skip, products = self.parameters.split(sizes, dim=1)
        weights = [
            flat.unflatten(1, shape)
            for flat, shape in zip(hidden[::2], _shapes(len(self.seen), self.widths), strict=True)
        ]
        biases = [flat.unsqueeze(2) for flat in hidden[1::2]]
        return Layers(weights, biases, readout.unsqueeze(1), offset, skip, products)

    def forward(
        self, x: Tensor, standardise: bool = False, kept: Sequence[Tensor] = (), rough: Tensor | None = None
    ) -> Pass:
        """`x` is (rows, inputs).

        `standardise` gives each hidden unit zero mean and unit variance over the rows: batch normalisation, or, when
        the rows are one month's assets, that of Simon, Weibels and Zimmermann, section 2.2. `kept` multiplies each
        hidden layer, for dropout. `rough` is `x` in a lower precision, in which the hidden layers are then worked out.
        """
        layers = self.layers()
        if not self.has_skip:
            layers = layers._replace(skip=layers.skip.detach())
        output = torch.addmm(layers.offset, layers.skip, x.T)
        if self.pairs.shape[1]:
            output = torch.addmm(output, layers.products, products_of(x, self.pairs).T)
        if not self.widths:
            return Pass(self, x, layers, output, [], [], kept)

        layers.weights[0] = layers.weights[0] * self.mask
        rough = x if rough is None else rough
        activations, standardised = [], []
        hidden = (rough if len(self.seen) == self.inputs else rough.index_select(1, self.seen)).T
        for depth, parts in enumerate(zip(layers.weights, layers.biases, strict=True)):
            weight, bias = (part.to(rough.dtype) for part in parts)
            if depth:
                hidden = torch.baddbmm(bias, weight, hidden)
            else:
                # Every member reads the same rows, so the first layer is a single product.
                hidden = torch.addmm(bias.flatten(0, 1), weight.flatten(0, 1), hidden).unflatten(0, weight.shape[:2])
            activations.append(hidden := functional.leaky_relu(hidden, LEAK))
            if standardise:
                standardised.append(Standardised.of(hidden))
                hidden = standardised[-1].values
            if kept:
                hidden = hidden * kept[depth]
        output = output + torch.bmm(layers.readout.to(rough.dtype), hidden).squeeze(1)
        return Pass(self, x, layers, output, activations, standardised, kept)

    def with_fixed_statistics(self, x: Tensor) -> Self:
        """Plain networks that give, for any rows, what standardising with the statistics of `x` would."""
        fixed = replace(self, parameters=self.parameters.clone())
        layers = fixed.layers()
        following = zip(
            [*layers.weights[1:], layers.readout], [*layers.biases[1:], layers.offset[..., None]], strict=True
        )
        for layer, (weight, bias) in zip(self.forward(x, standardise=True).standardised, following, strict=False):
            weight *= layer.inverse_deviation.mT
            bias -= weight @ layer.mean
        return fixed


def products_of(x: Tensor, pairs: Tensor) -> Tensor:
    """(rows, pairs)"""
    return x.index_select(1, pairs[0]) * x.index_select(1, pairs[1])


def _scatter(values: Tensor, columns: Tensor, width: int) -> Tensor:
    """Add up the last axis of `values` by its `columns`. A product, unlike `index_add`, is repeatable on a GPU."""
    return values @ (columns.unsqueeze(1) == torch.arange(width, device=values.device)).to(values.dtype)


def _shapes(seen: int, widths: tuple[int, ...]) -> list[tuple[int, int]]:
    return list(zip(widths, (seen, *widths), strict=False))


def _sizes(inputs: int, seen: int, pairs: int, widths: tuple[int, ...]) -> list[int]:
    """Lengths of the parts of one member's parameters, in the order of `Layers`."""
    hidden = [size for units, fan_in in _shapes(seen, widths) for size in (units * fan_in, units)]
    return [*hidden, widths[-1] if widths else 0, 1, inputs, pairs]
