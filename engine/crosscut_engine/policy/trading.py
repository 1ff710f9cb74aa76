"""Matching one month's holdings to the next month's assets, and the rate that each trade pays."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats, Integers


class Rebalance(NamedTuple):
    """From the holdings of the month before to this month's assets."""

    held_at: Integers  # (assets,): each one's place among the holdings, or the number of holdings for an entry
    exits: Integers  # the places of the holdings that are sold
    rates: Floats  # (assets,)
    exit_rates: Floats  # (exits,)


def rebalance(
    held_ids: NDArray[Any], held_spreads: Floats, ids: NDArray[Any], spreads: Floats, typical: float
) -> Rebalance:
    """An exit pays its last known half-spread, and a trade with none pays the `typical` one."""
    _, before, after = np.intersect1d(held_ids, ids, assume_unique=True, return_indices=True)
    held_at = np.full(len(ids), len(held_ids))
    held_at[after] = before
    exits = np.delete(np.arange(len(held_ids)), before)
    return Rebalance(held_at, exits, *(np.nan_to_num(rates, nan=typical) for rates in (spreads, held_spreads[exits])))


def typical_spread(spreads: Floats, otherwise: float = np.nan) -> float:
    quoted = spreads[np.isfinite(spreads)]
    return float(np.median(quoted)) if len(quoted) else otherwise


def rebalances(months: Iterable[tuple[NDArray[Any], Floats]]) -> Iterator[Rebalance]:
    """For each month's ids and half-spreads, starting from cash. Rates are NaN until a half-spread has been seen."""
    held_ids, typical = None, np.nan
    last_known: Floats = np.zeros(0)
    for ids, spreads in months:
        typical = typical_spread(spreads, otherwise=typical)
        step = rebalance(ids[:0] if held_ids is None else held_ids, last_known, ids, spreads, typical)
        held_ids, last_known = ids, np.where(np.isfinite(spreads), spreads, np.append(last_known, np.nan)[step.held_at])
        yield step


def drifted(weights: Any, returns: Any, gross: Any) -> Any:
    """Simon, Weibels and Zimmermann, eq. 8, as a share of what the portfolio is now worth. Ruin leaves nothing."""
    return weights * (1 + returns) * ((gross > -1) / (1 + gross).clip(min=1e-6))
