"""Fit one window's policy, and turn a month's scores into weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection, Flags, Floats, Integers, columns_of, varies
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted, Inputs, describe_screen
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.members import Wiring
from crosscut_engine.networks.search import seed_for
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.policy import recipes
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.linear import most_cautious
from crosscut_engine.policy.planning import require_room
from crosscut_engine.policy.portfolio import Month, Portfolio, policy_weights
from crosscut_engine.policy.trading import rebalances
from crosscut_engine.screen import Screened, evidence, screen
from crosscut_engine.specs import PolicySpec

# A tilt fitted in sample is too large out of sample, so the validation months may scale it down.
SCALES = np.linspace(0.1, 1, 10).round(1).tolist()
# What each of a window's seeds is for.
MEMBERS, BATCHES = range(2)


def fit_policy(
    sections: Sequence[CrossSection],
    spec: PolicySpec,
    device: torch.device = CPU,
    tick: Tick = no_tick,
    groups: Integers | None = None,
) -> Fitted:
    """Fit a window's closed months, given oldest first. The last `valid_months` calendar months validate.

    `groups` numbers each characteristic's group, from 0, for a first layer that is split.
    """
    assert spec.valid_months is not None
    last = sections[-1].month
    split = sum(section.month <= last - spec.valid_months for section in sections)
    if split < 2:
        raise UnfittableError("Only one of its training months has returns. Raise train_months.")
    inputs, months = _prepare(sections, split, spec, device, tick)
    count = len(inputs.scale)
    seeds = [seed_for(spec.seed, last, MEMBERS, number) for number in range(recipes.SEEDS)]
    masks = _group_masks(np.zeros(count, dtype=int) if groups is None else groups[inputs.used])
    plain = Portfolio(
        months[:split],
        months[split:],
        spec,
        seed_for(spec.seed, last, BATCHES),
        Wiring(masks),
        np.zeros(count),
        tick=tick,
    )
    details: dict[str, Any] = {"train_months": split, "valid_months": len(months) - split}

    deep = spec.network == "deep" and count > 0
    if deep and not spec.screen:
        candidates = [recipes.paper_network(replace(plain, wiring=Wiring(masks, skip=False)), seeds)]
    else:
        candidates = [recipes.linear_policy(plain)]
    if deep and spec.screen:
        screened = _screen(sections[:split], inputs, tick)
        details["screen"] = describe_screen(screened, inputs)
        wired = replace(plain, wiring=Wiring(masks & screened.passed, screened.pairs))
        if len(screened.pairs):
            candidates.append(recipes.linear_policy(wired))
        if screened.passed.any():
            candidates.append(recipes.network_on_top(wired, candidates[-1], seeds))
    # A policy that the spec asks for outright is served as it is. Any other has to beat the benchmark.
    if spec.penalty is None and candidates[0].form != "paper":
        candidates.insert(0, recipes.benchmark_policy(plain))

    utilities = np.vstack([recipes.validation_utilities(plain, candidate.networks) for candidate in candidates])
    chosen, scale = candidates[most_cautious(utilities)], 1.0
    if chosen.form in ("pairs", "network"):
        by_scale = recipes.validation_utilities(plain, [recipes.scaled(net, SCALES) for net in chosen.networks])
        scale = SCALES[int(by_scale.mean(axis=1).argmax())]
    in_training = plain.ensemble_returns([recipes.scaled(net, [scale]) for net in chosen.networks], validation=False)
    details |= chosen.details | {
        "form": chosen.form,
        "penalty": chosen.penalty,
        "scale": scale,
        "validation_utility": {c.form: float(row.mean()) for c, row in zip(candidates, utilities, strict=True)},
        "training_volatility": float(in_training.std()),
    }
    return Fitted(inputs, recipes.served(chosen, scale), inputs.used, details)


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


def _group_masks(groups: Integers) -> Flags:
    """(units, inputs): the first layer's units are dealt out to the groups in turn (appendix A.2)."""
    present, groups = np.unique(groups, return_inverse=True)
    units = np.arange(recipes.FIRST_WIDTH if len(present) > 1 else 1)
    return (units % max(len(present), 1))[:, None] == groups


def _screen(train: Sequence[CrossSection], inputs: Inputs, tick: Tick) -> Screened:
    found = []
    for section in train:
        rows = np.isfinite(section.returns)
        found.append(evidence(inputs(section.scores[rows]), section.returns[rows]))
        tick()
    return screen(found, len(inputs.scale))
