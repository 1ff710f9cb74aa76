"""Simulated panels, as users would upload them."""

import numpy as np
import pandas as pd

from crosscut_engine.months import format_month
from crosscut_engine.simulation import CHARACTERISTICS, simulate


def simulated_frame(months=61, assets=120, seed=0):
    """From 2009-12. Some characteristics and returns are missing, and the last month is open."""
    random = np.random.default_rng(seed)
    frame = pd.concat(
        [
            pd.DataFrame(
                {
                    "date": format_month(month.month),
                    "asset": month.ids.astype(str),
                    "ret_next": month.returns,
                    "mktcap": month.market_cap,
                    "half_spread": random.uniform(0.001, 0.004, assets),
                    "industry": np.array(list("ABC"))[month.ids % 3],
                    **dict(zip(CHARACTERISTICS, month.characteristics.T, strict=True)),
                }
            )
            for month in simulate(months, assets, seed)
        ],
        ignore_index=True,
    )
    frame[CHARACTERISTICS] = frame[CHARACTERISTICS].mask(random.random((len(frame), len(CHARACTERISTICS))) < 0.05)
    frame["ret_next"] = frame.ret_next.mask((random.random(len(frame)) < 0.01) | (frame.date == frame.date.max()))
    return frame
