"""How much of each part to serve, judged on months that the part never saw."""

from collections.abc import Iterator

import numpy as np
import torch

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Tick
from crosscut_engine.premia.pooled.pool import YEAR, Pool, effective_months, variance_of_mean
from crosscut_engine.premia.pooled.slopes import Slopes

PARTS = ("slopes", "history", "terms", "network")
MOST_MONTHS, HALF_LIFE = 180, 60
# Of assets times inputs, in one month. A larger month is thinned.
MOST_VALUES = 250_000
# The prior on a part's weight: most likely it is useless, and otherwise somewhat too large.
WEIGHTS = np.linspace(0, 2, 41)
USELESS, LIKELY_WEIGHT, WEIGHT_DEVIATION = 0.6, 0.7, 0.4
ROUNDS = 8
# Real signals fade, so even a weight that was right on held-out months is too large for the year ahead.
FADING = 0.95
# A short run of luck looks just like a signal, so a window of this many months serves half of what it finds.
DOUBTED_MONTHS = 6


def calibrate(pool: Pool, slopes: Slopes, terms: Stack, networks: Stack, tick: Tick) -> Floats:
    """The weight of each of `PARTS`: its posterior mean, given what the others explain."""
    places, moments, grams = [], [], []
    for at, earlier_slopes in _slopes_known_before(pool, slopes):
        moment, gram = _held_out(pool, at, earlier_slopes, terms, networks)
        places.append(at)
        moments.append(moment)
        grams.append(gram)
        tick()
    weights = pool.month_weights(HALF_LIFE)[places]
    trust = FADING * len(pool.months) / (len(pool.months) + DOUBTED_MONTHS)
    return trust * posterior_weights(np.array(moments), np.array(grams), weights / weights.sum())


def posterior_weights(moments: Floats, grams: Floats, month_weights: Floats) -> Floats:
    """From each month's mean products of forecasts with returns (months, parts), and with each other."""
    prior = np.exp(-np.square((WEIGHTS - LIKELY_WEIGHT) / WEIGHT_DEVIATION) / 2)
    prior *= (1 - USELESS) / prior.sum()
    prior[0] += USELESS
    months, found = effective_months(month_weights), np.zeros(moments.shape[1])
    for _ in range(ROUNDS):
        for part in range(len(found)):
            found[part] = 0
            unexplained, squares = moments[:, part] - grams[:, part] @ found, grams[:, part, part]
            if not (size := month_weights @ squares):
                continue
            slope = month_weights @ unexplained / size
            variance = variance_of_mean(unexplained - slope * squares, month_weights) / size**2 + 1e-6
            # Student's t, since that variance is itself measured on these months.
            likelihood = -(months + 1) / 2 * np.log1p(np.square(WEIGHTS - slope) / variance / months)
            posterior = prior * np.exp(likelihood - likelihood.max())
            found[part] = WEIGHTS @ posterior / posterior.sum()
    return found


def _slopes_known_before(pool: Pool, slopes: Slopes) -> Iterator[tuple[int, Floats]]:
    """The later months, each with the slopes that the months before its year gave. Slopes drift, so order matters."""
    count = len(pool.months)
    run = int(np.clip(count // 4, 1, YEAR))
    for start in range(count - run, max(count - MOST_MONTHS, run) - 1, -run):
        earlier = slopes.from_first(start)
        yield from ((at, earlier) for at in range(start, start + run))


def _held_out(pool: Pool, at: int, slopes: Floats, terms: Stack, networks: Stack) -> tuple[Floats, Floats]:
    """One month's moments and Gram matrix."""
    rows = slice(None, None, max(pool.assets[at] * pool.inputs // MOST_VALUES, 1))
    x, fold, scores = torch.from_numpy(pool.x(at, rows)).float(), pool.folds[at], pool.characteristics
    contributions = x.numpy() * slopes.astype(np.float32)
    linear = [contributions[:, :scores].sum(axis=1), contributions[:, scores:].sum(axis=1)]
    by_terms, by_network = terms.forward(x).output.numpy(), networks.forward(x).output.numpy()
    unseen = np.array([*linear, by_terms[fold], by_network[fold]], dtype=np.float64)
    served = np.array([*linear, by_terms[-1], by_network.mean(axis=0)], dtype=np.float64)
    unseen, served = (parts - parts.mean(axis=1, keepdims=True) for parts in (unseen, served))
    # What is served is less noisy than one member, but part of that gain is on months that it has seen.
    gram = (unseen @ unseen.T + served @ served.T) / 2
    return unseen @ pool.months[at].y[rows] / len(x), gram / len(x)
