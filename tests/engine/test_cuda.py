"""The GPU against the CPU. These need no server."""

import numpy as np
import pytest
import torch

from crosscut_engine.networks.devices import CPU, choose_device
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.premia.bootstrap import Histories, bootstrap, premium_errors
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.pooled.digest import digest
from crosscut_engine.premia.pooled.fit import fit_pooled
from crosscut_engine.premia.scoring import score_premia, score_section
from crosscut_engine.specs import PolicySpec, PremiaSpec
from tests.support.objectives import CASES, MEMBERS

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")]

GPU = torch.device("cuda")


def test_auto_chooses_the_gpu():
    assert choose_device("auto") == choose_device("auto", PremiaSpec(kind="premia")) == GPU
    assert choose_device("auto", PolicySpec(kind="policy")) == CPU


def test_a_stack_that_runs_out_of_memory_goes_on_in_halves(market):
    _, sections = market(12, 20_000)
    spec = PremiaSpec(kind="premia", search={"draws": 300}, screen=False)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    roomy = fit_premia(sections, spec, GPU)
    share = 0.7 * torch.cuda.max_memory_reserved() / torch.cuda.get_device_properties(GPU).total_memory
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(share)
    try:
        cramped = fit_premia(sections, spec, GPU)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    premia = (np.median(score_premia(fit, sections[0].scores).sensitivities, axis=0) for fit in (roomy, cramped))
    np.testing.assert_allclose(*premia, atol=2e-4)


@pytest.mark.parametrize(("objective", "spec"), CASES)
def test_replayed_graphs_train_as_the_cpu_does_in_float64(objective, spec):
    scores = []
    for device in (CPU, GPU):
        cohort = Cohort(objective(device, **spec), MEMBERS)
        for _ in range(3):
            cohort.train_epoch()
        scores.append(cohort.scores(cohort.objective.validate))
    assert scores[1] == pytest.approx(scores[0], abs=1e-7)


@pytest.mark.parametrize("estimator", ["lasso", "nn-j1-m"])
def test_bootstrap_errors_agree(market, estimator):
    truth, sections = market(12, 500)
    spec = PremiaSpec(kind="premia", estimator=estimator, search={"draws": 5})
    fitted, histories = fit_premia(sections, spec), Histories(np.concatenate([m.ids for m in truth]), np.zeros(6000))
    on_cpu, on_gpu = (
        premium_errors(fitted, bootstrap(sections, histories, fitted, spec, 30, device), sections[0].scores)
        for device in (CPU, GPU)
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=2e-5)


def test_premia_agree_to_a_basis_point(market):
    _, sections = market(13, 2000)
    fits = [
        fit_premia(sections[:12], PremiaSpec(kind="premia", estimator="nn-j1-m"), device) for device in (CPU, GPU, GPU)
    ]
    on_cpu, on_gpu, again = (
        np.median(score_premia(fitted, sections[12].scores).sensitivities, axis=0) for fitted in fits
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)
    np.testing.assert_array_equal(again, on_gpu)


def test_the_default_estimators_forecasts_agree(market):
    spec, (_, sections) = PremiaSpec(kind="premia", history=False), market(37, 1000)
    digests = [digest(section, spec) for section in sections[:36]]
    on_cpu, on_gpu = (score_section(fit_pooled(digests, spec, device), sections[36], spec) for device in (CPU, GPU))
    np.testing.assert_allclose(on_gpu.forecasts, on_cpu.forecasts, atol=0.05 * on_cpu.forecasts.std())


@pytest.mark.parametrize("network", ["linear", "deep"])
def test_weights_agree_and_keep_their_limits(market, network):
    _, sections = market(121, 500, method="rank")
    spec = PolicySpec(kind="policy", network=network, train_months=96, valid_months=24)
    fits = [fit_policy(sections[:120], spec, device) for device in (CPU, GPU)]
    on_cpu, on_gpu = (score_policy(fitted, sections[120].scores, None, spec) for fitted in fits)
    assert np.corrcoef(on_cpu, on_gpu)[0, 1] > 0.99
    assert on_gpu.sum() == pytest.approx(1, abs=1e-9)
    assert np.abs(on_gpu).max() <= 0.03 + 1e-12
