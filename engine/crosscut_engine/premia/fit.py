"""Fit one window by the paper's protocol."""

from collections.abc import Sequence
from typing import Any

import torch

from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.fitted import EXACT, Fitted, describe_screen
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.search import Budget, refit, search
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.premia.draws import draw_member
from crosscut_engine.premia.folds import MEMBERS, Folds
from crosscut_engine.premia.linear import least_squares
from crosscut_engine.premia.sample import build_sample
from crosscut_engine.specs import PremiaSpec

# How many of the best draws are refitted and averaged. Exhaustive search takes one, as the paper did.
ENSEMBLE = 5
BUDGETS = {
    "halving": Budget(epochs=7, patience=7, cuts=(1, 3), floor=ENSEMBLE),
    "exhaustive": Budget(epochs=100, patience=5),
}
# A linear member starts at its exact solution.
SOLVED = Budget(epochs=0, patience=1, from_start=True)


def fit_premia(
    sections: Sequence[CrossSection],
    spec: PremiaSpec,
    device: torch.device = CPU,
    tick: Tick = no_tick,
    multipliers: Floats | None = None,
) -> Fitted:
    """Fit a window's closed months, given oldest first. `multipliers` scale each characteristic's penalties."""
    sample = build_sample(sections, spec)
    identified = sample.identified.copy()
    details: dict[str, Any] = {"rows": len(sample.y), "target_scale": sample.scale}
    if spec.method.searched and sample.inputs.used.any():
        networks = _search(Folds(sample, spec, multipliers, sections[-1].month, device, tick), details)
    else:
        slopes, determined = least_squares(sample.gram, sample.y @ sample.x / len(sample.y))
        identified[sample.inputs.used] &= determined
        networks = [Stack.linear(slopes[None], EXACT)]
    return Fitted(sample.inputs, networks, identified, details, sample.scale, sample.offset)


def _search(folds: Folds, details: dict[str, Any]) -> list[Stack]:
    """The best draws, each refitted on the whole window. What was chosen goes into `details`."""
    spec, whole = folds.spec, folds.whole()
    seen = int(whole.objective.wiring.masks.sum())
    members = [draw_member(folds.seed(MEMBERS, number), seen, spec) for number in range(spec.search.draws)]
    objectives = [fold.objective for fold in folds.validated()]
    for objective in (*objectives, whole.objective):
        objective.widest = max(max(member.widths, default=0) for member in members)
    trials = search(objectives, members, BUDGETS[spec.search.method] if spec.method.neural else SOLVED, folds.tick)
    trials = trials[: ENSEMBLE if spec.method.neural and spec.search.method == "halving" else 1]
    details["members"] = [trial.describe() for trial in trials]
    if whole.screened:
        details["screen"] = describe_screen(whole.screened, folds.sample.inputs)
    return [network.to(CPU) for network in refit(whole.objective, trials, folds.tick)]
