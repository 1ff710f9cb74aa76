"""Fit one window's policy, and turn a month's scores into weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection, Flags, Floats, Integers, columns_of, varies
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import EXACT, Fitted, Inputs, describe_screen
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.members import Wiring
from crosscut_engine.networks.search import seed_for
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.policy import recipes
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.ensemble import cross_fitted
from crosscut_engine.policy.folds import CrossFitted, screen_folds
from crosscut_engine.policy.planning import require_room
from crosscut_engine.policy.portfolio import Month, Portfolio, policy_weights
from crosscut_engine.policy.trading import rebalances
from crosscut_engine.specs import PolicySpec

# What each of a window's seeds is for.
MEMBERS, BATCHES = range(2)


def fit_policy(
    sections: Sequence[CrossSection],
    spec: PolicySpec,
    device: torch.device = CPU,
    tick: Tick = no_tick,
    groups: Integers | None = None,
) -> Fitted:
    """Fit a window's closed months, given oldest first.

    `groups` numbers each characteristic's group, from 0, for a first layer that is split.
    """
    assert spec.valid_months is not None
    paper = spec.network == "deep" and not spec.screen
    outright = paper or (spec.network == "linear" and spec.penalty is not None)
    # A policy that is asked for outright keeps the last `valid_months` calendar months out of training.
    split = sum(not outright or section.month <= sections[-1].month - spec.valid_months for section in sections)
    if split < 2:
        raise UnfittableError("Only one of its training months has returns. Raise train_months.")
    inputs, months = _prepare(sections, split, spec, device, tick)
    count = len(inputs.scale)
    # Every window of a model starts at the same month, so all have the same seeds, and a refit changes only the data.
    first = sections[0].month
    seeds = [seed_for(spec.seed, first, MEMBERS, number) for number in range(recipes.SEEDS)]
    masks = _group_masks(np.zeros(count, dtype=int) if groups is None else groups[inputs.used])
    # Only the paper's network needs noise in its batches, for its dropout. Elsewhere the seed should matter little.
    batch_seed = seed_for(spec.seed if paper else 0, first, BATCHES)
    portfolio = Portfolio(
        months[:split], months[split:], spec, batch_seed, Wiring(masks, skip=not paper), np.zeros(count), tick=tick
    )
    details: dict[str, Any] = {"train_months": split, "valid_months": len(months) - split, "scale": 1.0}

    if not count:
        policy = recipes.Policy("benchmark", [Stack.linear(np.zeros((1, 0)), EXACT)], 0.0, {}, {"scale": 0.0})
    elif paper:
        policy = recipes.paper_network(portfolio, seeds)
    elif outright:
        policy = recipes.fixed_linear(portfolio)
    else:
        folds = screen_folds(sections, inputs, spec, tick)
        policy = cross_fitted(CrossFitted.of(portfolio, folds), seeds)
        # Every month is trained on by some members, and validates another.
        details["valid_months"] = len(months)
        if spec.network == "deep":
            details["screen"] = describe_screen(folds.together, inputs)
    details |= policy.details | {
        "form": policy.form,
        "penalty": policy.penalty,
        "validation_utility": policy.validation_utility,
        "training_volatility": _training_volatility(portfolio, policy.networks),
    }
    return Fitted(inputs, policy.networks, inputs.used, details)


def score_policy(fitted: Fitted, scores: Floats, market_cap: Floats | None, spec: PolicySpec) -> Floats:
    """The mean of the members' weights, in float64. The limits are convex, so the mean keeps them too."""
    require_room(spec, len(scores))
    x = fitted.tensor(scores)
    benchmark = torch.tensor(benchmark_weights(spec.benchmark, len(scores), market_cap))
    members = [policy_weights(network, x, benchmark, spec) for network in fitted.networks]
    return torch.cat(members).mean(dim=0).numpy()


def weight_sensitivities(fitted: Fitted, scores: Floats) -> Floats:
    """Derivatives of tilt / N, before it is centred or limited, with the month's statistics held fixed."""
    x = fitted.tensor(scores)
    return fitted.sensitivities([network.forward(x, standardise=True) for network in fitted.networks]) / len(scores)


def _prepare(
    sections: Sequence[CrossSection], split: int, spec: PolicySpec, device: torch.device, tick: Tick
) -> tuple[Inputs, list[Month]]:
    used = np.logical_or.reduce([varies(section.scores) for section in sections[:split]])
    scale = np.ones(used.sum())
    if spec.transform == "none":
        scale = np.sqrt(
            np.mean([columns_of(s.scores, used).var(axis=0, dtype=float) for s in sections[:split]], axis=0)
        )
    inputs = Inputs(used, scale, centred=True)

    def tensor(values: Floats | Integers) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32 if values.dtype.kind == "f" else None, device=device)

    months = []
    for section, trading in zip(sections, _trading(sections, spec), strict=True):
        benchmark = benchmark_weights(spec.benchmark, len(section.scores), section.market_cap)
        x, held, returns = map(tensor, (inputs(section.scores), benchmark, np.nan_to_num(section.returns)))
        months.append(Month(x, held, returns, tuple(map(tensor, trading))))
        tick()
    return inputs, months


def _trading(sections: Sequence[CrossSection], spec: PolicySpec) -> Sequence[tuple[Floats | Integers, ...]]:
    if not spec.costs:
        return [()] * len(sections)
    quotes = []
    for section in sections:
        spreads = section.half_spread if spec.flat_cost is None else np.full(len(section.scores), spec.flat_cost)
        if section.ids is None or spreads is None:
            raise UnfittableError("Trading costs need each month's ids and, without a flat rate, its half-spreads.")
        quotes.append((section.ids, spreads))
    return list(rebalances(quotes))


def _training_volatility(portfolio: Portfolio, networks: Sequence[Stack]) -> float:
    single = [replace(net, parameters=net.parameters.float()).to(portfolio.device) for net in networks]
    return float(portfolio.ensemble_returns(single, validation=False).std())


def _group_masks(groups: Integers) -> Flags:
    """(units, inputs): the first layer's units are dealt out to the groups in turn (appendix A.2)."""
    present, groups = np.unique(groups, return_inverse=True)
    units = np.arange(recipes.FIRST_WIDTH if len(present) > 1 else 1)
    return (units % max(len(present), 1))[:, None] == groups
