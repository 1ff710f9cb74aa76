"""What a spec says about characteristics by name, as positions and arrays."""

from collections.abc import Sequence

import numpy as np

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.names import position_of, positions_of, refuse_repeats
from crosscut_engine.specs import PolicySpec, PremiaSpec, Spec


def used_columns(spec: Spec, names: Sequence[str]) -> list[int]:
    return positions_of(spec.universe.characteristics if isinstance(spec, PremiaSpec) else None, names)


def penalty_multipliers(spec: PremiaSpec, names: Sequence[str]) -> Floats:
    refuse_repeats(spec.penalty.multipliers, "multipliers")
    multipliers = np.ones(len(names))
    for name, value in spec.penalty.multipliers.items():
        multipliers[position_of(name, names)] = value
    return multipliers


def group_numbers(spec: PolicySpec, names: Sequence[str]) -> Integers:
    """0 for a characteristic that is in none of the spec's groups."""
    refuse_repeats((name for members in spec.groups.values() for name in members), "groups")
    numbers = np.zeros(len(names), dtype=int)
    for number, (_, members) in enumerate(sorted(spec.groups.items()), 1):
        numbers[[position_of(name, names) for name in members]] = number
    return numbers
