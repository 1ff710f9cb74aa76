"""A panel whose prices follow its returns, which nothing predicts."""

import numpy as np
import pandas as pd


def priced_frame(months=30, assets=200, seed=0):
    """`ret` and `price` are the row's own month's. `slow` is a persistent characteristic that ignores both."""
    random = np.random.default_rng(seed)
    returns = random.normal(0, 0.12, (months, assets))
    slow = random.normal(size=assets) + 0.2 * random.normal(size=(months, assets)).cumsum(axis=0)
    return pd.DataFrame(
        {
            "date": pd.period_range("2010-01", periods=months, freq="M").astype(str).repeat(assets),
            "asset": np.tile(np.arange(10_001, 10_001 + assets), months),
            "ret": returns.ravel(),
            "price": (random.lognormal(np.log(5), 0.3, assets) * (1 + returns).cumprod(axis=0)).ravel(),
            "slow": slow.ravel(),
        }
    )


def shifted(frame, column, months):
    """Each asset's value of that many months earlier."""
    return frame.groupby("asset")[column].shift(months)
