"""What must hold of any month's served weights. It needs no PyTorch, and shares no code with the projection."""

import numpy as np

from crosscut_engine.arrays import Floats
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.specs import PolicySpec

# This is far above the rounding of float64 weights, and far below anything that could be traded.
TOLERANCE = 1e-7


def broken_invariant(weights: Floats, market_cap: Floats | None, spec: PolicySpec) -> str | None:
    """Say what is wrong with one month's weights (assets,), as a clause, or return None if they keep the spec."""
    if not np.isfinite(weights).all():
        return "some weights are not finite"
    if abs(weights.sum() - 1) > TOLERANCE:
        return f"the weights sum to {weights.sum():.9g}, not to one"
    shorts = -weights.clip(max=0).sum()
    if spec.short_budget is not None and shorts > spec.short_budget + TOLERANCE:
        return f"short positions add up to {shorts:.9g}, over the budget of {spec.short_budget:g}"
    if spec.max_weight is None:
        return None
    over = np.abs(weights) > spec.max_weight + TOLERANCE
    if not spec.hard_cap:
        benchmark = benchmark_weights(spec.benchmark, len(weights), market_cap)
        over &= (weights < 0) | (weights > benchmark + TOLERANCE)
    return f"a weight of {weights[over][0]:.9g} is beyond the cap of {spec.max_weight:g}" if over.any() else None
