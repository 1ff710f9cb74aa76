"""Fit one window's policy, and turn a month's scores into weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection, Flags, Floats, columns_of, varies
from crosscut_engine.fitted import Fitted, Inputs, linear_network
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.search import Budget, search, seed_for
from crosscut_engine.networks.stack import Member, Stack
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.limits import tilted
from crosscut_engine.policy.linear import lasso_path, most_cautious
from crosscut_engine.policy.portfolio import Month, Portfolio, policy_weights, portfolio_returns, utilities
from crosscut_engine.screen import LONG_WINDOW, evidence, screen
from crosscut_engine.specs import PolicySpec

WIDTHS, SEEDS = (32, 16, 8), 5
LEARNING_RATE = 3e-2
BUDGET = Budget(epochs=30, patience=3, from_start=True)
# What each of a window's seeds is for.
MEMBERS, BATCHES = range(2)


def fit_policy(
    sections: Sequence[CrossSection], spec: PolicySpec, device: torch.device = CPU, tick: Tick = no_tick
) -> Fitted:
    """Fit a window's closed months, given oldest first. The last `valid_months` calendar months validate."""
    assert spec.valid_months is not None
    last = sections[-1].month
    split = sum(section.month <= last - spec.valid_months for section in sections)
    inputs = _inputs(sections[:split], spec)
    months = []
    for section in sections:
        benchmark = benchmark_weights(spec.benchmark, len(section.scores), section.market_cap)
        parts = inputs(section.scores), benchmark, np.nan_to_num(section.returns)
        months.append(Month(*(torch.tensor(part, dtype=torch.float32, device=device) for part in parts)))
        tick()
    portfolio, penalty = _best_linear(months[:split], months[split:], spec, seed_for(spec.seed, last, BATCHES))
    details: dict[str, Any] = {"train_months": split, "valid_months": len(months) - split, "penalty": penalty}
    networks = [linear_network(portfolio.slopes[None])]

    if spec.network == "deep" and inputs.used.any():
        shapes: list[tuple[int, ...]] = [WIDTHS] * SEEDS
        if spec.screen:
            portfolio = replace(portfolio, mask=_screened(sections[:split], inputs, tick))
    else:
        # The direct solution is exact unless the cap binds. If it does, training goes on through the cap.
        shapes = [()] if _cap_binds(portfolio) else []
    if shapes:
        members = [
            Member(widths, seed_for(spec.seed, last, MEMBERS, number), LEARNING_RATE, penalty)
            for number, widths in enumerate(shapes)
        ]
        trials = search([portfolio], members, BUDGET, tick)
        networks = [trial.network.to(CPU) for trial in trials]
        details["members"] = [trial.describe() for trial in trials]
    return Fitted(inputs, networks, inputs.used, details)


def score_policy(fitted: Fitted, scores: Floats, market_cap: Floats | None, spec: PolicySpec) -> Floats:
    """The mean of the members' weights, in float64. The limits are convex, so the mean keeps them too."""
    x = fitted.tensor(scores)
    benchmark = torch.tensor(benchmark_weights(spec.benchmark, len(scores), market_cap))
    members = [policy_weights(network, x, benchmark, spec.max_weight) for network in fitted.networks]
    return torch.cat(members).mean(dim=0).numpy()


def _inputs(train: Sequence[CrossSection], spec: PolicySpec) -> Inputs:
    used = np.logical_or.reduce([varies(section.scores) for section in train])
    if spec.transform != "none":
        return Inputs(used, np.ones(used.sum()), centred=True)
    variance = np.mean([columns_of(section.scores, used).var(axis=0, dtype=np.float64) for section in train], axis=0)
    return Inputs(used, np.sqrt(variance), centred=True)


def _best_linear(train: list[Month], valid: list[Month], spec: PolicySpec, seed: int) -> tuple[Portfolio, float]:
    """The linear policy whose penalty the validation months choose, as the start of an objective, and that penalty."""
    gamma, cap = spec.utility.gamma, spec.max_weight
    managed = torch.stack([month.returns @ month.x / len(month.x) for month in train]).double().cpu().numpy()
    benchmark = torch.stack([month.returns @ month.benchmark for month in train]).double().cpu().numpy()
    penalties, path = lasso_path(managed, benchmark, gamma)
    returns = portfolio_returns(_like(path, train[0]), valid, cap).double()
    best = most_cautious(utilities(returns, returns.mean(dim=1, keepdim=True), gamma).cpu().numpy())
    mean_return = float((benchmark + managed @ path[best]).mean())
    everything = np.ones(path.shape[1], dtype=bool)
    return Portfolio(train, valid, gamma, cap, path[best], mean_return, everything, seed), float(penalties[best])


def _like(slopes: Floats, month: Month) -> Stack:
    stack = linear_network(slopes)
    return replace(stack, parameters=stack.parameters.to(month.x), mask=stack.mask.to(month.x))


def _cap_binds(portfolio: Portfolio) -> bool:
    if portfolio.cap is None or not portfolio.slopes.any():
        return False
    stack = _like(portfolio.slopes[None], portfolio.train[0])
    largest = torch.stack([tilted(month.benchmark, stack.forward(month.x)).abs().max() for month in portfolio.train])
    return bool(largest.max() > portfolio.cap)


def _screened(train: Sequence[CrossSection], inputs: Inputs, tick: Tick) -> Flags:
    found = []
    for section in train:
        rows = np.isfinite(section.returns)
        found.append(evidence(inputs(section.scores[rows]), section.returns[rows], len(train) < LONG_WINDOW))
        tick()
    return screen(found, len(inputs.scale))
