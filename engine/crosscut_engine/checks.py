"""Refuse, before any training, a spec that its panel cannot support."""

import math
from collections.abc import Mapping, Sequence
from typing import Protocol

from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month
from crosscut_engine.selection import group_numbers, penalty_multipliers
from crosscut_engine.specs import PolicySpec, PremiaSpec, Spec
from crosscut_engine.windows import Window


class Counts(Protocol):
    """Of one month's assets."""

    month: int
    assets: int
    with_market_cap: int
    with_half_spread: int


def check_fit(spec: Spec, names: Sequence[str], months: Mapping[int, Counts], windows: Sequence[Window]) -> None:
    if not names:
        raise UnfittableError("The panel has no characteristics. Use one that has, or estimate betas from it.")
    read = {month for window in windows for month in window.months}
    fitted = [months[month] for month in sorted(read)]
    every = [months[month] for month in sorted(months) if month in read or month >= windows[0].known_at]
    if isinstance(spec, PremiaSpec):
        penalty_multipliers(spec, names)
        _check_premia(spec, fitted, every)
    else:
        group_numbers(spec, names)
        _check_policy(spec, every)


def require_market_caps(months: Sequence[Counts], what: str) -> None:
    if bare := [month for month in months if not month.with_market_cap]:
        raise UnfittableError(
            f"{what} needs market caps, and {format_month(bare[0].month)} has none. "
            "Give the panel a `market_cap` column, or do without it."
        )


def _check_premia(spec: PremiaSpec, fitted: list[Counts], every: list[Counts]) -> None:
    if spec.method.value_weighted:
        require_market_caps(fitted, f"The estimator {spec.estimator}")
    if spec.penalty.row_weights != "equal":
        require_market_caps(fitted, "`row_weights`")
    if spec.universe.exclude_microcaps:
        require_market_caps(every, "`exclude_microcaps`")


def _check_policy(spec: PolicySpec, months: list[Counts]) -> None:
    smallest = min(months, key=lambda month: month.assets)
    if spec.max_weight is not None and spec.max_weight < 1 / smallest.assets:
        raise UnfittableError(
            f"Weights cannot sum to one with max_weight={spec.max_weight:g}: {format_month(smallest.month)} has "
            f"{smallest.assets} assets. The smallest cap that works is {math.ceil(1e6 / smallest.assets) / 1e6:g}."
        )
    if spec.benchmark == "value":
        require_market_caps(months, "The value benchmark")
    # A later month with none goes on paying the last median.
    if spec.costs is True and not months[0].with_half_spread:
        raise UnfittableError(
            f"costs=true needs half-spreads from the first month, and {format_month(months[0].month)} has none. "
            "Give the panel a `half_spread` column, or set `costs` to a flat rate."
        )
