"""A small market whose expected returns are known, for the demo and for checks against the truth."""

from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.months import month_of

CHARACTERISTICS = ["investment", "momentum", "noise_1", "noise_2", "quality", "reversal", "size", "value"]
# Expected return per standard deviation. Value also pays more where momentum is high, by `INTERACTION`.
SLOPES = {"investment": -0.002, "momentum": 0.005, "quality": 0.002, "reversal": -0.003, "size": -0.001, "value": 0.004}
INTERACTION = 0.004
MARKET_MEAN, MARKET_VOLATILITY, SLOPE_VOLATILITY, OWN_VOLATILITY = 0.006, 0.04, 0.005, 0.08
PERSISTENCE, REPLACED = 0.9, 0.01
FIRST_MONTH = month_of(2009, 12)


@dataclass(frozen=True)
class SimulatedMonth:
    month: int
    ids: Integers
    characteristics: Floats  # (assets, characteristics), standard normal
    market_cap: Floats
    returns: Floats
    expected: Floats
    gradient: Floats  # of `expected`, (assets, characteristics)


def simulate(months: int, assets: int, seed: int = 0) -> list[SimulatedMonth]:
    """Each month, a few assets leave and as many join."""
    random = np.random.default_rng(seed)
    slopes = np.array([SLOPES.get(name, 0) for name in CHARACTERISTICS])
    momentum, size, value = map(CHARACTERISTICS.index, ("momentum", "size", "value"))
    ids, z = 10_001 + np.arange(assets), random.standard_normal((assets, len(slopes)))
    simulated = []
    for month in range(FIRST_MONTH, FIRST_MONTH + months):
        expected = MARKET_MEAN + z @ slopes + INTERACTION * z[:, momentum] * z[:, value]
        gradient = np.tile(slopes, (assets, 1))
        gradient[:, [momentum, value]] += INTERACTION * z[:, [value, momentum]]
        shared = MARKET_VOLATILITY * random.standard_normal() + z @ random.normal(0, SLOPE_VOLATILITY, len(slopes))
        returns = expected + shared + random.normal(0, OWN_VOLATILITY, assets)
        simulated.append(SimulatedMonth(month, ids, z, np.exp(7 + 1.5 * z[:, size]), returns, expected, gradient))

        stay = random.random(assets) > REPLACED
        joining = assets - stay.sum()
        ids = np.append(ids[stay], ids.max() + 1 + np.arange(joining))
        z = np.vstack([z[stay], random.standard_normal((joining, len(slopes)))])
        z = PERSISTENCE * z + np.sqrt(1 - PERSISTENCE**2) * random.standard_normal(z.shape)
    return simulated
