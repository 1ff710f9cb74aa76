"""What describes a network before it exists."""

from dataclasses import dataclass, field

import numpy as np

from crosscut_engine.arrays import Flags, Integers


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
