"""The policies that a window tries, from the simplest to the most flexible."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import Floats
from crosscut_engine.fitted import EXACT
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.search import Budget, search
from crosscut_engine.networks.stack import Stack, products_of
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy.limits import Limits, project, tilted
from crosscut_engine.policy.linear import lasso_path, most_cautious
from crosscut_engine.policy.portfolio import Portfolio, stack_slopes
from crosscut_engine.policy.utility import monthly_utilities, risk_aversion
from crosscut_engine.specs import MeanVariance

FIRST_WIDTH, SEEDS = 32, 5
LEARNING_RATE = 3e-2
BUDGET = Budget(epochs=20, patience=3, from_start=True)
# Where no formula gives the linear policy, training goes on from the formula's for this many steps. The learning
# rate is a share of the largest slope.
REFINING_STEPS, REFINING_RATE, REFINING_PENALTIES = 120, 0.02, (1, 0.5, 0.25, 0.1)
# The formula's policy stands if the limits move less than this share of its tilt. On simulated panels, validation
# never preferred a refined policy below it.
BARELY_LIMITED = 0.15
# The paper gives no values for these three, so the validation months choose.
PAPER_RATES, PAPER_PENALTIES, PAPER_DROPOUTS = (3e-3, 1e-2), (1e-5, 3e-4), (0.1, 0.3)
PAPER_TUNING, PAPER_BUDGET = Budget(epochs=12, patience=4, cuts=(4,)), Budget(epochs=100, patience=8)


@dataclass(frozen=True)
class Candidate:
    form: str
    networks: list[Stack]  # one member each, on the training device
    penalty: float | None
    details: dict[str, Any]
    slopes: Floats | None = None  # in float64, for a policy with no hidden layer


def benchmark_policy(portfolio: Portfolio) -> Candidate:
    zeros = np.zeros(portfolio.train[0].x.shape[1])
    return Candidate("benchmark", [Stack.linear(zeros[None], portfolio.train[0].x)], None, {}, zeros)


def linear_policy(portfolio: Portfolio) -> Candidate:
    """Linear in the characteristics and in the wiring's pairs."""
    spec, like, pairs = portfolio.spec, portfolio.train[0].x, portfolio.wiring.pairs
    penalties, path = lasso_path(*_managed_returns(portfolio), risk_aversion(spec.utility), spec.penalty)

    def choose(among: Portfolio, candidates: Floats) -> int:
        return most_cautious(validation_utilities(among, [Stack.linear(candidates, like, pairs)]))

    # The penalty is there for estimation error, which costs do not change. The path knows nothing of them.
    best = choose(portfolio.without_costs(), path)
    slopes, penalty, trained = path[best], float(penalties[best]), False
    if not _formula_holds(portfolio, Stack.linear(slopes[None], like, pairs)):
        # Costs and limits shrink the tilt themselves, and can leave less for the penalty to do.
        tried = [penalty * share for share in (REFINING_PENALTIES if spec.penalty is None else (1,))]
        refined = _refine(portfolio, slopes, tried)
        # With costs, the policy to beat is the benchmark. Without, it is the formula's.
        fallback = 0 * slopes if spec.costs else slopes
        choice = choose(portfolio, np.vstack([fallback, refined])) if spec.penalty is None else 1
        slopes, penalty, trained = (
            (refined[choice - 1], tried[choice - 1], True) if choice else (fallback, penalty, False)
        )
    form = "pairs" if len(pairs) else "linear"
    return Candidate(form, [Stack.linear(slopes[None], like, pairs)], penalty, {"trained": trained}, slopes)


def network_on_top(portfolio: Portfolio, base: Candidate, seeds: Sequence[int]) -> Candidate:
    """Hidden layers on the screened characteristics, which start by adding nothing to `base`."""
    assert base.slopes is not None
    assert base.penalty is not None
    members = [Member(_widths(portfolio), seed, LEARNING_RATE, weight_l1=base.penalty) for seed in seeds]
    trials = search([replace(portfolio, linear=base.slopes)], members, BUDGET, portfolio.tick)
    details = {"members": [trial.describe() for trial in trials]}
    return Candidate("network", [trial.network for trial in trials], base.penalty, details)


def paper_network(portfolio: Portfolio, seeds: Sequence[int]) -> Candidate:
    """Simon, Weibels and Zimmermann, section 2.2: every input, input dropout, L1, early stopping and five seeds."""
    fixed = portfolio.spec.penalty
    settings = list(product(PAPER_RATES, PAPER_PENALTIES if fixed is None else [fixed]))
    tried = []
    for dropout in PAPER_DROPOUTS:
        members = [Member(_widths(portfolio), seeds[0], rate, weight_l1=l1, dropout=dropout) for rate, l1 in settings]
        tried += search([replace(portfolio, input_dropout=dropout)], members, PAPER_TUNING, portfolio.tick)
    best = min(tried, key=lambda trial: trial.score).member
    members = [replace(best, seed=seed) for seed in seeds]
    trials = search([replace(portfolio, input_dropout=best.dropout)], members, PAPER_BUDGET, portfolio.tick)
    details = {"members": [trial.describe() for trial in trials]}
    return Candidate("paper", [trial.network for trial in trials], best.weight_l1, details)


def validation_utilities(portfolio: Portfolio, networks: Sequence[Stack]) -> Floats:
    """(members, months)"""
    return monthly_utilities(portfolio.ensemble_returns(networks), portfolio.spec.utility)


def served(candidate: Candidate, scale: float) -> list[Stack]:
    """On the CPU, with the tilt scaled."""
    if candidate.slopes is not None:
        return [Stack.linear(scale * candidate.slopes[None], EXACT, candidate.networks[0].pairs.T.cpu().numpy())]
    return [scaled(network, [scale]).to(EXACT.device) for network in candidate.networks]


def scaled(network: Stack, scales: Sequence[float]) -> Stack:
    """A member for each scale of one network's tilt."""
    copies = network.take([0] * len(scales))
    layers, factors = copies.layers(), copies.parameters.new_tensor(scales).unsqueeze(1)
    for part in (layers.readout.squeeze(1), layers.offset, layers.skip, layers.products):
        part *= factors
    return copies


def _widths(portfolio: Portfolio) -> tuple[int, ...]:
    return tuple(FIRST_WIDTH // 2**layer for layer in range(portfolio.spec.layers))


def _managed_returns(portfolio: Portfolio) -> tuple[Floats, Floats]:
    """Each term's (months, terms), and the benchmark's (months,)."""
    pairs = torch.tensor(portfolio.wiring.pairs.T.copy(), device=portfolio.device)
    rows = []
    for x, benchmark, returns, *_ in portfolio.train:
        # Measuring from one of them makes equal returns exactly zero, whatever the rounding of their mean.
        shifted = returns - returns[0]
        centred = (shifted - shifted.mean()) / len(x)
        rows.append(torch.cat([centred @ x, centred @ products_of(x, pairs), (returns @ benchmark).unsqueeze(0)]))
    table = torch.stack(rows).double().cpu().numpy()
    return table[:, :-1], table[:, -1]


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


def _refine(portfolio: Portfolio, slopes: Floats, penalties: list[float]) -> Floats:
    """Slopes (penalties, terms), trained through the limits, the costs and the utility."""
    rate = REFINING_RATE * max(np.abs(slopes).max(initial=0), 1)
    members = [Member((), 0, rate, weight_l1=penalty) for penalty in penalties]
    cohort = Cohort(replace(portfolio, linear=slopes), members, portfolio.tick)
    for _ in range(math.ceil(REFINING_STEPS / len(portfolio.steps(0)))):
        cohort.train_epoch()
    return np.vstack([stack_slopes(cohort.network(member)) for member in members])
