from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm

from crosscut_engine.fitted import Fitted
from crosscut_engine.premia.draws import draw_member
from crosscut_engine.premia.estimators import ESTIMATORS
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.sample import build_sample
from crosscut_engine.premia.scoring import score_premia
from crosscut_engine.simulation import CHARACTERISTICS
from crosscut_engine.specs import PremiaSpec

OLS = PremiaSpec(kind="premia", estimator="ols")
QUICK = PremiaSpec(kind="premia", search={"draws": 6})


def median(scored):
    return np.median(scored.sensitivities, axis=0)


def with_columns(sections, more):
    return [replace(section, scores=np.column_stack([section.scores, more(section)])) for section in sections]


@pytest.mark.parametrize("intercept", [True, False])
def test_ols_matches_statsmodels(market, intercept):
    _, sections = market(3, 200, method="none")
    sections[0].returns[:20] = np.nan
    x, y = (np.concatenate([getattr(section, name) for section in sections]) for name in ("scores", "returns"))
    dummies = np.repeat(np.eye(3), 200, axis=0)[:, : 3 * intercept]
    expected = sm.OLS(y, np.column_stack([x, dummies]), missing="drop").fit().params[:8]
    scored = score_premia(fit_premia(sections, OLS.model_copy(update={"intercept": intercept})), sections[0].scores)
    np.testing.assert_allclose(median(scored), expected, atol=1e-12)
    x = sections[0].scores.astype(float)
    forecasts = np.nanmean(y) + (x - x.mean(axis=0)) @ expected if intercept else x @ expected
    np.testing.assert_allclose(scored.forecasts, forecasts, atol=1e-12)


@pytest.mark.parametrize("spec", [OLS, QUICK], ids=["ols", "network"])
def test_dead_and_repeated_characteristics_are_null_and_leave_the_rest_alone(market, spec):
    _, sections = market(12, 100)
    padded = with_columns(sections, lambda s: np.column_stack([np.full(100, s.month % 5), s.scores[:, 1]]).astype("f4"))
    clean, odd = (score_premia(fit_premia(months, spec), months[0].scores) for months in (sections, padded))
    assert np.isnan(median(odd)).nonzero()[0].tolist() == [1, 8, 9]
    np.testing.assert_allclose(np.delete(median(odd)[:8], 1), np.delete(median(clean), 1), atol=1e-9)
    np.testing.assert_allclose(odd.forecasts, clean.forecasts, atol=1e-8)


def test_ols_gives_no_premium_to_dummies_that_add_up_to_one(market):
    _, sections = market(2, 90, method="none")
    sections = with_columns(sections, lambda _: np.tile(np.eye(3, dtype="f4"), (30, 1)))
    premia = median(score_premia(fit_premia(sections, OLS), sections[0].scores))
    assert np.isnan(premia).nonzero()[0].tolist() == [8, 9, 10]


@pytest.mark.parametrize("options", [{}, {"screen": False}, {"screen": False, "batch_norm": True, "dropout": True}])
def test_served_sensitivities_are_the_derivatives_of_served_forecasts(market, options):
    _, sections = market(60, 300, method="none")
    sections = [replace(section, scores=section.scores * np.arange(1, 9, dtype="f4")) for section in sections]
    arrays, description = fit_premia(sections, QUICK.model_copy(update=options)).to_arrays()
    exact = {name: array.astype(float) if array.dtype.kind == "f" else array for name, array in arrays.items()}
    fitted, scores = Fitted.from_arrays(exact, description), sections[0].scores.astype(float)
    sensitivities = score_premia(fitted, scores).sensitivities
    assert sensitivities.std(axis=0).max() > 1e-5
    # Half of the assets step up and half step down, so that the month's mean stays where it is.
    signs = np.resize([1, -1], 300)
    for column, unit in enumerate(np.eye(8)):
        step = 1e-7 * np.outer(signs, unit)
        up, down = (score_premia(fitted, scores + side).forecasts for side in (step, -step))
        np.testing.assert_allclose(sensitivities[:, column], signs * (up - down) / 2e-7, atol=1e-8)


def test_the_network_finds_an_interaction_that_no_linear_model_can(market):
    truth, sections = market(37, 1500, seed=1)
    scored = score_premia(
        fit_premia(sections[:36], PremiaSpec(kind="premia", search={"draws": 20})), sections[36].scores
    )
    for column in map(CHARACTERISTICS.index, ("momentum", "value")):
        assert np.corrcoef(scored.sensitivities[:, column], truth[36].gradient[:, column])[0, 1] > 0.7
    assert np.abs(median(scored) - np.median(truth[36].gradient, axis=0)).max() < 0.0025


@pytest.mark.parametrize(("months", "method"), [(1, "halving"), (2, "halving"), (5, "exhaustive")])
def test_short_windows_can_be_searched(market, months, method):
    _, sections = market(months, 60)
    fitted = fit_premia(sections, PremiaSpec(kind="premia", search={"draws": 2, "method": method}))
    assert len(fitted.details["members"]) == (2 if method == "halving" else 1)
    assert np.isfinite(score_premia(fitted, sections[0].scores).sensitivities).all()


def test_draws_follow_table_2():
    shapes = [draw_member(seed, 103, QUICK).widths for seed in range(300)]
    assert {len(widths) for widths in shapes} == {1, 2, 3, 4, 5}
    assert all(51 <= widths[0] <= 114 for widths in shapes)
    assert {round(widths[0] / widths[1]) for widths in shapes if len(widths) > 1} == {1, 2}


@pytest.mark.parametrize("estimator", [name for name, method in ESTIMATORS.items() if not method.pooled])
def test_every_estimator_finds_the_largest_premium(market, estimator):
    _, sections = market(48, 150)
    fitted = fit_premia(sections, PremiaSpec(kind="premia", estimator=estimator, search={"draws": 3}))
    assert 0 < median(score_premia(fitted, sections[0].scores))[CHARACTERISTICS.index("momentum")] < 0.008


def test_the_papers_network_has_no_skip_connection(market):
    fitted = fit_premia(market(12, 100)[1], QUICK.model_copy(update={"screen": False}))
    assert not any(network.layers().skip.any() or network.pairs.numel() for network in fitted.networks)


@pytest.mark.parametrize("estimator", ["lasso", "nn-j1-m", "nn-j2"])
def test_a_multiplier_damps_its_characteristic(market, estimator):
    _, sections = market(48, 500)
    spec, momentum = QUICK.model_copy(update={"estimator": estimator}), np.array(CHARACTERISTICS) == "momentum"
    free, damped = (
        median(score_premia(fit_premia(sections, spec, multipliers=1.0 + more * momentum), sections[0].scores))
        for more in (0, 1000)
    )
    assert abs(damped[momentum]) < 0.1 * free[momentum]
    assert damped[CHARACTERISTICS.index("value")] > 0.002


def test_inverse_cap_weights_average_one_and_favour_small_stocks(market):
    _, sections = market(2, 50)
    sections[0].market_cap[0] = np.nan
    weights = build_sample(
        sections, PremiaSpec(kind="premia", estimator="nn-j1-m", penalty={"row_weights": "inverse_market_cap"})
    ).penalty_weights
    inverse = 1 / sections[0].market_cap[1:]
    np.testing.assert_allclose(weights[:50], [1, *inverse / inverse.mean()])
