import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import norm

from crosscut_engine.transforms import transform

METHODS = ["rank_normal", "standardise", "rank", "none"]
cells = st.sampled_from([np.nan, np.inf, -np.inf, 0, 1, 2]) | st.floats(-1000, 1000, width=16)
months = arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=cells)


def finite(values):
    return pd.DataFrame(np.where(np.isfinite(values), values, np.nan), dtype=float)


def z_scores(frame):
    return ((frame - frame.mean()) / frame.std()).where(frame.notna() & (frame.nunique() > 1), 0)


@given(months)
def test_rank_normal_is_equation_37(values):
    frame = finite(values)
    expected = np.nan_to_num(norm.ppf(frame.rank() / (frame.count() + 1))).clip(-3, 3)
    np.testing.assert_allclose(transform(values, "rank_normal"), expected, atol=1e-6)


@given(months)
def test_rank_is_standardised_average_ranks(values):
    np.testing.assert_allclose(transform(values, "rank"), z_scores(finite(values).rank()), atol=1e-6)


@given(months)
def test_standardise_winsorises_at_one_percent(values):
    frame = finite(values)
    clipped = frame.clip(frame.quantile(0.01), frame.quantile(0.99), axis=1)
    np.testing.assert_allclose(transform(values, "standardise"), z_scores(clipped), atol=1e-5)


@given(months)
def test_none_fills_gaps_with_the_months_mean(values):
    frame = finite(values)
    np.testing.assert_allclose(transform(values, "none"), frame.fillna(frame.mean()).fillna(0), rtol=1e-6)


def test_rank_normal_is_bounded_at_three():
    scores = transform(np.arange(5000.0)[:, None], "rank_normal")
    assert (scores.min(), scores.max()) == (-3, 3)


@pytest.mark.parametrize("method", METHODS)
def test_a_rare_dummy_survives_and_a_constant_stays_constant(method):
    values = np.column_stack([np.arange(1000) < 3, np.full(1000, 0.1)]).astype(np.float32)
    values[-1, 1] = np.nan
    scores = transform(values, method)
    assert [len(set(column)) for column in scores.T] == [2, 1]
