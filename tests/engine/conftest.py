import pytest

from crosscut_engine.arrays import CrossSection
from crosscut_engine.simulation import simulate
from crosscut_engine.transforms import transform


@pytest.fixture(scope="session")
def market():
    """Simulated months, and the same months as the engine takes them."""

    def make(months, assets, seed=0, method="rank_normal"):
        truth = simulate(months, assets, seed)
        return truth, [
            CrossSection(m.month, transform(m.characteristics, method), m.returns, m.market_cap) for m in truth
        ]

    return make
