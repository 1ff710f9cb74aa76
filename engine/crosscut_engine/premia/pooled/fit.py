"""Fit one window from its months' digests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from crosscut_engine.arrays import Flags, Floats
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Fitted, Inputs
from crosscut_engine.networks.devices import CPU
from crosscut_engine.networks.search import seed_for
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Tick, no_tick
from crosscut_engine.premia.pooled.calibration import PARTS, calibrate
from crosscut_engine.premia.pooled.digest import Digest
from crosscut_engine.premia.pooled.network import EPOCHS, KINDS, MEMBERS, SERVED, Returns, train_networks
from crosscut_engine.premia.pooled.pool import TRIALS, Pool
from crosscut_engine.premia.pooled.shapes import BENDS
from crosscut_engine.premia.pooled.slopes import Slopes
from crosscut_engine.premia.pooled.terms import Terms, fit_terms
from crosscut_engine.specs import PremiaSpec

# With fewer months, nothing can be told from noise, and every asset gets the same forecast.
FEWEST_MONTHS = 6
# A squared correlation this near 1 is a repeat, to the precision of a digest.
TWINS = 1e-5
# What each of a window's seeds is for.
STARTS, BATCHES, SAMPLE, RESAMPLES = range(4)


def pool_of(digests: Sequence[Digest], spec: PremiaSpec, multipliers: Floats | None) -> Pool | None:
    """The months that say anything about the cross-section, or None if they are too few."""
    informative = [month for month in digests if month.live.any() and month.variance > 0]
    multipliers = np.ones(len(digests[0].live)) if multipliers is None else multipliers
    return Pool(informative, bool(spec.history), multipliers) if len(informative) >= FEWEST_MONTHS else None


def fit_pooled(
    digests: Sequence[Digest],
    spec: PremiaSpec,
    device: torch.device = CPU,
    tick: Tick = no_tick,
    multipliers: Floats | None = None,
) -> Fitted:
    """Fit a window's closed months, given oldest first. `multipliers` scale each characteristic's penalties."""
    mean_returns = [month.mean_return for month in digests if len(month.y)]
    if not mean_returns:
        raise UnfittableError("No asset in its universe has a return.")
    offset, rows = float(np.mean(mean_returns)), sum(len(month.y) for month in digests)
    if not (pool := pool_of(digests, spec, multipliers)):
        used = np.tile(np.logical_or.reduce([month.live for month in digests]), 2 if spec.history else 1)
        details: dict[str, Any] = {"rows": rows, "weights": dict.fromkeys(PARTS, 0.0)}
        return Fitted(
            _inputs(used), [Stack.linear(np.zeros((1, used.sum())), torch.zeros(0))], used, details, 1, offset
        )

    def seed(*path: int) -> int:
        return seed_for(spec.seed, digests[-1].month, *path)

    slopes = Slopes(pool, tick)
    whole = slopes.from_first(len(pool.months))
    terms = fit_terms(pool, np.random.default_rng(seed(SAMPLE)))
    objective = Returns(pool, whole, terms.network, seed(BATCHES), device)
    networks = train_networks(objective, [seed(STARTS, number) for number in range(MEMBERS)], tick)
    weights = dict(zip(PARTS, calibrate(pool, slopes, terms.network, networks, tick).tolist(), strict=True))

    sparse = terms.network.scaled(TRIALS, weights["terms"])
    is_score = np.arange(pool.inputs) < pool.characteristics
    sparse.layers().skip.add_(torch.tensor(whole * np.where(is_score, weights["slopes"], weights["history"])))
    served = [sparse]
    for kind, members in zip(KINDS, np.arange(MEMBERS).reshape(len(KINDS), -1).tolist(), strict=True):
        served += [networks.scaled(member, weights[kind] / SERVED) for member in members[TRIALS:]]
    details = {
        "rows": rows,
        "weights": weights,
        "steps": EPOCHS * objective.epoch_steps,
        "jacobian_l2": objective.penalty,
        "screen": _describe_terms(terms, pool),
    }
    # `Fitted` takes the mean of its networks, and these add up.
    return Fitted(_inputs(pool.used), served, _identified(pool, slopes.gram), details, len(served), offset)


def _inputs(used: Flags) -> Inputs:
    return Inputs(used, np.ones(used.sum()), centred=False)


def _identified(pool: Pool, gram: Floats) -> Flags:
    """The used inputs, less any characteristic that repeats another."""
    scores = gram[: pool.characteristics, : pool.characteristics]
    twins = np.square(scores) >= (1 - TWINS) * np.outer(np.diag(scores), np.diag(scores))
    identified = pool.used.copy()
    identified[np.flatnonzero(pool.live)] = twins.sum(axis=1) == 1
    return identified


def _describe_terms(terms: Terms, pool: Pool) -> dict[str, Any]:
    """The characteristics that are in a term, and the pairs, by position among all the characteristics."""
    positions, is_bend = np.flatnonzero(pool.live), terms.rows < len(BENDS)
    pairs = np.column_stack([terms.rows[~is_bend] - len(BENDS), terms.columns[~is_bend]])
    involved = np.union1d(terms.columns, pairs)
    return {"characteristics": positions[involved].tolist(), "pairs": positions[pairs].tolist()}
