"""The mapping from a network's output to weights that keep their limits exactly."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from crosscut_engine.specs import PolicySpec

MAX_ITERATIONS = 200
# A CUDA graph cannot stop early. Training steps get this many iterations; served weights never come from a graph.
GRAPH_ITERATIONS = 8


class Limits(NamedTuple):
    cap: float | None = None  # on each absolute weight: Simon, Weibels and Zimmermann, eq. 7
    shorts: float | None = None  # on the sum of short positions: their eq. 11. Zero is long only.

    @classmethod
    def of(cls, spec: PolicySpec) -> Self:
        return cls(spec.max_weight, spec.short_budget)


def tilted(benchmark: Tensor, output: Tensor) -> Tensor:
    """Benchmark plus tilt / N, with tilts that sum to zero: their eq. 3."""
    return benchmark + (output - output.mean(dim=-1, keepdim=True)) / output.shape[-1]


def _within(weights: Tensor, limits: Limits) -> bool:
    return (limits.cap is None or bool(weights.abs().max() <= limits.cap)) and (
        limits.shorts is None or bool(weights.clamp(max=0).sum(dim=-1).min() >= -limits.shorts)
    )


def project(weights: Tensor, limits: Limits) -> Tensor:
    """The nearest weights (..., assets) that sum to one and keep the limits. `weights` already sum to one.

    Under a cap, the projection shifts every weight by one amount and clips it. Where the short budget binds, longs
    and shorts each have a shift of their own, and the weights between the two go to zero.
    """
    if limits == Limits() or (not _in_graph(weights) and _within(weights.detach(), limits)):
        return weights
    budget = limits.shorts
    cap = limits.cap or 1 + (budget or 0)
    if budget == 0:
        return _fill(weights, 0, cap, 1)[0]
    if budget is None or 1 + 2 * budget >= cap * weights.shape[-1]:
        return _fill(weights, -cap, cap, 1)[0]
    totals = torch.stack([torch.full_like(weights[..., :1], total) for total in (1 + budget, budget)])
    (longs, shorts), shifts = _fill(torch.stack([weights, -weights]), 0, cap, totals)
    # Spending the whole budget is right where it takes a push towards zero, and not where it takes one away from it.
    binds = shifts.sum(dim=0) >= 0
    if not _in_graph(weights) and binds.all():
        return longs - shorts
    return torch.where(binds, longs - shorts, _fill(weights, -cap, cap, 1)[0] if limits.cap else weights)


def _fill(weights: Tensor, low: float, high: float, total: float | Tensor) -> tuple[Tensor, Tensor]:
    """Weights shifted and clipped so that they sum to `total`, and the shift.

    The result is differentiable: clipped weights stay put, and the others move with `weights`, less their mean move.
    """
    fixed = weights.detach()
    shift = _shift(fixed, low, high, total)
    clipped = (fixed - shift).clamp(low, high)
    if not weights.requires_grad:
        return clipped, shift
    free = ((low < clipped) & (clipped < high)).to(weights.dtype)
    move = (weights - fixed) * free
    return clipped + move - free * (move.sum(dim=-1, keepdim=True) / free.sum(dim=-1, keepdim=True).clamp(min=1)), shift


def _shift(weights: Tensor, low: float, high: float, total: float | Tensor) -> Tensor:
    """Newton's method on the clipped sum, which is piecewise linear, with bisection where a step leaves the bracket."""
    in_graph = _in_graph(weights)
    below, above = weights.amin(dim=-1, keepdim=True) - high, weights.amax(dim=-1, keepdim=True) - low
    shift = torch.zeros_like(below).clamp(below, above)
    tolerance = 8 * torch.finfo(weights.dtype).eps * (weights.abs().sum(dim=-1, keepdim=True) + total)
    for _ in range(GRAPH_ITERATIONS if in_graph else MAX_ITERATIONS):
        shifted = weights - shift
        clipped = shifted.clamp(low, high)
        excess = clipped.sum(dim=-1, keepdim=True) - total
        unsolved = excess.abs() > tolerance
        if not in_graph and not unsolved.any():
            break
        below, above = torch.where(excess > 0, shift, below), torch.where(excess < 0, shift, above)
        newton = shift + excess / (shifted == clipped).sum(dim=-1, keepdim=True)
        step = torch.where((below < newton) & (newton < above), newton, (below + above) / 2)
        shift = torch.where(unsolved, step, shift)
    return shift


def _in_graph(weights: Tensor) -> bool:
    return weights.is_cuda and torch.cuda.is_current_stream_capturing()
