"""Many small networks evaluated as one, with members on the leading axis of every tensor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.passes import LEAK, Layers, Pass, Standardised

TENSORS = ("parameters", "seen", "mask", "pairs")  # the fields of a `Stack` that are tensors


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

    def scaled(self, member: int, factor: float) -> Self:
        """A copy of one member, whose output is multiplied by `factor`."""
        copy = self.take([member])
        layers = copy.layers()
        for part in (layers.readout, layers.offset, layers.skip, layers.products):
            part.mul_(factor)
        return copy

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


def _shapes(seen: int, widths: tuple[int, ...]) -> list[tuple[int, int]]:
    return list(zip(widths, (seen, *widths), strict=False))


def _sizes(inputs: int, seen: int, pairs: int, widths: tuple[int, ...]) -> list[int]:
    """Lengths of the parts of one member's parameters, in the order of `Layers`."""
    hidden = [size for units, fan_in in _shapes(seen, widths) for size in (units * fan_in, units)]
    return [*hidden, widths[-1] if widths else 0, 1, inputs, pairs]
