"""The widths that a search draws: Kapetanios and Kempf, table 2."""

import math

import numpy as np

# Architectures are drawn as if there were at least this many inputs.
MIN_INPUTS = 16


def draw_widths(random: np.random.Generator, inputs: int) -> tuple[int, ...]:
    narrowest, widest, deepest = _ranges(inputs)
    first = round(math.exp(random.uniform(math.log(narrowest), math.log(widest))))
    depth = int(random.integers(1, deepest, endpoint=True))
    taper = 2 if random.random() < 0.5 else 1
    return tuple(math.ceil(first / taper**layer) for layer in range(depth))


def most_weights(inputs: int) -> int:
    _, widest, deepest = _ranges(inputs)
    return round(widest) * (inputs + (deepest - 1) * round(widest) + 1)


def _ranges(inputs: int) -> tuple[float, float, int]:
    k = max(inputs, MIN_INPUTS)
    return k / 2, 1.1 * k, math.floor(math.log2(k / 2))
