"""The GPU against the CPU. These need no server."""

import numpy as np
import pytest
import torch

from crosscut_engine.networks.devices import CPU, choose_device
from crosscut_engine.networks.stack import Member
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.policy.portfolio import Month, Portfolio
from crosscut_engine.premia.fit import fit_premia, score_premia
from crosscut_engine.premia.regression import Regression
from crosscut_engine.specs import PolicySpec, PremiaSpec

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")]

GPU = torch.device("cuda")
MEMBERS = [Member(widths, seed, 0.003, 0.002) for seed, widths in enumerate([(8, 4), (5, 5), (7,), ()])]
MASK = np.arange(6) != 2


def regression(device):
    x = torch.tensor(np.random.default_rng(0).normal(size=(3000, 6)), device=device)
    return Regression(x, x[:, 0] * x[:, 1] + x[:, 2], np.arange(2400), np.arange(2400, 3000), MASK, seed=1)


def portfolio(device):
    random = np.random.default_rng(0)
    parts = [(random.normal(size=(n, 6)), np.full(n, 1 / n), random.normal(0.01, 0.1, n)) for n in range(70, 100)]
    months = [Month(*(torch.tensor(part, device=device) for part in month)) for month in parts]
    return Portfolio(months, months, 5.0, 0.05, np.linspace(-1, 1, 6), 0.01, MASK, seed=1)


def test_auto_chooses_the_gpu():
    assert choose_device("auto") == GPU


@pytest.mark.parametrize("objective", [regression, portfolio])
def test_replayed_graphs_train_as_the_cpu_does_in_float64(objective):
    scores = []
    for device in (CPU, GPU):
        cohort = Cohort(objective(device), MEMBERS)
        for _ in range(3):
            cohort.train_epoch()
        scores.append(cohort.scores())
    assert scores[1] == pytest.approx(scores[0], abs=1e-8)


def test_premia_agree_to_a_basis_point(market):
    _, sections = market(13, 2000)
    fits = [fit_premia(sections[:12], PremiaSpec(kind="premia"), device) for device in (CPU, GPU, GPU)]
    on_cpu, on_gpu, again = (score_premia(fitted, sections[12].scores).raw_premia for fitted in fits)
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)
    np.testing.assert_array_equal(again, on_gpu)


@pytest.mark.parametrize("network", ["linear", "deep"])
def test_weights_agree_and_keep_their_limits(market, network):
    _, sections = market(121, 500, method="rank")
    spec = PolicySpec(kind="policy", network=network, train_months=96, valid_months=24)
    fits = [fit_policy(sections[:120], spec, device) for device in (CPU, GPU)]
    on_cpu, on_gpu = (score_policy(fitted, sections[120].scores, None, spec) for fitted in fits)
    assert np.corrcoef(on_cpu, on_gpu)[0, 1] > 0.99
    assert on_gpu.sum() == pytest.approx(1, abs=1e-9)
    assert np.abs(on_gpu).max() <= 0.03 + 1e-12
