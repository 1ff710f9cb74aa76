"""Each member of a stack against the same network, written with torch.nn and trained alone with torch.optim."""

from functools import partial
from itertools import count

import numpy as np
import pytest
import torch
from torch import nn

from crosscut_engine.errors import UnfittableError
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.passes import Standardised
from crosscut_engine.networks.search import Budget, refit, search
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.portfolio import MEAN_MEMORY, Month, Portfolio
from crosscut_engine.premia.regression import Regression, Rows
from crosscut_engine.specs import PolicySpec, PremiaSpec

INPUTS, EPOCHS = 6, 3
MASK = np.array([True, True, False, True, False, True])
MULTIPLIERS = np.array([1, 2, 0.5, 1, 0, 3])
SHAPES = [(8, 4), (5, 5), (3, 2), (7,), (4,), (6, 3, 2), ()]
MEMBERS = [
    Member(widths, seed, 0.002 * (seed + 1), 0.002 * seed, 0.01, 0.003 * seed, 0.1)
    for seed, widths in enumerate(SHAPES)
]


class Alone(nn.Module):
    def __init__(self, start, standardise):
        super().__init__()
        layers, self.standardise = start.layers(), standardise
        self.hidden = nn.ModuleList()
        for weight, bias in zip(layers.weights, layers.biases, strict=True):
            weight = weight[0]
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
        return x @ self.skip + (h @ self.readout if self.hidden else 0) + self.offset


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


def regression_for(estimator):
    x = torch.tensor(np.random.default_rng(0).normal(size=(1500, INPUTS)))
    y = x[:, 0] * x[:, 1] + x[:, 2] + torch.tensor(np.random.default_rng(1).normal(size=1500))
    rows, spec = Rows(x, y, x[:, 0].exp()), PremiaSpec(kind="premia", estimator=estimator)
    return Regression(rows, np.arange(1200), np.arange(1200, 1500), Wiring(MASK), MULTIPLIERS, spec, seed=5)


@pytest.fixture
def regression():
    return regression_for("nn-j1-m")


@pytest.mark.parametrize("estimator", ["nn-j1-m", "nn-w1w2-j1j2", "nn-w2-j2-m"])
def test_a_regression_member_equals_the_network_trained_alone(estimator):
    regression, multipliers = regression_for(estimator), torch.tensor(MULTIPLIERS)
    cohort, data = train_together(regression), regression.rows
    for member in MEMBERS[1:]:

        def elastic(values, kind, member=member):
            l1, l2 = (getattr(member, f"{kind}_l{power}") * (f"{kind[0]}{power}" in estimator) for power in (1, 2))
            return l1 * values.abs() + l2 * values.square() / 2

        def loss(network, rows, x, _, elastic=elastic):
            x = x.clone().requires_grad_()
            output, shares = network(x), data.penalty_weights[rows] / data.penalty_weights[rows].sum()
            (jacobian,) = torch.autograd.grad(output.sum(), x, create_graph=True)
            on_mean = estimator.endswith("-m")
            by_input = elastic(shares @ jacobian, "jacobian") if on_mean else shares @ elastic(jacobian, "jacobian")
            penalty = (by_input + elastic(network.skip, "weight")) @ multipliers + elastic(
                network.readout, "weight"
            ).sum()
            for depth, layer in enumerate(network.hidden):
                penalty = penalty + (elastic(layer.weight, "weight") * (1 if depth else multipliers[MASK])).sum()
            return (output - data.y[rows]).square().mean() / 2 + penalty

        alone = train_alone(regression, member, loss, standardise=False)(data.x)
        assert alone.std() > 0.05
        torch.testing.assert_close(cohort.network(member).forward(data.x).output[0], alone, atol=1e-6, rtol=0)


def test_a_policy_member_equals_the_network_trained_alone():
    random = np.random.default_rng(2)
    months = [
        Month(*map(torch.tensor, (random.normal(size=(n, INPUTS)), np.full(n, 1 / n), random.normal(0.01, 0.1, n))))
        for n in random.integers(40, 60, 40)
    ]
    portfolio = Portfolio(
        months,
        months,
        PolicySpec(kind="policy", max_weight=None, max_short=None),
        3,
        Wiring(MASK),
        np.linspace(-1, 1, INPUTS),
    )
    cohort = train_together(portfolio)
    for member in MEMBERS[1:]:
        means = [portfolio.start([member])[1]["mean"].item()]

        def loss(network, x, benchmark, returns, member=member, means=means):
            tilt = network(x)
            earned = (benchmark + (tilt - tilt.mean()) / len(x)) @ returns
            means.append(means[-1] + (earned.item() - means[-1]) / MEAN_MEMORY)
            return 2.5 * (earned - means[-2]) ** 2 - earned + member.weight_l1 * network.skip.abs().sum()

        alone = train_alone(portfolio, member, loss, standardise=True)(months[0].x)
        stacked = cohort.network(member).forward(months[0].x, standardise=True).output[0]
        torch.testing.assert_close(stacked - stacked.mean(), alone - alone.mean(), atol=1e-6, rtol=0)


def test_halving_trains_only_the_best_further(regression):
    members = [Member((6,), seed, 1e-4 * (seed + 1)) for seed in range(18)]
    trials = search([regression], members, Budget(epochs=7, patience=7, cuts=(1, 3)))
    assert [trial.epochs for trial in trials] == [7] * 2 + [3] * 4 + [1] * 12
    assert trials[0].member.learning_rate > 1e-3
    (again,) = refit(regression, trials[3:4])
    torch.testing.assert_close(*(network.forward(regression.rows.x).output for network in (again, trials[3].network)))


def test_a_diverging_member_is_dropped_and_harms_no_other(regression):
    sound, wild, budget = Member((4,), 0, 0.01), Member((4,), 1, 1e200), Budget(epochs=2, patience=2)
    (trial,) = search([regression], [wild, sound], budget)
    assert (trial.member, trial.score) == (sound, pytest.approx(search([regression], [sound], budget)[0].score))
    with pytest.raises(UnfittableError, match="diverged"):
        search([regression], [wild], budget)


def test_a_stack_that_runs_out_of_memory_is_split_and_trains_the_same(regression, monkeypatch):
    members, budget, calls = [Member((6, 3), seed, 0.01) for seed in range(7)], Budget(epochs=2, patience=2), count()
    whole, loss, validate = search([regression], members, budget), regression.loss, regression.validate

    def within(room, work, stack, *arguments):
        # The first shortage comes part of the way through an epoch.
        if len(stack.parameters) > room and next(calls) > 10:
            raise torch.OutOfMemoryError
        return work(stack, *arguments)

    monkeypatch.setattr(regression, "loss", partial(within, 3, loss))
    monkeypatch.setattr(regression, "validate", partial(within, 2, validate))
    split = search([regression], members, budget)
    assert {t.member: t.score for t in split} == pytest.approx({t.member: t.score for t in whole}, abs=1e-12)
    monkeypatch.setattr(regression, "loss", partial(within, 0, loss))
    with pytest.raises(torch.OutOfMemoryError):
        search([regression], members, budget)


def test_hidden_layers_in_bfloat16_learn_what_they_do_in_float32(monkeypatch):
    x = torch.tensor(np.random.default_rng(0).normal(size=(6000, 40)), dtype=torch.float32)
    rows, wiring = Rows(x, x[:, 0] * x[:, 1] + x[:, 2], torch.ones(len(x))), Wiring(np.ones(40, dtype=bool), skip=False)
    spec, trials = PremiaSpec(kind="premia", batch_norm=True, dropout=True), []
    for dtype in (torch.float32, torch.bfloat16):
        monkeypatch.setattr("crosscut_engine.premia.regression.rough_dtype", lambda *_, dtype=dtype: dtype)
        objective = Regression(rows, np.arange(5000), np.arange(5000, 6000), wiring, np.ones(40), spec, 5, widest=32)
        trials += search([objective], [Member((32, 16), 0, 0.01, jacobian_l1=0.01, dropout=0.1)], Budget(6, 6))
    exact, rough = trials
    assert (exact.score < -1.5, rough.network.parameters.dtype) == (True, torch.float32)
    assert rough.score == pytest.approx(exact.score, rel=0.03)
    assert rough.score != exact.score


def test_a_penalty_under_batch_norm_has_the_gradient_of_its_statistics_too():
    hidden = torch.tensor(np.random.default_rng(0).normal(size=(2, 3, 50)), requires_grad=True)
    ours, plain = Standardised.of(hidden).deviation(hidden), (hidden.var(2, correction=0, keepdim=True) + 1e-5).sqrt()
    torch.testing.assert_close(*((value, torch.autograd.grad(value.square().sum(), hidden)) for value in (ours, plain)))
