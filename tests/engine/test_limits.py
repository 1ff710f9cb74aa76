import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.limits import Limits, project, tilted
from tests.support.reference import nearest_weights


@st.composite
def months(draw, most_assets, widest, tightest):
    """Three members' wanted weights on a random universe and benchmark, and limits that can be met."""
    assets, random = draw(st.integers(1, most_assets)), np.random.default_rng(draw(st.integers(0, 10_000)))
    slack = draw(st.none() | st.floats(tightest, 20))
    limits = Limits(slack and slack / assets, draw(st.none() | st.just(0.0) | st.floats(0.001, 3)))
    benchmark = benchmark_weights(draw(st.sampled_from(["equal", "value"])), assets, random.lognormal(0, 2, assets))
    output = draw(st.floats(0, widest)) * random.standard_t(3, (3, assets)) * [[0.1], [0.5], [1]]
    # Rounding makes ties, as 0/1 characteristics do.
    return tilted(torch.tensor(benchmark), torch.tensor(output.round() if draw(st.booleans()) else output)), limits


@settings(max_examples=500)
@given(months(most_assets=3000, widest=1e4, tightest=1))
def test_every_member_and_their_mean_keep_every_limit(case):
    wanted, limits = case
    members = project(wanted, limits).numpy()
    for weights in (*members, members.mean(axis=0)):
        assert abs(weights.sum() - 1) < 1e-9
        assert limits.cap is None or np.abs(weights).max() <= limits.cap + 1e-12
        assert limits.shorts is None or -weights.clip(max=0).sum() <= limits.shorts + 1e-9


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@given(months(most_assets=80, widest=20, tightest=1.05))
def test_the_mapping_is_the_projection_that_a_convex_solver_finds(case):
    wanted, limits = case
    for before, after in zip(wanted.numpy(), project(wanted, limits).numpy(), strict=True):
        np.testing.assert_allclose(after, nearest_weights(before, *limits), atol=1e-6)


@pytest.mark.parametrize(
    "limits", [Limits(0.06), Limits(0.06, 0), Limits(None, 0), Limits(0.1, 0.4), Limits(None, 0.4)]
)
def test_its_gradient_matches_finite_differences(limits):
    output = torch.tensor(np.random.default_rng(0).normal(0, [[4], [1.5]], (2, 40)), requires_grad=True)
    benchmark = torch.full((40,), 1 / 40, dtype=torch.float64)
    assert not project(tilted(benchmark, output), limits).equal(tilted(benchmark, output))
    assert torch.autograd.gradcheck(lambda output: project(tilted(benchmark, output), limits), output)
