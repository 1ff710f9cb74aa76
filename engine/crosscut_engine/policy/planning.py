"""What is settled about a policy before any training: its defaults, and whether its panel can support it."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

from crosscut_engine.counts import Counts, require_market_caps
from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month
from crosscut_engine.specs import PolicySpec

TRAIN_MONTHS, VALID_MONTHS, POLICY_REFIT_MONTHS = 240, 60, 12
# The rate per unit traded on a panel that has no half-spreads.
FLAT_COST = 0.002
# On a panel too small for the default cap, the cap is this many times an equal weight.
SMALL_PANEL_CAP = 2


def resolve_policy(spec: PolicySpec, months: Sequence[Counts], identified: bool) -> PolicySpec:
    """Fill in the defaults that depend on the panel. `identified` says whether its assets have ids."""
    closed = sorted((month for month in months if month.with_return), key=lambda month: month.month)
    train, valid = _default_months(len(closed))
    train, valid = spec.train_months or train, spec.valid_months or valid
    resolved = {
        "train_months": train,
        "valid_months": valid,
        "costs": _default_costs(closed, identified) if spec.costs is None else spec.costs,
        # Only the first window's months count, because later ones would be look-ahead.
        "max_weight": _workable_cap(spec, closed[: train + valid]),
    }
    return spec.model_copy(update=resolved)


def _default_months(closed_months: int) -> tuple[int, int]:
    train, valid = TRAIN_MONTHS, VALID_MONTHS
    if closed_months < train + valid + POLICY_REFIT_MONTHS:
        sample = 2 * closed_months // 3
        valid = max(round(sample / 5), 2)
        train = max(sample - valid, 2)
    return train, valid


def _default_costs(closed: Sequence[Counts], identified: bool) -> bool | float:
    if not identified:
        # Without ids, a holding cannot be followed into the next month, so there are no trades to charge.
        return False
    return True if closed and closed[0].with_half_spread else FLAT_COST


def _workable_cap(spec: PolicySpec, months: Sequence[Counts]) -> float | None:
    """Raise a cap that is not hard where it would leave a typical month nothing to hold but the benchmark."""
    if spec.max_weight is None or spec.hard_cap or not months:
        return spec.max_weight
    assets = statistics.median_low(month.assets for month in months)
    return spec.max_weight if spec.max_weight * assets > 1 else round(SMALL_PANEL_CAP / assets, 6)


def no_window_remedy(closed: Sequence[int]) -> str:
    """Say what to do about a panel whose `closed` months, given in order, leave a policy no window."""
    gaps = [later - earlier for earlier, later in pairwise(closed)]
    if gaps and (gap := statistics.median_low(gaps)) > 1:
        return (
            f"Its months with returns are typically {gap} months apart, and a policy rebalances every month. "
            "Upload a panel that has every month, with each asset's latest characteristics carried forward."
        )
    return "Upload a longer panel, or lower train_months or valid_months."


def require_room(spec: PolicySpec, assets: int, month: str = "the month") -> None:
    """Refuse a hard cap under which so few assets cannot hold all the wealth."""
    if spec.hard_cap and spec.max_weight is not None and spec.max_weight < 1 / assets:
        raise UnfittableError(
            f"Weights cannot sum to one with max_weight={spec.max_weight:g}: {month} has {assets} assets. "
            f"The smallest cap that works is {math.ceil(1e6 / assets) / 1e6:g}."
        )


def check_policy(spec: PolicySpec, months: list[Counts]) -> None:
    smallest = min(months, key=lambda month: month.assets)
    require_room(spec, smallest.assets, format_month(smallest.month))
    if spec.benchmark == "value":
        require_market_caps(months, "The value benchmark")
    # A later month with none goes on paying the last median.
    if spec.costs is True and not months[0].with_half_spread:
        raise UnfittableError(
            f"costs=true needs half-spreads from the first month, and {format_month(months[0].month)} has none. "
            "Give the panel a `half_spread` column, or set `costs` to a flat rate."
        )
