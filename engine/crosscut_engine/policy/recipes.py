"""The policies that a spec can ask for outright. They are trained on a window's training months alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch

from crosscut_engine.fitted import EXACT
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.search import Budget, search
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.limits import Limits, project, tilted
from crosscut_engine.policy.linear import lasso_path, managed_returns, mean_variance
from crosscut_engine.policy.portfolio import Portfolio, stack_slopes
from crosscut_engine.policy.utility import monthly_utilities, risk_aversion
from crosscut_engine.specs import MeanVariance, PolicySpec

FIRST_WIDTH, SEEDS = 32, 5
# Where no formula gives the linear policy, training goes on from the formula's for this many steps. The learning
# rate is a share of the largest slope.
REFINING_STEPS, REFINING_RATE = 120, 0.02
# The formula's policy stands if the limits move less than this share of its tilt. On simulated panels, validation
# never preferred a refined policy below it.
BARELY_LIMITED = 0.15
# The paper gives no values for these three, so the validation months choose.
PAPER_RATES, PAPER_PENALTIES, PAPER_DROPOUTS = (3e-3, 1e-2), (1e-5, 3e-4), (0.1, 0.3)
PAPER_TUNING, PAPER_BUDGET = Budget(epochs=12, patience=4, cuts=(4,)), Budget(epochs=100, patience=8)


@dataclass(frozen=True)
class Policy:
    """What a recipe gives: the networks to serve, and what to say about them."""

    form: str
    networks: list[Stack]  # one member each, on the CPU
    penalty: float
    validation_utility: dict[str, float]  # by form, on months that were not trained on
    details: dict[str, Any]


def fixed_linear(portfolio: Portfolio) -> Policy:
    """The linear policy under the spec's own penalty."""
    spec, like = portfolio.spec, portfolio.train[0].x
    assert spec.penalty is not None
    gains, risks = mean_variance(*managed_returns(portfolio), risk_aversion(spec.utility))
    slopes = lasso_path(gains, risks, np.array([spec.penalty]))
    trained = not _formula_holds(portfolio, Stack.linear(slopes, like))
    if trained:
        member = Member((), 0, REFINING_RATE * max(np.abs(slopes).max(), 1), weight_l1=spec.penalty)
        cohort = Cohort(replace(portfolio, linear=slopes[0]), [member], portfolio.tick)
        for _ in range(math.ceil(REFINING_STEPS / len(portfolio.steps(0)))):
            cohort.train_epoch()
        slopes = stack_slopes(cohort.network(member))
    form = "linear" if slopes.any() else "benchmark"
    utility = {form: _validation_utility(portfolio, [Stack.linear(slopes, like)])}
    return Policy(form, [Stack.linear(slopes, EXACT)], spec.penalty, utility, {"trained": trained})


def paper_network(portfolio: Portfolio, seeds: Sequence[int]) -> Policy:
    """Simon, Weibels and Zimmermann, section 2.2: every input, input dropout, L1, early stopping and five seeds."""
    fixed = portfolio.spec.penalty
    settings = list(product(PAPER_RATES, PAPER_PENALTIES if fixed is None else [fixed]))
    tried = []
    for dropout in PAPER_DROPOUTS:
        members = [
            Member(hidden_widths(portfolio.spec), seeds[0], rate, weight_l1=l1, dropout=dropout)
            for rate, l1 in settings
        ]
        tried += search([replace(portfolio, input_dropout=dropout)], members, PAPER_TUNING, portfolio.tick)
    best = min(tried, key=lambda trial: trial.score).member
    members = [replace(best, seed=seed) for seed in seeds]
    trials = search([replace(portfolio, input_dropout=best.dropout)], members, PAPER_BUDGET, portfolio.tick)
    details = {"members": [trial.describe() for trial in trials]}
    networks = [trial.network for trial in trials]
    utility = {"paper": _validation_utility(portfolio, networks)}
    return Policy("paper", [network.to(EXACT.device) for network in networks], best.weight_l1, utility, details)


def hidden_widths(spec: PolicySpec) -> tuple[int, ...]:
    return tuple(FIRST_WIDTH // 2**layer for layer in range(spec.layers))


def _formula_holds(portfolio: Portfolio, stack: Stack) -> bool:
    """Whether the problem is, near enough, the one that `lasso_path` solves."""
    if not isinstance(portfolio.spec.utility, MeanVariance) or portfolio.spec.costs:
        return False
    sizes = []
    for x, benchmark, *_ in portfolio.train:
        wanted = tilted(benchmark, stack.forward(x).output)
        allowed = project(wanted, Limits.of(portfolio.spec, benchmark))
        sizes.append(torch.stack([(wanted - other).abs().sum() for other in (allowed, benchmark)]))
        portfolio.tick()
    moved, tilt = torch.stack(sizes).sum(dim=0).tolist()
    return moved <= BARELY_LIMITED * tilt


def _validation_utility(portfolio: Portfolio, networks: Sequence[Stack]) -> float:
    return float(monthly_utilities(portfolio.ensemble_returns(networks), portfolio.spec.utility).mean())
