"""What a sequence of served weights earned and traded, beside both benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.trading import drifted, rebalances

PORTFOLIOS = ("policy", "equal", "value")
WEIGHT_STATISTICS = ("mean_abs_weight", "max_weight", "min_weight", "shorts", "share_short", "share_zero", "leverage")
# One row of the ledger. Each float has an entry for each of `PORTFOLIOS`. `gross` is NaN in an open month, and
# `spread_cost` is until a half-spread has been seen.
LEDGER = np.dtype(
    [("month", "<i8"), ("missing_returns", "<i8"), ("training_volatility", "<f8")]
    + [(name, "<f8", (len(PORTFOLIOS),)) for name in ("gross", "turnover", "spread_cost", *WEIGHT_STATISTICS)]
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
    training_volatility: float = np.nan  # of the policy that set it


def account(holdings: Sequence[Holding]) -> NDArray[np.void]:
    """The ledger, a row a month. Assets are matched by id, entries and exits are trades, and the start is cash."""
    rows, held = [], np.zeros((len(PORTFOLIOS), 0))
    for now, step in zip(holdings, rebalances((now.ids, now.half_spread) for now in holdings), strict=True):
        benchmarks = (benchmark_weights(kind, len(now.ids), now.market_cap) for kind in ("equal", "value"))
        weights = np.stack([now.weights, *benchmarks])
        trades = np.abs(np.hstack([weights - np.pad(held, ((0, 0), (0, 1)))[:, step.held_at], held[:, step.exits]]))
        missing = np.isnan(now.returns)
        returns = np.where(missing, 0, now.returns)
        gross = weights @ returns
        earned = np.where(missing.all(), np.nan, gross)
        traded = trades.sum(axis=1), trades @ np.append(step.rates, step.exit_rates)
        rows.append((now.month, missing.sum(), now.training_volatility, earned, *traded, *_describe(weights)))
        held = np.nan_to_num(drifted(weights, returns, gross[:, None]))
    return np.array(rows, dtype=LEDGER)


def net_returns(ledger: NDArray[np.void], flat_rate: float | None) -> Floats:
    """Gross returns, less the month's trades at a flat rate or, with none, at their half-spreads."""
    return ledger["gross"] - (ledger["spread_cost"] if flat_rate is None else flat_rate * ledger["turnover"])


def _describe(weights: Floats) -> Floats:
    """`WEIGHT_STATISTICS`, as in the paper's tables 1 and 2."""
    size = np.abs(weights)
    extremes = size.mean(axis=1), weights.max(axis=1), weights.min(axis=1), np.abs(weights.clip(max=0)).sum(axis=1)
    described = np.stack([*extremes, (weights < 0).mean(axis=1), (weights == 0).mean(axis=1), size.sum(axis=1)])
    return np.where(np.isnan(weights[:, 0]), np.nan, described)
