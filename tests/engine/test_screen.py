import numpy as np
import pytest

from crosscut_engine.screen import evidence, screen


def screened(months, signal):
    random = np.random.default_rng(0)
    xs = random.normal(size=(months, 24_000 // months, 40))
    return screen([evidence(x, signal(x, random) + random.normal(size=len(x))) for x in xs], 40)


@pytest.mark.parametrize("months", [1, 12, 60])
def test_the_screen_keeps_pairs_squares_and_slopes_and_little_else(months):
    found = screened(months, lambda x, _: 0.07 * (x[:, 3] * x[:, 7] + x[:, 11] ** 2 + x[:, 20]))
    assert sorted(found.pairs[:2].tolist()) == [[3, 7], [11, 11]]
    assert found.passed[[3, 7, 11, 20]].all()
    assert found.passed.sum() <= 8


def test_shocks_that_assets_share_make_a_slope_active_but_make_no_pair():
    found = screened(60, lambda x, random: 0.3 * (random.normal() * x[:, 0] * x[:, 1] + random.normal() * x[:, 2]))
    assert [0, 1] not in found.pairs.tolist()
