"""The mapping from a network's output to weights that keep their limits exactly."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from crosscut_engine.specs import PolicySpec

MAX_ITERATIONS = 200
# A CUDA graph cannot stop early. Training steps get this many iterations; served weights never come from a graph.
GRAPH_ITERATIONS = 8
# A wider tilt, in units of wealth on one asset, is scaled down to this. Rounding would swamp the weights' sum.
WIDEST_TILT = 1e3


class Limits(NamedTuple):
    cap: float | None = None  # on each absolute weight: Simon, Weibels and Zimmermann, eq. 7
    shorts: float | None = None  # on the sum of short positions: their eq. 11. Zero is long only.
    ceilings: Tensor | None = None  # (assets,): each long position's own cap, where some may pass `cap`

    @classmethod
    def of(cls, spec: PolicySpec, benchmark: Tensor) -> Self:
        """One month's limits. Unless the cap is hard, an asset may always have its benchmark weight."""
        cap = spec.max_weight
        if cap is None or spec.hard_cap or (spec.benchmark == "equal" and cap * len(benchmark) >= 1):
            return cls(cap, spec.short_budget)
        return cls(cap, spec.short_budget, benchmark.clamp(min=cap))


def limited(output: Tensor, benchmark: Tensor, spec: PolicySpec) -> Tensor:
    """The weights (..., assets) that a network's `output` leads to, in the precision of `benchmark`."""
    return project(tilted(benchmark, output.to(benchmark.dtype)), Limits.of(spec, benchmark))


def tilted(benchmark: Tensor, output: Tensor) -> Tensor:
    """Benchmark plus tilt / N, with tilts that sum to zero: their eq. 3."""
    tilt = output - output.mean(dim=-1, keepdim=True)
    divisor = (tilt.detach().abs().amax(dim=-1, keepdim=True) / WIDEST_TILT).clamp(min=output.shape[-1])
    return benchmark + tilt / divisor


def project(weights: Tensor, limits: Limits) -> Tensor:
    """The nearest weights (..., assets) that sum to one and keep the limits. `weights` already sum to one.

    Under a cap, the projection shifts every weight by one amount and clips it. Where the short budget binds, longs
    and shorts each have a shift of their own, and the weights between the two go to zero.
    """
    budget = limits.shorts
    if limits.cap is None and budget is None:
        return weights
    cap = limits.cap or 1 + (budget or 0)
    ceilings = cap if limits.ceilings is None else limits.ceilings
    if not _in_graph(weights) and _within(weights.detach(), cap, ceilings, budget):
        return weights
    if budget == 0:
        return _fill(weights, 0, ceilings, 1)[0]
    if budget is None or (1 + 2 * budget >= cap * weights.shape[-1] and limits.ceilings is None):
        return _fill(weights, -cap, ceilings, 1)[0]
    totals = torch.stack([torch.full_like(weights[..., :1], total) for total in (1 + budget, budget)])
    highs: float | Tensor = cap
    if limits.ceilings is not None:
        highs = torch.stack([limits.ceilings.expand_as(weights), torch.full_like(weights, cap)])
        totals = totals.minimum(highs.sum(dim=-1, keepdim=True))
    (longs, shorts), shifts = _fill(torch.stack([weights, -weights]), 0, highs, totals)
    # Spending the whole budget is right where it takes a push towards zero, and not where it takes one away from it.
    binds = shifts.sum(dim=0) >= 0
    if not _in_graph(weights) and binds.all():
        return longs - shorts
    return torch.where(binds, longs - shorts, _fill(weights, -cap, ceilings, 1)[0] if limits.cap else weights)


def _within(weights: Tensor, cap: float, ceilings: float | Tensor, budget: float | None) -> bool:
    if budget is not None and weights.clamp(max=0).sum(dim=-1).min() < -budget:
        return False
    return bool(weights.min() >= -cap and (weights - ceilings).max() <= 0)


def _fill(weights: Tensor, low: float, high: float | Tensor, total: float | Tensor) -> tuple[Tensor, Tensor]:
    """Weights shifted and clipped so that they sum to `total`, and the shift.

    The result is differentiable: clipped weights stay put, and the others move with `weights`, less their mean move.
    """
    fixed = weights.detach()
    shift, clipped, free = _shift(fixed, low, high, total)
    if not weights.requires_grad:
        return clipped, shift
    move = (weights - fixed) * free
    return clipped + move - free * (move.sum(dim=-1, keepdim=True) / free.sum(dim=-1, keepdim=True).clamp(min=1)), shift


def _shift(weights: Tensor, low: float, high: float | Tensor, total: float | Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Newton's method on the clipped sum, which is piecewise linear, with bisection where a step leaves the bracket.

    It returns the shift, the shifted and clipped weights, and a mask with ones for those that were not clipped.
    """
    in_graph = _in_graph(weights)
    below, above = (weights - 2 * high).amin(dim=-1, keepdim=True), weights.amax(dim=-1, keepdim=True) - low
    shift = torch.zeros_like(below).clamp(below, above)
    tolerance = 8 * torch.finfo(weights.dtype).eps * (weights.abs().sum(dim=-1, keepdim=True) + total)
    for left in reversed(range(1 + (GRAPH_ITERATIONS if in_graph else MAX_ITERATIONS))):
        shifted = weights - shift
        clipped = shifted.clamp(min=low).clamp_(max=high)
        # Comparing into floats is several times faster than making and counting booleans.
        free = shifted.eq_(clipped)
        excess = clipped.sum(dim=-1, keepdim=True) - total
        unsolved = excess.abs() > tolerance
        if not left or not (in_graph or unsolved.any()):
            break
        below, above = torch.where(excess > 0, shift, below), torch.where(excess < 0, shift, above)
        newton = shift + excess / free.sum(dim=-1, keepdim=True)
        step = torch.where((below < newton) & (newton < above), newton, (below + above) / 2)
        shift = torch.where(unsolved, step, shift)
    return shift, clipped, free


def _in_graph(weights: Tensor) -> bool:
    return weights.is_cuda and torch.cuda.is_current_stream_capturing()
