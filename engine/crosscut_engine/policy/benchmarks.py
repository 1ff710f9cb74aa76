"""The portfolios that a policy tilts away from."""

import numpy as np

from crosscut_engine.arrays import Floats, ratio
from crosscut_engine.specs import Benchmark


def benchmark_weights(kind: Benchmark, assets: int, market_cap: Floats | None) -> Floats:
    """Value weights leave out an asset with no market cap, and are NaN in a month that has none at all."""
    if kind == "equal":
        return np.full(assets, 1 / assets)
    caps = np.zeros(assets) if market_cap is None else np.where(market_cap > 0, market_cap, 0)
    return ratio(caps, caps.sum(keepdims=True))
