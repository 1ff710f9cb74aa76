"""The mapping from a network's output to weights that keep their limits exactly."""

import torch
from torch import Tensor

MAX_ITERATIONS = 200
# A CUDA graph cannot stop early. Training steps get a few iterations; served weights never come from a graph.
GRAPH_ITERATIONS = 4


def tilted(benchmark: Tensor, output: Tensor) -> Tensor:
    """Benchmark plus tilt / N, with tilts that sum to zero: Simon, Weibels and Zimmermann, eq. 3."""
    return benchmark + (output - output.mean(dim=-1, keepdim=True)) / output.shape[-1]


def project(weights: Tensor, cap: float | None) -> Tensor:
    """The nearest weights (members, assets) that sum to one and keep eq. 7. `weights` already sum to one.

    The projection shifts every weight by one amount and clips it. It is differentiable: capped weights stay put, and
    the others move with `weights`, less their mean move.
    """
    if cap is None:
        return weights
    in_graph = weights.is_cuda and torch.cuda.is_current_stream_capturing()
    fixed = weights.detach()
    if not in_graph and fixed.abs().max() <= cap:
        return weights
    shifted = fixed - _shift(fixed, cap, in_graph)
    free = (shifted.abs() < cap).to(weights.dtype)
    move = (weights - fixed) * free
    mean_move = move.sum(dim=-1, keepdim=True) / free.sum(dim=-1, keepdim=True).clamp(min=1)
    return shifted.clamp(-cap, cap) + move - mean_move * free


def _shift(weights: Tensor, cap: float, in_graph: bool) -> Tensor:
    """Newton's method on the clipped sum, which is piecewise linear, with bisection where a step leaves the bracket."""
    low, high = weights.amin(dim=-1, keepdim=True) - cap, weights.amax(dim=-1, keepdim=True) + cap
    shift = torch.zeros_like(low)
    for _ in range(GRAPH_ITERATIONS if in_graph else MAX_ITERATIONS):
        shifted = weights - shift
        clipped = shifted.clamp(-cap, cap)
        excess = clipped.sum(dim=-1, keepdim=True) - 1
        unsolved = excess.abs() > 8 * torch.finfo(weights.dtype).eps * clipped.abs().sum(dim=-1, keepdim=True)
        if not in_graph and not unsolved.any():
            break
        low, high = torch.where(excess > 0, shift, low), torch.where(excess < 0, shift, high)
        newton = shift + excess / (shifted == clipped).sum(dim=-1, keepdim=True)
        step = torch.where((low < newton) & (newton < high), newton, (low + high) / 2)
        shift = torch.where(unsolved, step, shift)
    return shift
