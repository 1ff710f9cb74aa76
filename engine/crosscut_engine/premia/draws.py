"""Random draws of architecture and settings: Kapetanios and Kempf, table 2."""

import math

import numpy as np

from crosscut_engine.networks.members import Member
from crosscut_engine.premia.architectures import draw_widths
from crosscut_engine.specs import PremiaSpec

# Log-uniform ranges, for a target and inputs of unit variance. The paper's suit raw returns.
LEARNING_RATES = 5e-4, 1e-2
PENALTIES = {
    "weight_l1": (1e-5, 3e-3),
    "weight_l2": (1e-4, 1e-1),
    "jacobian_l1": (1e-3, 1e-1),
    "jacobian_l2": (1e-2, 1e2),
}
DROPOUT = 0.05, 0.25


def draw_member(seed: int, inputs: int, spec: PremiaSpec) -> Member:
    """`inputs` counts the characteristics that the hidden layers see."""
    random = np.random.default_rng([seed, 1])

    def log_uniform(low: float, high: float) -> float:
        return math.exp(random.uniform(math.log(low), math.log(high)))

    penalties = {name: log_uniform(*PENALTIES[name]) for name in spec.method.penalties}
    if not spec.method.neural:
        return Member((), seed, 0, **penalties)  # type: ignore[arg-type]
    widths = draw_widths(random, inputs)
    learning_rate, dropout = log_uniform(*LEARNING_RATES), spec.dropout * random.uniform(*DROPOUT)
    return Member(widths, seed, learning_rate, dropout=dropout, **penalties)  # type: ignore[arg-type]
