import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.invariants import broken_invariant
from crosscut_engine.policy.limits import Limits, project, tilted
from crosscut_engine.specs import PolicySpec
from tests.support.reference import nearest_weights


@st.composite
def months(draw, most_assets, widest, tightest):
    """Three members' wanted weights on a random universe and benchmark, and limits that can be met."""
    assets, random = draw(st.integers(1, most_assets)), np.random.default_rng(draw(st.integers(0, 10_000)))
    slack = draw(st.none() | st.floats(tightest, 20))
    hard, caps = draw(st.booleans()), random.lognormal(0, 2, assets)
    spec = PolicySpec(
        kind="policy",
        benchmark=draw(st.sampled_from(["equal", "value"])),
        max_weight=slack and slack / (assets if hard else 3 * assets),
        hard_cap=hard,
        max_short=draw(st.none() | st.just(0.0) | st.floats(0.001, 3)),
    )
    benchmark = torch.tensor(benchmark_weights(spec.benchmark, assets, caps))
    output = draw(st.floats(0, widest)) * random.standard_t(3, (3, assets)) * [[0.1], [0.5], [1]]
    # Rounding makes ties, as 0/1 characteristics do.
    wanted = tilted(benchmark, torch.tensor(output.round() if draw(st.booleans()) else output))
    return wanted, Limits.of(spec, benchmark), spec, caps


def ceilings(limits):
    return limits.cap if limits.ceilings is None else limits.ceilings.numpy()


@settings(max_examples=500)
@given(months(most_assets=3000, widest=1e4, tightest=1))
def test_every_member_and_their_mean_keep_every_limit(case):
    wanted, limits, spec, caps = case
    members = project(wanted, limits).numpy()
    for weights in (*members, members.mean(axis=0)):
        assert abs(weights.sum() - 1) < 1e-9
        assert limits.cap is None or weights.min() >= -limits.cap - 1e-12
        assert limits.cap is None or (weights <= ceilings(limits) + 1e-12).all()
        assert broken_invariant(weights, caps, spec) is None
        assert limits.shorts is None or -weights.clip(max=0).sum() <= limits.shorts + 1e-9


@given(months(most_assets=3000, widest=1e18, tightest=1))
def test_weights_keep_the_spec_however_wide_the_tilt(case):
    wanted, limits, spec, caps = case
    assert [broken_invariant(weights, caps, spec) for weights in project(wanted, limits).numpy()] == [None] * 3


@pytest.mark.parametrize(
    ("weights", "fields", "said"),
    [
        ([0.5, 0.5, np.nan], {}, "not finite"),
        ([0.5, 0.5, 0.1], {}, "sum to 1.1"),
        ([1.1, 1.1, -1.2], {"max_weight": None}, "add up to 1.2"),
        ([0.6, 0.5, -0.1], {"max_weight": None, "long_only": True}, "budget of 0"),
        ([0.8, 0.1, 0.1], {"max_weight": 0.5, "benchmark": "value"}, "0.8 is beyond"),
        ([0.7, 0.2, 0.1], {"benchmark": "value"}, "0.2 is beyond"),
    ],
)
def test_a_broken_invariant_is_named(weights, fields, said):
    assert said in broken_invariant(np.array(weights), np.array([8, 1, 1]), PolicySpec(kind="policy", **fields))


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@given(months(most_assets=80, widest=20, tightest=1.05))
def test_the_mapping_is_the_projection_that_a_convex_solver_finds(case):
    wanted, limits, *_ = case
    for before, after in zip(wanted.numpy(), project(wanted, limits).numpy(), strict=True):
        np.testing.assert_allclose(
            after, nearest_weights(before, limits.cap, limits.shorts, ceilings(limits)), atol=1e-6
        )


@pytest.mark.parametrize(
    "limits", [Limits(0.06), Limits(0.06, 0), Limits(None, 0), Limits(0.1, 0.4), Limits(None, 0.4)]
)
def test_its_gradient_matches_finite_differences(limits):
    output = torch.tensor(np.random.default_rng(0).normal(0, [[4], [1.5]], (2, 40)), requires_grad=True)
    benchmark = torch.full((40,), 1 / 40, dtype=torch.float64)
    assert not project(tilted(benchmark, output), limits).equal(tilted(benchmark, output))
    assert torch.autograd.gradcheck(lambda output: project(tilted(benchmark, output), limits), output)
