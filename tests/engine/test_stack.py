from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from crosscut_engine.networks.stack import Member, Stack

INPUTS = 5
LIKE = torch.zeros(0, dtype=torch.float64)


@st.composite
def stacks(draw):
    """Members of one depth and differing widths and masks, with every layer away from its starting point."""
    depth, seed = draw(st.integers(0, 4)), draw(st.integers(0, 1000))
    shapes = draw(st.lists(st.tuples(*[st.integers(1, 7)] * depth), min_size=1, max_size=4))
    random = np.random.default_rng(seed)
    members = [Member(widths, seed + number, 0.01, 0) for number, widths in enumerate(shapes)]
    stack = Stack.start(members, random.random((len(members), INPUTS)) < 0.7, random.normal(size=INPUTS), LIKE)
    stack.layers().readout.copy_(torch.tensor(random.normal(size=stack.layers().readout.shape)))
    return stack, torch.tensor(random.normal(size=(9, INPUTS)))


@given(stacks())
def test_jacobians_match_finite_differences(case):
    stack, x = case
    steps = 1e-7 * torch.eye(INPUTS, dtype=x.dtype)
    expected = torch.stack([(stack.forward(x + step) - stack.forward(x - step)) / 2e-7 for step in steps], dim=2)
    output, jacobian = stack.with_jacobian(x)
    torch.testing.assert_close(output, stack.forward(x))
    torch.testing.assert_close(jacobian.expand_as(expected), expected, atol=1e-6, rtol=0)
    torch.testing.assert_close(stack.with_jacobian(x, mean=True)[1][:, 0], expected.mean(dim=1), atol=1e-6, rtol=0)


@pytest.mark.parametrize("mean", [False, True])
@given(stacks())
def test_a_penaltys_gradient_matches_double_backpropagation(mean, case):
    stack, x = case
    stack = replace(stack, parameters=stack.parameters.requires_grad_())
    x.requires_grad_()
    rows = torch.stack([torch.autograd.grad(out.sum(), x, create_graph=True)[0] for out in stack.forward(x)])
    expected, actual = (
        torch.autograd.grad(jacobian.square().mean(dim=1).sum(), stack.parameters)[0]
        for jacobian in (rows.mean(dim=1, keepdim=True) if mean else rows, stack.with_jacobian(x, mean)[1])
    )
    torch.testing.assert_close(actual, expected)


@given(stacks())
def test_a_masked_input_acts_only_through_the_skip_connection(case):
    stack, x = case
    jacobian, hidden = stack.with_jacobian(x)[1], stack.mask.unsqueeze(1)
    assert not ((jacobian - stack.layers().skip.unsqueeze(1)) * (1 - hidden)).any()


def test_a_new_member_is_its_linear_model():
    x, skip = torch.randn(6, INPUTS, dtype=torch.float64), np.arange(5.0)
    stack = Stack.start([Member((4, 2), 0, 0.01, 0)], np.ones(INPUTS, dtype=bool), skip, LIKE)
    torch.testing.assert_close(stack.forward(x, standardise=True)[0], x @ torch.tensor(skip))
