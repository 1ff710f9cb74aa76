"""What is settled about a policy before any training: its defaults, and whether its panel can support it."""

import math
from collections.abc import Sequence

from crosscut_engine.counts import Counts, require_market_caps
from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month
from crosscut_engine.specs import PolicySpec

TRAIN_MONTHS, VALID_MONTHS, POLICY_REFIT_MONTHS = 240, 60, 12


def resolve_policy(spec: PolicySpec, months: Sequence[Counts], identified: bool) -> PolicySpec:
    """Fill in the defaults that depend on the panel. `identified` says whether its assets have ids."""
    closed_months = sum(month.with_return > 0 for month in months)
    train, valid = TRAIN_MONTHS, VALID_MONTHS
    if closed_months < train + valid + POLICY_REFIT_MONTHS:
        sample = 2 * closed_months // 3
        valid = max(round(sample / 5), 2)
        train = max(sample - valid, 2)
    return spec.model_copy(
        update={"train_months": spec.train_months or train, "valid_months": spec.valid_months or valid}
    )


def check_policy(spec: PolicySpec, months: list[Counts]) -> None:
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
