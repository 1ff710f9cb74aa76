"""Each member of a stack against the same network, written with torch.nn and trained alone with torch.optim."""

import numpy as np
import pytest
import torch
from torch import nn

from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.search import Budget, refit, search
from crosscut_engine.networks.stack import Member
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.portfolio import MEAN_MEMORY, Month, Portfolio
from crosscut_engine.premia.regression import Regression

INPUTS, EPOCHS = 6, 3
MASK = np.array([True, True, False, True, False, True])
SHAPES = [(8, 4), (5, 5), (3, 2), (7,), (4,), (6, 3, 2), ()]
MEMBERS = [Member(widths, seed, 0.002 * (seed + 1), 0.003 * seed) for seed, widths in enumerate(SHAPES)]


class Alone(nn.Module):
    def __init__(self, start, standardise):
        super().__init__()
        layers, self.standardise = start.layers(), standardise
        self.hidden = nn.ModuleList()
        for depth, (weight, bias) in enumerate(zip(layers.weights, layers.biases, strict=True)):
            weight = weight[0] if depth else weight[0][:, MASK]
            self.hidden.append(nn.Linear(*weight.T.shape, dtype=weight.dtype))
            self.hidden[-1].load_state_dict({"weight": weight, "bias": bias[0, :, 0]})
        self.readout, self.offset, self.skip = (
            nn.Parameter(part.flatten().clone()) for part in (layers.readout, layers.offset, layers.skip)
        )

    def forward(self, x):
        h = x[:, MASK]
        for layer in self.hidden:
            h = nn.functional.leaky_relu(layer(h), 0.01)
            if self.standardise:
                h = (h - h.mean(0)) / (h.var(0, correction=0) + 1e-5).sqrt()
        return x @ self.skip + (h @ self.readout + self.offset if self.hidden else 0)


def train_alone(objective, member, loss, standardise):
    network = Alone(objective.start([member])[0], standardise)
    optimiser = torch.optim.Adam(network.parameters(), member.learning_rate)
    for epoch in range(EPOCHS):
        average = torch.optim.swa_utils.AveragedModel(network)
        for step in objective.steps(epoch):
            optimiser.zero_grad()
            sum(loss(network, *batch) for batch in step).backward()
            optimiser.step()
            average.update_parameters(network)
    return average


def train_together(objective):
    cohort = Cohort(objective, MEMBERS)
    assert max(len(trainer.members) for trainer in cohort.trainers) == 3
    for epoch in range(EPOCHS):
        cohort.train_epoch()
        # Dropping a member part of the way must not disturb the rest.
        cohort.keep(MEMBERS if epoch < 1 else MEMBERS[1:])
    return cohort


@pytest.fixture
def regression():
    x = torch.tensor(np.random.default_rng(0).normal(size=(1500, INPUTS)))
    y = x[:, 0] * x[:, 1] + x[:, 2] + torch.tensor(np.random.default_rng(1).normal(size=1500))
    return Regression(x, y, np.arange(1200), np.arange(1200, 1500), MASK, seed=5)


def test_a_regression_member_equals_the_network_trained_alone(regression):
    cohort = train_together(regression)
    for member in MEMBERS[1:]:

        def loss(network, x, y, member=member):
            x = x.clone().requires_grad_()
            output = network(x)
            (jacobian,) = torch.autograd.grad(output.sum(), x, create_graph=True)
            return (output - y).square().mean() / 2 + member.penalty * jacobian.mean(0).abs().sum()

        alone = train_alone(regression, member, loss, standardise=False)(regression.x)
        assert alone.std() > 0.05
        torch.testing.assert_close(cohort.network(member).forward(regression.x)[0], alone, atol=1e-6, rtol=0)


def test_a_policy_member_equals_the_network_trained_alone():
    random = np.random.default_rng(2)
    months = [
        Month(*map(torch.tensor, (random.normal(size=(n, INPUTS)), np.full(n, 1 / n), random.normal(0.01, 0.1, n))))
        for n in random.integers(40, 60, 40)
    ]
    portfolio = Portfolio(months, months, 5.0, None, np.linspace(-1, 1, INPUTS), 0.01, MASK, seed=3)
    cohort = train_together(portfolio)
    for member in MEMBERS[1:]:
        means = [0.01]

        def loss(network, x, benchmark, returns, member=member, means=means):
            tilt = network(x)
            earned = (benchmark + (tilt - tilt.mean()) / len(x)) @ returns
            means.append(means[-1] + (earned.item() - means[-1]) / MEAN_MEMORY)
            return 2.5 * (earned - means[-2]) ** 2 - earned + member.penalty * network.skip.abs().sum()

        alone = train_alone(portfolio, member, loss, standardise=True)(months[0].x)
        stacked = cohort.network(member).forward(months[0].x, standardise=True)[0]
        torch.testing.assert_close(stacked - stacked.mean(), alone - alone.mean(), atol=1e-6, rtol=0)


def test_halving_trains_only_the_best_further(regression):
    members = [Member((6,), seed, 1e-4 * (seed + 1), 0) for seed in range(18)]
    trials = search([regression], members, Budget(epochs=7, patience=7, cuts=(1, 3)))
    assert [trial.epochs for trial in trials] == [7] * 2 + [3] * 4 + [1] * 12
    assert trials[0].member.learning_rate >= 1.5e-3
    (again,) = refit(regression, trials[3:4])
    torch.testing.assert_close(again.forward(regression.x), trials[3].network.forward(regression.x))


def test_a_diverging_member_is_dropped_and_harms_no_other(regression):
    sound, wild, budget = Member((4,), 0, 0.01, 0), Member((4,), 1, 1e200, 0), Budget(epochs=2, patience=2)
    (trial,) = search([regression], [wild, sound], budget)
    assert (trial.member, trial.score) == (sound, pytest.approx(search([regression], [sound], budget)[0].score))
    with pytest.raises(UnfittableError, match="diverged"):
        search([regression], [wild], budget)
