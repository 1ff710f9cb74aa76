"""The calibrated premium, and p-values, on slopes whose truth is known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscut_engine.arrays import CrossSection
from crosscut_engine.groups import Groups
from crosscut_engine.premia import calibrated
from crosscut_engine.premia.calibrated import Calibration
from crosscut_engine.premia.monthly import weighted_slopes
from crosscut_engine.premia.significance import p_values
from crosscut_engine.premia.statistics import Monthly, default_lags, overlap_of, summarise
from crosscut_engine.series import trailing_mean
from crosscut_engine.specs import PremiaSpec


def calibration(slopes, noise=None, smoothing="rolling"):
    months = np.arange(len(slopes))
    noise = np.ones(len(slopes)) if noise is None else noise
    return Calibration(Monthly(months, months + 1, slopes), noise, smoothing)


def test_one_grid_point_gives_the_gaussian_posterior(monkeypatch):
    for name, value in {"CONSTANTS": [1.5], "DRIFTS": [0.8], "PRIOR": [[1.0]]}.items():
        monkeypatch.setattr(calibrated, name, np.array(value))
    slopes = np.random.default_rng(0).normal(0.3, 1, 150)
    blocks = np.arange(150)[::-1] // 60
    noise = sum(np.square(slopes[blocks == b] - slopes[blocks == b].mean()).sum() for b in range(3)) / (150 - 3 - 2)
    prior = noise / 60 * (1.5**2 + 0.8**2 * (blocks[:, None] == blocks))
    gain = np.linalg.solve(prior + noise * np.eye(150), prior[-1])
    found = calibration(slopes[:, None])
    posterior = found.at(np.array([150]))
    assert posterior.mean.item() == pytest.approx(gain @ slopes)
    assert posterior.deviation.item() ** 2 == pytest.approx(prior[-1, -1] - gain @ prior[-1])
    np.testing.assert_allclose(found.shares(150)[:, 0], gain)


@pytest.mark.parametrize("truth", ["none", "sparse", "dense", "drifting"])
def test_it_beats_the_trailing_mean_and_its_band_covers_the_truth(truth):
    random, errors, plain, covered = np.random.default_rng(1), [], [], []
    for _ in range(10):
        true = np.zeros((180, 20))
        true[:, :3] += 0.004 * (truth == "sparse")
        true += random.normal(0, 0.001, 20) * (truth == "dense")
        true[:, :3] += 0.003 * np.sin(np.arange(180) / 30)[:, None] * (truth == "drifting")
        noise = np.exp(np.sin(np.arange(180) / 10))
        slopes = true + 0.01 * np.sqrt(noise)[:, None] * random.standard_t(5, true.shape)
        posterior, target = calibration(slopes, noise).at(np.arange(60, 181)), trailing_mean(true, 60)[59:]
        errors.append(posterior.mean - target)
        plain.append(trailing_mean(slopes, 60)[59:] - target)
        covered.append(np.abs(errors[-1]) < calibrated.BAND_DEVIATIONS * posterior.deviation)
    assert np.sqrt(np.mean(np.square(errors))) < 0.7 * np.sqrt(np.mean(np.square(plain)))
    assert np.mean(covered) > 0.93


def test_an_overwhelming_premium_is_not_shrunk():
    slopes = np.random.default_rng(0).normal([1, 0, 0], 0.05, (36, 3))
    assert calibration(slopes).at(np.array([36])).mean[0, 0] == pytest.approx(slopes[:, 0].mean(), rel=1e-3)


@given(st.integers(0, 2**32), st.integers(1, 130), st.sampled_from(["rolling", "expanding"]))
def test_later_months_and_later_characteristics_change_nothing(seed, month, smoothing):
    random = np.random.default_rng(seed)
    slopes, noise = random.normal(0.1, 1, (130, 9)), random.lognormal(size=130)
    slopes[random.random(slopes.shape) < 0.1] = np.nan
    slopes[:month, 4] = np.nan
    then = calibration(np.delete(slopes[:month], 4, axis=1), noise[:month], smoothing).at(np.array([month]))
    now = calibration(slopes, noise, smoothing).at(np.arange(131))
    np.testing.assert_array_equal(np.delete(now.mean[month], 4), then.mean[0])
    np.testing.assert_array_equal(np.delete(now.deviation[month], 4), then.deviation[0])
    assert np.isnan(then.mean).all() or month >= calibrated.FEWEST_MONTHS


@pytest.mark.parametrize("years", [6, 10, 20])
@pytest.mark.parametrize(
    ("fields", "lags"), [({}, None), ({}, 2), ({"refit": "month"}, None), ({"window_months": 24}, None)]
)
def test_one_p_value_in_twenty_is_under_five_percent_on_noise(years, fields, lags):
    spec = PremiaSpec(kind="premia", estimator="ols", **fields)
    slopes = np.random.default_rng(years).standard_t(6, (12 * years, 3000))
    ends = np.arange(spec.fitted_months, len(slopes) + 1, spec.refit_months)
    raw = Monthly(ends - 1, ends, np.array([slopes[end - spec.fitted_months : end].mean(axis=0) for end in ends]))
    lags = default_lags(raw, spec) if lags is None else lags
    summary = summarise(raw, lags)
    share = np.mean(p_values(summary.mean / summary.se, summary.refits, lags, overlap_of(spec)) < 0.05)
    # With a handful of overlapping windows, Satterthwaite's rule errs on the safe side.
    assert (0.02 if overlap_of(spec) else 0.03) < share < 0.07


def test_monthly_slopes_are_unbiased_and_gain_from_knowing_which_assets_are_noisy():
    random, weighted, plain = np.random.default_rng(0), [], []
    for _ in range(200):
        scores = random.standard_normal((500, 3))
        returns = 0.01 * scores[:, 1] + 0.1 * np.exp(0.5 * scores[:, 0]) * random.standard_normal(500)
        weighted.append(weighted_slopes(CrossSection(0, scores, returns), Groups.everything(500)).slopes[0, 1])
        plain.append(np.linalg.lstsq(scores - scores.mean(axis=0), returns)[0][1])
    assert abs(np.mean(weighted) - 0.01) < 3 * np.std(weighted) / np.sqrt(200)
    assert np.std(weighted) < 0.8 * np.std(plain)
