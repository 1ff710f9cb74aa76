"""What `{"kind": "policy"}` means on each kind of panel."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from crosscut_engine.errors import UnfittableError
from crosscut_engine.policy.fit import fit_policy, score_policy
from crosscut_engine.policy.invariants import broken_invariant
from crosscut_engine.policy.planning import check_policy, resolve_policy
from crosscut_engine.specs import PolicySpec
from crosscut_engine.windows import schedule


def counts(assets=100, spreads_from=60):
    return [
        SimpleNamespace(
            month=at, assets=assets, with_return=assets, with_market_cap=assets, with_half_spread=at >= spreads_from
        )
        for at in range(60)
    ]


def resolved(months, identified=True, **fields):
    return resolve_policy(PolicySpec(kind="policy", **fields), months, identified)


@pytest.mark.parametrize(
    ("panel", "fields", "expected"),
    [
        ({}, {}, {"costs": 0.002, "max_short": 1, "max_weight": 0.03, "hard_cap": False}),
        ({"spreads_from": 0}, {}, {"costs": True}),
        ({"spreads_from": 1}, {}, {"costs": 0.002}),
        ({}, {"costs": False, "max_short": None}, {"costs": False, "max_short": None}),
        ({}, {"costs": 0}, {"costs": 0}),
        ({}, {"long_only": True}, {"max_short": None}),
        ({}, {"max_weight": 0.03}, {"max_weight": 0.03, "hard_cap": True}),
        ({"assets": 34}, {}, {"max_weight": 0.03}),
        ({"assets": 10}, {}, {"max_weight": 0.2, "hard_cap": False}),
    ],
)
def test_a_resolved_spec_states_what_was_used_and_resolves_to_itself(panel, fields, expected):
    stated = resolved(counts(**panel), **fields).model_dump()
    assert {name: stated[name] for name in expected} == expected
    again = resolve_policy(PolicySpec.model_validate(stated), counts(**panel), identified=True)
    assert again.model_dump() == stated
    check_policy(again, counts(**panel))


def test_assets_without_ids_have_no_trades_to_charge():
    assert resolved(counts(spreads_from=0), identified=False).costs is False


def test_only_a_hard_cap_refuses_a_small_month(market):
    _, sections = market(60, 100, method="rank")
    spec = resolved(counts(), identified=False, network="linear", penalty=0)
    fitted, scores = fit_policy(sections, spec), sections[0].scores[:20]
    np.testing.assert_allclose(score_policy(fitted, scores, None, spec), 1 / 20)
    with pytest.raises(UnfittableError, match=r"smallest cap that works is 0\.05"):
        score_policy(fitted, scores, None, spec.model_copy(update={"hard_cap": True}))


def test_only_a_hard_cap_cuts_a_value_benchmarks_large_weights(market):
    _, sections = market(60, 100, method="rank")
    caps = np.append([40.0, 11.0], np.full(98, 0.5))
    for cap, largest in (({}, [0.4, 0.11]), ({"max_weight": 0.03}, [0.03, 0.03])):
        spec = resolved(counts(), identified=False, network="linear", penalty=10, benchmark="value", **cap)
        weights = score_policy(fit_policy(sections, spec), sections[0].scores[:100], caps, spec)
        np.testing.assert_allclose(weights[:2], largest)


@pytest.mark.parametrize("noise", [0, 1e-9])
@pytest.mark.parametrize("fields", [{"long_only": True, "utility": "crra"}, {"max_short": None}, {"penalty": 0}])
def test_returns_that_are_all_equal_leave_weights_that_keep_the_spec(market, fields, noise):
    _, sections = market(40, 50, method="rank")
    sections = [replace(section, returns=0.01 + noise * section.returns) for section in sections]
    spec = resolved(counts()[:40], identified=False, max_weight=None, **fields)
    weights = score_policy(fit_policy(sections, spec), sections[0].scores, None, spec)
    assert broken_invariant(weights, None, spec) is None
    if not noise:
        np.testing.assert_allclose(weights, 1 / len(weights))


def test_a_quarterly_panel_is_told_that_it_needs_every_month():
    spec = PolicySpec(kind="policy", train_months=42, valid_months=11)
    for closed, remedy in ((range(0, 240, 3), "3 months apart.*has every month"), (range(20), "longer panel")):
        with pytest.raises(UnfittableError, match=remedy):
            schedule(spec, 0, closed)
