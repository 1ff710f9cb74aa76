import numpy as np
import pytest

from crosscut_engine.screen import evidence, screen


@pytest.mark.parametrize("over_rows", [True, False])
def test_the_screen_keeps_pairs_squares_and_slopes_and_little_else(over_rows):
    random = np.random.default_rng(0)
    months = []
    for _ in range(48):
        x = random.normal(size=(400, 40))
        signal = x[:, 3] * x[:, 7] + x[:, 11] ** 2 + x[:, 20]
        months.append(evidence(x, 0.07 * signal + random.normal(size=400), over_rows))
    kept = set(np.flatnonzero(screen(months, 40)))
    assert kept >= {3, 7, 11, 20}
    assert len(kept) <= 8
