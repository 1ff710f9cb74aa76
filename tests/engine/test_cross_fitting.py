"""The default recipe: what held-out months decide, and how little a refit or a seed then moves."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.evidence import SCALES, cautious_scale, win_shares
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.specs import PolicySpec
from tests.support.objectives import cross_fitted

SPEC = PolicySpec(kind="policy", costs=0.002, train_months=64, valid_months=16)


@pytest.fixture(scope="module")
def sections(market):
    truth, sections = market(110, 300, seed=100, method="rank")
    return [replace(section, ids=month.ids) for section, month in zip(sections, truth, strict=True)]


def utilities_at(t_statistic, months=120):
    """A tilt whose returns alternate around their mean. Its best scale is its t statistic over 10."""
    returns = t_statistic / np.sqrt(months) + np.resize([1, -1], months)
    return np.outer(SCALES, returns) - 5 / np.sqrt(months) * np.square(SCALES)[:, None]


def test_the_tilt_grows_from_zero_with_the_evidence_and_never_jumps():
    t_statistics = np.linspace(-2, 12, 141)
    scales = np.array([cautious_scale(utilities_at(t)) for t in t_statistics])
    assert not scales[t_statistics <= 2].any()
    assert 0 <= np.diff(scales).min() <= np.diff(scales).max() < 0.02
    # The lower bound is a parabola, whose top is at (t - hurdle) / 10. For 120 months the hurdle is about 2.4.
    np.testing.assert_allclose(scales[t_statistics > 3], (t_statistics[t_statistics > 3] - 2.4) / 10, atol=0.03)


def test_a_month_or_two_is_no_evidence():
    assert cautious_scale(np.outer(SCALES, [0.05])) == 0
    assert cautious_scale(np.outer(SCALES, [0.05, 0.03])) == 0


def test_candidates_that_did_equally_well_share_and_one_that_diverged_has_no_share():
    noise = np.resize([1.0, -1.0], 100)
    shares = win_shares(np.stack([np.full(100, np.nan), noise, -noise, noise - 1]))
    np.testing.assert_allclose(shares, [0, 0.5, 0.5, 0], atol=0.08)


def test_a_member_learns_nothing_from_the_fold_that_it_leaves_out():
    def trained(changed_fold):
        # CRRA, because mean-variance centres its risk on a running mean of all months.
        portfolio = cross_fitted(CPU, max_weight=0.08, utility="crra")
        months = [
            month._replace(returns=-month.returns) if fold == changed_fold else month
            for month, fold in zip(portfolio.train, portfolio.folds.numbers, strict=True)
        ]
        member = Member((4,), 0, 0.01, number=2)
        cohort = Cohort(replace(portfolio, train=months), [member])
        cohort.train_epoch()
        return cohort.network(member).parameters

    assert trained(2).equal(trained(None))
    assert not trained(3).equal(trained(None))


def test_a_refit_or_a_seed_moves_less_than_an_ordinary_month_does(sections):
    fits = [fit_policy(sections[:months], SPEC) for months in (96, 108)]
    reseeded = fit_policy(sections[:108], SPEC.model_copy(update={"seed": 1}))
    before, after, other = (score_policy(fitted, sections[108].scores, None, SPEC) for fitted in (*fits, reseeded))
    held = [dict(zip(s.ids, score_policy(fits[1], s.scores, None, SPEC), strict=True)) for s in sections[100:]]
    ordinary = np.mean([sum(abs(now[asset] - then.get(asset, 0)) for asset in now) for then, now in pairwise(held)])
    assert [fitted.details["form"] for fitted in fits] == ["network"] * 2
    assert np.abs(after - before).sum() < ordinary / 2
    assert 0 < np.abs(after - other).sum() < ordinary / 5


@pytest.mark.parametrize("seed", range(100, 103))
def test_with_nothing_priced_the_weights_are_the_benchmarks_and_the_form_says_so(sections, seed):
    signs = np.random.default_rng(seed).choice([-1, 1], 80)
    unpriced = [
        replace(section, returns=section.returns.mean() + sign * (section.returns - section.returns.mean()))
        for section, sign in zip(sections, signs, strict=False)
    ]
    fitted = fit_policy(unpriced, SPEC)
    weights = score_policy(fitted, sections[80].scores, None, SPEC)
    assert (fitted.details["form"], fitted.details["scale"]) == ("benchmark", 0)
    np.testing.assert_array_equal(weights, 1 / len(weights))
    assert fitted.details["training_volatility"] > 0


@pytest.mark.parametrize("months", [2, 4])
def test_the_shortest_windows_hold_the_benchmark(sections, months):
    spec = SPEC.model_copy(update={"train_months": 2, "valid_months": 2})
    assert fit_policy(sections[:months], spec).details["form"] == "benchmark"
