"""Many small networks evaluated as one, with members on the leading axis of every tensor."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from crosscut_engine.arrays import Flags, Floats

LEAK = 0.01


@dataclass(frozen=True, eq=False)
class Member:
    """One network's architecture and training settings."""

    widths: tuple[int, ...]
    seed: int
    learning_rate: float
    penalty: float


class Layers(NamedTuple):
    weights: list[Tensor]  # each (members, units, inputs to the layer)
    biases: list[Tensor]  # each (members, units, 1)
    readout: Tensor  # (members, 1, units of the last layer)
    offset: Tensor  # (members, 1)
    skip: Tensor  # (members, inputs)


@dataclass(frozen=True)
class Stack:
    """Leaky-ReLU networks of one depth, each with a linear skip connection from every input to its output.

    A member narrower than the stack is padded with zeros. A padded unit has no weights in or out, so its gradients are
    zero too, and each member trains exactly as it would alone.
    """

    parameters: Tensor  # (members, parameters of one member)
    mask: Tensor  # (members, inputs): 1 where the hidden layers see the input
    widths: tuple[int, ...]

    @classmethod
    def start(cls, members: Sequence[Member], masks: Flags, skip: Floats, like: Tensor) -> Self:
        """Each member starts as the linear model `skip`: its readout is zero.

        `masks` and `skip` broadcast to (members, inputs). `like` gives the device and the precision.
        """
        inputs = masks.shape[-1]
        widths = tuple(max(layer) for layer in zip(*(member.widths for member in members), strict=True))
        mask = torch.tensor(np.broadcast_to(masks, (len(members), inputs)), dtype=like.dtype)
        stack = cls(mask.new_zeros(len(members), sum(_sizes(inputs, widths))), mask, widths)
        layers = stack.layers()
        layers.skip.copy_(torch.tensor(skip))
        for index, member in enumerate(members):
            random = np.random.default_rng(member.seed)
            seen = mask[index].numpy()
            for weight, bias, units in zip(layers.weights, layers.biases, member.widths, strict=True):
                bound = math.sqrt(3 / max(seen.sum(), 1))
                weight.numpy()[index, :units, : len(seen)] = random.uniform(-bound, bound, (units, len(seen))) * seen
                bias.numpy()[index, :units, 0] = random.uniform(-0.5, 0.5, units)
                seen = np.ones(units)
        return stack.to(like.device)

    def __len__(self) -> int:
        return len(self.parameters)

    def to(self, device: torch.device) -> Self:
        return replace(self, parameters=self.parameters.to(device), mask=self.mask.to(device))

    def take(self, members: list[int]) -> Self:
        """A copy of some members."""
        return replace(self, parameters=self.parameters[members], mask=self.mask[members])

    def layers(self) -> Layers:
        """Views of `parameters`."""
        *hidden, readout, offset, skip = self.parameters.split(_sizes(self.mask.shape[1], self.widths), dim=1)
        weights = [flat.unflatten(1, (units, -1)) for flat, units in zip(hidden[::2], self.widths, strict=True)]
        return Layers(weights, [flat.unsqueeze(2) for flat in hidden[1::2]], readout.unsqueeze(1), offset, skip)

    def forward(self, x: Tensor, standardise: bool = False) -> Tensor:
        """Outputs (members, rows) for `x` (rows, inputs).

        `standardise` gives each hidden unit zero mean and unit variance over the rows, which are then one month's
        assets (Simon, Weibels and Zimmermann, section 2.2).
        """
        return _forward(self._masked_layers(), x, standardise)[0]

    def with_jacobian(self, x: Tensor, mean: bool = False) -> tuple[Tensor, Tensor]:
        """Outputs, and their derivatives (members, rows, inputs): Kapetanios and Kempf, eq. 18.

        The Jacobian is a product of weights and activation slopes, so one ordinary backward pass differentiates a
        penalty on it. Its rows axis has length 1 with `mean`, which averages over rows, and with no hidden layer.
        """
        layers = self._masked_layers()
        output, activations = _forward(layers, x, standardise=False)
        skip = layers.skip.unsqueeze(1)
        if not activations:
            return output, skip
        chain = layers.readout.mT
        for depth in reversed(range(len(activations))):
            # One pass over memory that multiplies by the activation's slope.
            chain = torch.ops.aten.leaky_relu_backward(chain, activations[depth].detach(), LEAK, True)
            if depth:
                chain = torch.bmm(layers.weights[depth].mT, chain)
        if mean:
            chain = chain.sum(dim=2, keepdim=True) / len(x)
        return output, torch.baddbmm(skip, chain.mT, layers.weights[0])

    def _masked_layers(self) -> Layers:
        layers = self.layers()
        if layers.weights:
            layers.weights[0] = layers.weights[0] * self.mask.unsqueeze(1)
        return layers


def _sizes(inputs: int, widths: tuple[int, ...]) -> list[int]:
    """Lengths of the parts of one member's parameters, in the order of `Layers`."""
    hidden = [
        size for fan_in, units in zip((inputs, *widths), widths, strict=False) for size in (units * fan_in, units)
    ]
    return [*hidden, widths[-1] if widths else 0, 1, inputs]


def _forward(layers: Layers, x: Tensor, standardise: bool) -> tuple[Tensor, list[Tensor]]:
    """Outputs, and each hidden layer's activations (members, units, rows)."""
    output = layers.skip @ x.T
    activations: list[Tensor] = []
    for weight, bias in zip(layers.weights, layers.biases, strict=True):
        if activations:
            hidden = torch.baddbmm(bias, weight, activations[-1])
        else:
            # Every member reads the same rows, so the first layer is a single product.
            hidden = torch.addmm(bias.flatten(0, 1), weight.flatten(0, 1), x.T).unflatten(0, weight.shape[:2])
        hidden = functional.leaky_relu(hidden, LEAK)
        activations.append(functional.layer_norm(hidden, hidden.shape[2:]) if standardise else hidden)
    if activations:
        output = output + layers.offset + torch.bmm(layers.readout, activations[-1]).squeeze(1)
    return output, activations
