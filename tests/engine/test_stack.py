from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.stack import Stack

INPUTS = 5
LIKE = torch.zeros(0, dtype=torch.float64)


@st.composite
def stacks(draw):
    """Members of one depth and differing widths and masks, with some pairs, and a readout that is not zero."""
    depth, seed = draw(st.integers(0, 4)), draw(st.integers(0, 1000))
    shapes = draw(st.lists(st.tuples(*[st.integers(1, 7)] * depth), min_size=1, max_size=4))
    random = np.random.default_rng(seed)
    members = [Member(widths, seed + number, 0.01) for number, widths in enumerate(shapes)]
    wiring = Wiring(
        random.random((len(members), 1, INPUTS)) < 0.7, random.integers(INPUTS, size=(draw(st.integers(0, 3)), 2))
    )
    stack = Stack.start(members, wiring, random.normal(size=INPUTS + len(wiring.pairs)), LIKE)
    stack.layers().readout.copy_(torch.tensor(random.normal(size=stack.layers().readout.shape)))
    return stack, torch.tensor(random.normal(size=(9, INPUTS)))


WEIGHTS = torch.linspace(1, 2, 9, dtype=torch.float64) / 13.5


def differences(function, x):
    steps = 1e-7 * torch.eye(INPUTS, dtype=x.dtype)
    return torch.stack([(function(x + step) - function(x - step)) / 2e-7 for step in steps], dim=2)


def assert_jacobians(forward, expected):
    close = {"atol": 1e-6, "rtol": 1e-6}
    torch.testing.assert_close(forward.jacobian().expand_as(expected), expected, **close)
    torch.testing.assert_close(forward.jacobian(4).expand_as(expected[:, :4]), expected[:, :4], **close)
    torch.testing.assert_close(forward.mean_jacobian(WEIGHTS)[:, 0], WEIGHTS @ expected, **close)


@given(stacks(), st.booleans())
def test_jacobians_match_finite_differences(case, dropout):
    stack, x = case
    random = np.random.default_rng(0)
    kept = [torch.tensor(1.25 * (random.random((1, units, 9)) < 0.8)) for units in stack.widths if dropout]
    assert_jacobians(stack.forward(x, kept=kept), differences(lambda x: stack.forward(x, kept=kept).output, x))


@given(stacks().filter(lambda case: case[0].widths))
def test_with_batch_norm_the_jacobian_holds_the_statistics_fixed(case):
    stack, x = case
    fixed, forward = stack.with_fixed_statistics(x), stack.forward(x, standardise=True)
    torch.testing.assert_close(fixed.forward(x).output, forward.output)
    assert_jacobians(forward, differences(lambda x: fixed.forward(x).output, x))


@pytest.mark.parametrize("mean", [False, True])
@given(stacks())
def test_a_penaltys_gradient_matches_double_backpropagation(mean, case):
    stack, x = case
    stack = replace(stack, parameters=stack.parameters.requires_grad_())
    forward = stack.forward(x.requires_grad_())
    rows = torch.stack([torch.autograd.grad(out.sum(), x, create_graph=True)[0] for out in forward.output])
    both = ((WEIGHTS @ rows).unsqueeze(1), forward.mean_jacobian(WEIGHTS)) if mean else (rows, forward.jacobian())
    expected, actual = (
        torch.autograd.grad(jacobian.square().mean(dim=1).sum(), stack.parameters, retain_graph=True)[0]
        for jacobian in both
    )
    torch.testing.assert_close(actual, expected)


def test_each_member_sees_only_its_own_inputs_through_its_hidden_layers():
    masks = np.array([[[1, 0, 0, 1, 0]], [[0, 1, 0, 1, 0]]], dtype=bool)
    stack = Stack.start([Member((4, 2), 0, 0.01)] * 2, Wiring(masks), np.zeros(INPUTS), LIKE)
    stack.parameters[:, :-INPUTS] += 1
    jacobian = stack.forward(torch.tensor(np.random.default_rng(0).normal(size=(9, INPUTS)))).jacobian()
    assert (jacobian != 0).any(dim=1).tolist() == masks[:, 0].tolist()


def test_a_new_member_is_its_skip_connection():
    x, linear = torch.tensor(np.random.default_rng(0).normal(size=(6, INPUTS))), np.arange(6.0)
    stack = Stack.start(
        [Member((4, 2), 0, 0.01)], Wiring(np.ones(INPUTS, dtype=bool), np.array([[1, 3]])), linear, LIKE
    )
    expected = x @ torch.arange(5.0, dtype=x.dtype) + 5 * x[:, 1] * x[:, 3]
    torch.testing.assert_close(stack.forward(x, standardise=True).output[0], expected)
