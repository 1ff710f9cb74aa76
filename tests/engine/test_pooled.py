"""The default estimator, against truths that are known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from crosscut_engine.arrays import CrossSection
from crosscut_engine.fitted import Fitted
from crosscut_engine.history import DECAY, history_scores
from crosscut_engine.memory import Memory
from crosscut_engine.premia.pooled.calibration import posterior_weights
from crosscut_engine.premia.pooled.digest import digest
from crosscut_engine.premia.pooled.fit import fit_pooled
from crosscut_engine.premia.scoring import score_section
from crosscut_engine.specs import PremiaSpec

SPEC = PremiaSpec(kind="premia", history=True)


def market(expected, months=60, assets=400, columns=6, shocks=0.01, noise=0.05, seed=0):
    """Persistent scores, with shocks that assets share. `expected` takes this month's scores and last month's."""
    random, sections = np.random.default_rng(seed), []
    scores = random.standard_normal((assets, columns))
    for month in range(months + 1):
        before, scores = scores, 0.8 * scores + 0.6 * random.standard_normal(scores.shape)
        returns = (
            expected(scores, before) + scores @ random.normal(0, shocks, columns) + random.normal(0, noise, assets)
        )
        sections.append(CrossSection(month, scores.astype(np.float32), returns, ids=np.arange(assets)))
    return sections


def fit_and_score(sections, spec=SPEC):
    """Fit all but the last month, and score that."""
    if spec.history:
        memory = Memory().remembering(sections)
        sections = [memory.with_history(section, spec.transform) for section in sections]
    fitted = fit_pooled([digest(section, spec) for section in sections[:-1]], spec)
    return fitted, sections[-1], score_section(fitted, sections[-1], spec)


def shapes(z, _):
    return 0.004 * z[:, 0] * z[:, 1] + 0.008 * np.tanh(1.5 * z[:, 2]) + 0.008 * np.maximum(z[:, 3] - 0.5, 0)


@pytest.fixture(scope="module")
def shaped():
    return fit_and_score(market(shapes, noise=0.03))


def test_a_product_a_tanh_and_a_hinge_are_found(shaped):
    fitted, section, scored = shaped
    z = section.scores
    for column, gradient in enumerate([z[:, 1], z[:, 0], 1 / np.cosh(1.5 * z[:, 2]) ** 2, z[:, 3] > 0.5]):
        assert np.corrcoef(scored.sensitivities[:, column], gradient)[0, 1] > 0.8
    assert [0, 1] in fitted.details["screen"]["pairs"]
    assert np.corrcoef(scored.forecasts, shapes(z, None))[0, 1] > 0.9


def test_a_stored_window_scores_as_it_did_before_it_was_stored(shaped):
    fitted, section, scored = shaped
    arrays, description = fitted.to_arrays()
    stored = Fitted.from_arrays(safetensors.numpy.load(safetensors.numpy.save(arrays)), description)
    assert len(fitted.networks[0].seen) > 1
    np.testing.assert_array_equal(score_section(stored, section, SPEC).sensitivities, scored.sensitivities)


@pytest.mark.parametrize("transform", ["rank_normal", "none"])
def test_a_sensitivity_is_the_derivative_with_the_history_held_fixed(transform):
    spec, units = SPEC.model_copy(update={"transform": transform}), 1 + 9 * (transform == "none")
    sections = [replace(each, scores=units * each.scores) for each in market(shapes, months=24, noise=0.02)]
    fitted, section, scored = fit_and_score(sections, spec)
    step = np.zeros_like(section.scores)
    step[7, 2] = 0.01 * units
    up, down = (score_section(fitted, replace(section, scores=section.scores + s), spec) for s in (step, -step))
    slope = (up.forecasts[7] - down.forecasts[7]) / (0.02 * units)
    assert slope == pytest.approx(scored.sensitivities[7, 2], rel=0.05)


def test_shared_shocks_with_nothing_priced_give_nearly_flat_forecasts():
    spreads = [fit_and_score(market(lambda *_: 0, shocks=0.015, seed=seed))[2].forecasts.std() for seed in range(5)]
    # Least squares would give 0.015 * sqrt(6 / 60), or 47 basis points.
    assert np.sqrt(np.mean(np.square(spreads))) < 0.0015


def test_a_signal_in_an_assets_own_change_needs_its_history():
    def change(now, before):
        return 0.01 * (now[:, 0] - before[:, 0])

    sections = market(change, shocks=0.002)
    truth = change(sections[-1].scores, sections[-2].scores)
    specs = SPEC, SPEC.model_copy(update={"history": False})
    remembered, forgotten = (np.corrcoef(fit_and_score(sections, spec)[2].forecasts, truth)[0, 1] for spec in specs)
    assert remembered > forgotten + 0.15


def test_histories_match_pandas():
    sections = market(lambda *_: 0, months=12, assets=50, columns=1)
    # Some assets are missing from each earlier month, and the last is new.
    past = {12 - s.month: (s.ids[s.month : -1], s.scores[s.month : -1]) for s in sections[:-1]}
    wide = pd.DataFrame({age: pd.Series(scores[:, 0], ids) for age, (ids, scores) in past.items()})
    weights = wide.notna() * DECAY ** wide.columns.to_numpy()
    trailing, today = (wide * weights).sum(axis=1) / weights.sum(axis=1), sections[-1].scores[:-1, 0]
    surprise = trailing - np.polyval(np.polyfit(today, trailing, 1), today)
    found = history_scores(sections[-1].ids, sections[-1].scores, past, "rank_normal")[:, 0]
    np.testing.assert_allclose(found, [*surprise / np.sqrt(surprise.var(ddof=0) + 0.05), 0], atol=1e-5)


def test_a_dead_characteristic_changes_nothing_and_a_repeated_one_has_no_sensitivity():
    sections = market(shapes, months=12)
    plain = fit_and_score(sections)[2]
    padded = fit_and_score([replace(s, scores=np.insert(s.scores, 2, 0, axis=1)) for s in sections])[2]
    np.testing.assert_array_equal(padded.forecasts, plain.forecasts)
    np.testing.assert_array_equal(padded.sensitivities, np.insert(plain.sensitivities, 2, np.nan, axis=1))
    twinned = fit_and_score([replace(s, scores=s.scores[:, [0, 1, 1]]) for s in sections])[2]
    assert np.isnan(twinned.sensitivities).all(axis=0).tolist() == [False, True, True]


@pytest.mark.parametrize(
    "shape", [{"assets": 2}, {"assets": 4}, {"columns": 1}, {"months": 6}, {"shocks": 0, "noise": 0}]
)
def test_awkward_markets_give_finite_forecasts(shape):
    scored = fit_and_score(market(lambda z, _: 0.01 * z[:, 0], **{"months": 12, "assets": 30} | shape))[2]
    assert np.abs(scored.forecasts).max() < 0.1


@pytest.mark.parametrize("months", [3, 12])
def test_too_few_months_or_equal_returns_give_every_asset_the_mean(months):
    sections = market(lambda *_: 0.01, months=months, shocks=0, noise=0.05 * (months == 3))
    np.testing.assert_allclose(fit_and_score(sections)[2].forecasts, np.mean([s.returns for s in sections[:-1]]))


def test_calibration_finds_each_parts_weight_when_they_overlap():
    random, truth = np.random.default_rng(0), np.array([1, 0.4, 0])
    gram = np.array([[1, 0.5, 0.3], [0.5, 1, 0], [0.3, 0, 1]])
    moments = gram @ truth + random.normal(0, 0.2, (200, 3))
    found = posterior_weights(moments, np.tile(gram, (200, 1, 1)), np.full(200, 1 / 200))
    np.testing.assert_allclose(found, truth, atol=0.06)
