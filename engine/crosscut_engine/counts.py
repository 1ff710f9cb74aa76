"""How many of a month's assets have each kind of value, which is all that resolving and checking a spec needs."""

from collections.abc import Sequence
from typing import Protocol

from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month


class Counts(Protocol):
    """Of one month's assets."""

    month: int
    assets: int
    with_return: int
    with_market_cap: int
    with_half_spread: int


def require_market_caps(months: Sequence[Counts], what: str) -> None:
    if bare := [month for month in months if not month.with_market_cap]:
        raise UnfittableError(
            f"{what} needs market caps, and {format_month(bare[0].month)} has none. "
            "Give the panel a `market_cap` column, or do without it."
        )
