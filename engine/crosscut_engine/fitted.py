"""What a window's fit leaves behind, and its form as plain arrays and JSON."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from crosscut_engine.arrays import Flags, Floats, columns_of, demean
from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.stack import Stack


@dataclass(frozen=True)
class Inputs:
    """How a month's scores become a network's inputs."""

    used: Flags  # (characteristics,)
    scale: Floats  # (used characteristics,)
    centred: bool

    def __call__(self, scores: Floats) -> Floats:
        x = columns_of(scores, self.used)
        return (demean(x) if self.centred else x) / self.scale


@dataclass(frozen=True)
class Fitted:
    """An ensemble on the CPU. A linear model is one network with no hidden layer."""

    inputs: Inputs
    networks: list[Stack]  # one member each
    identified: Flags  # (characteristics,): those whose own effect the window can tell apart
    details: dict[str, Any]  # the settings that were chosen
    scale: float = 1.0  # from the networks' output to returns
    offset: float = 0.0

    def __post_init__(self) -> None:
        if not all(network.parameters.isfinite().all() for network in self.networks):
            raise UnfittableError("The fit diverged. Check the panel for extreme values, or use a rank transform.")

    def tensor(self, scores: Floats) -> Tensor:
        return torch.tensor(self.inputs(scores), dtype=self.networks[0].parameters.dtype)

    def to_arrays(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "used": self.inputs.used,
            "input_scale": self.inputs.scale,
            "identified": self.identified,
        }
        for number, network in enumerate(self.networks):
            arrays |= {f"{number}.parameters": network.parameters.numpy(), f"{number}.mask": network.mask.numpy()}
        return arrays, {
            "widths": [list(network.widths) for network in self.networks],
            "centred": self.inputs.centred,
            "scale": self.scale,
            "offset": self.offset,
            "fit": self.details,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], description: dict[str, Any]) -> Self:
        networks = [
            Stack(torch.tensor(arrays[f"{number}.parameters"]), torch.tensor(arrays[f"{number}.mask"]), tuple(widths))
            for number, widths in enumerate(description["widths"])
        ]
        inputs = Inputs(arrays["used"], arrays["input_scale"], description["centred"])
        return cls(
            inputs, networks, arrays["identified"], description["fit"], description["scale"], description["offset"]
        )


def linear_network(slopes: Floats) -> Stack:
    """Members with no hidden layer, in float64, from `slopes` (members, inputs)."""
    parameters = torch.tensor(np.column_stack([np.zeros(len(slopes)), slopes]), dtype=torch.float64)
    return Stack(parameters, parameters.new_zeros(slopes.shape), ())
