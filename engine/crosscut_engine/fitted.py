"""What a window's fit leaves behind, and its form as plain arrays and JSON."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from crosscut_engine.arrays import Flags, Floats, columns_of, demean
from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.passes import Pass
from crosscut_engine.networks.stack import TENSORS, Stack
from crosscut_engine.screen import Screened

# For `like=`: linear models are kept in float64.
EXACT = torch.zeros(0, dtype=torch.float64)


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

    def sensitivities(self, passes: Sequence[Pass]) -> Floats:
        """The networks' mean derivatives with respect to the scores, with NaN where an effect is not identified."""
        jacobian = reduce(torch.add, (forward.jacobian()[0] for forward in passes)).numpy()
        sensitivities = np.full((len(jacobian), len(self.identified)), np.nan, dtype=jacobian.dtype)
        sensitivities[:, self.inputs.used] = jacobian * (self.scale / len(passes) / self.inputs.scale)
        sensitivities[:, ~self.identified] = np.nan
        return sensitivities

    def to_arrays(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "used": self.inputs.used,
            "input_scale": self.inputs.scale,
            "identified": self.identified,
        }
        for number, network in enumerate(self.networks):
            arrays |= {f"{number}.{name}": getattr(network, name).numpy() for name in TENSORS}
        # safetensors writes an array's memory as it lies, and reads it back row after row.
        return {name: np.ascontiguousarray(array) for name, array in arrays.items()}, {
            "widths": [list(network.widths) for network in self.networks],
            "centred": self.inputs.centred,
            "scale": self.scale,
            "offset": self.offset,
            "fit": self.details,
        }

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], description: dict[str, Any]) -> Self:
        networks = []
        for number, widths in enumerate(description["widths"]):
            parameters, seen, mask, pairs = (torch.tensor(arrays[f"{number}.{name}"]) for name in TENSORS)
            networks.append(Stack(parameters, seen, mask, pairs, len(arrays["input_scale"]), tuple(widths)))
        inputs = Inputs(arrays["used"], arrays["input_scale"], description["centred"])
        return cls(
            inputs, networks, arrays["identified"], description["fit"], description["scale"], description["offset"]
        )


def describe_screen(screened: Screened, inputs: Inputs) -> dict[str, Any]:
    """By position among all the characteristics, used or not."""
    positions = np.flatnonzero(inputs.used)
    return {"characteristics": positions[screened.passed].tolist(), "pairs": positions[screened.pairs].tolist()}
