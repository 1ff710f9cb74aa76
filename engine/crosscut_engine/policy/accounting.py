"""What a sequence of served weights earned and traded."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats
from crosscut_engine.policy.benchmarks import benchmark_weights

# One row of the ledger. Returns are NaN in an open month, and `spread_cost` until a half-spread has been seen.
LEDGER = np.dtype(
    [("month", "<i8"), ("assets", "<i8"), ("missing_returns", "<i8")]
    + [(name, "<f8") for name in ("gross", "equal", "value", "turnover", "spread_cost", "largest_weight", "shorts")]
)


@dataclass(frozen=True)
class Holding:
    """The portfolio set at the end of `month`. Every array is (assets,)."""

    month: int
    ids: NDArray[np.generic]  # sorted
    weights: Floats
    returns: Floats
    market_cap: Floats
    half_spread: Floats


def account(holdings: Iterable[Holding]) -> NDArray[np.void]:
    """The ledger, a row a month. Assets are matched by id, entries and exits are trades, and the start is cash."""
    rows = []
    held_ids, held = None, np.zeros(0)
    held_spreads: Floats = np.zeros(0)
    typical_spread = np.nan
    for now in holdings:
        quoted = np.isfinite(now.half_spread)
        typical_spread = float(np.median(now.half_spread[quoted])) if quoted.any() else typical_spread
        _, before, after = np.intersect1d(
            now.ids[:0] if held_ids is None else held_ids, now.ids, assume_unique=True, return_indices=True
        )
        trades, last_known = now.weights.copy(), now.half_spread.copy()
        trades[after] -= held[before]
        last_known[after] = np.where(quoted[after], now.half_spread[after], held_spreads[before])
        trades = np.abs(np.concatenate([trades, np.delete(held, before)]))
        spreads = np.nan_to_num(np.concatenate([now.half_spread, np.delete(held_spreads, before)]), nan=typical_spread)

        missing = np.isnan(now.returns)
        returns = np.where(missing, 0, now.returns)
        gross = now.weights @ returns
        equal, value = (benchmark_weights(kind, len(returns), now.market_cap) @ returns for kind in ("equal", "value"))
        earned = (np.nan,) * 3 if missing.all() else (gross, equal, value)
        exposure = np.abs(now.weights).max(), np.abs(now.weights.clip(max=0)).sum()
        rows.append((now.month, len(returns), missing.sum(), *earned, trades.sum(), trades @ spreads, *exposure))

        # Simon, Weibels and Zimmermann, eq. 8, as a share of what the portfolio is now worth. Ruin leaves nothing.
        held = now.weights * (1 + returns) / (1 + gross) if gross > -1 else np.zeros(len(returns))
        held_ids, held_spreads = now.ids, last_known
    return np.array(rows, dtype=LEDGER)


def net_returns(ledger: NDArray[np.void], flat_rate: float | None) -> Floats:
    """Gross returns, less the month's trades at a flat rate or, with none, at their half-spreads."""
    return ledger["gross"] - (ledger["spread_cost"] if flat_rate is None else flat_rate * ledger["turnover"])
