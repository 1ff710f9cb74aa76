"""How much of each part to serve, judged by how it did on months that came after all that it had seen."""

from itertools import product

import numpy as np
import torch
from scipy.special import softmax

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Tick
from crosscut_engine.premia.pooled.network import KINDS
from crosscut_engine.premia.pooled.pool import TRIALS, YEAR, Pool, effective_months
from crosscut_engine.premia.pooled.slopes import Slopes

PARTS = ("slopes", "history", "terms", *KINDS)
HALF_LIFE = 60  # months
# Of assets times inputs, in one month. A larger month is thinned.
MOST_VALUES = 250_000
# The prior on a part's weight: as likely as not it is useless, and otherwise it is somewhat too large.
WEIGHTS = np.array([0, 0.2, 0.4, 0.6, 0.8, 1, 1.3])
CHANCES = np.array([0.5, 0.09, 0.1, 0.1, 0.09, 0.08, 0.04])
# Beyond that, the chance that a market has nothing at all to find.
NOTHING_TO_FIND = 0.5
# A short run of luck looks just like a signal, so a window of this many months serves half of what it finds.
DOUBTED_MONTHS = 12


def calibrate(pool: Pool, slopes: Slopes, terms: Stack, networks: Stack, tick: Tick) -> Floats:
    """The weight of each of `PARTS`."""
    first, count = int(pool.learnt[0]), len(pool.months)
    # Slopes cost little, so their trials are refitted every year, as what is served is.
    run = min(int(pool.learnt[1]) - first, YEAR)
    moments, grams = [], []
    for start in range(first, count, run):
        earlier = slopes.from_first(start)
        for at in range(start, min(start + run, count)):
            moment, gram = _tested(pool, at, earlier, terms, networks)
            moments.append(moment)
            grams.append(gram)
        tick()
    weights = pool.month_weights(HALF_LIFE)[first:]
    trust = count / (count + DOUBTED_MONTHS)
    return trust * posterior_weights(np.array(moments), np.array(grams), weights / weights.sum())


def posterior_weights(moments: Floats, grams: Floats, month_weights: Floats) -> Floats:
    """The parts' mean weights, from each month's mean products of forecasts with returns, and with each other.

    Parts that say the same thing share the weight, as far as the months cannot tell them apart.
    """
    parts, months = moments.shape[1], effective_months(month_weights)
    gram, mean = np.tensordot(month_weights, grams, 1), month_weights @ moments
    sizes = np.sqrt(np.diag(gram)).clip(1e-12)
    # What each month says beyond its share of the best fit is noise.
    best = np.linalg.lstsq(gram / np.outer(sizes, sizes), mean / sizes, rcond=1e-6)[0] / sizes
    scatter = (moments - grams @ best) * month_weights[:, None] / sizes
    noise = scatter.T @ scatter * months / (months - 1)
    # Few months cannot measure its covariances, and a perfect fit would leave none to invert.
    doubt = parts / (parts + months)
    noise = (1 - doubt) * noise + np.diag(doubt * np.diag(noise) + 1e-6 * np.square(sizes).max() + 1e-30)

    places = np.array(list(product(range(len(WEIGHTS)), repeat=parts)))
    gaps = (WEIGHTS[places] @ gram - mean) / sizes
    distances = (gaps * np.linalg.solve(noise, gaps.T).T).sum(axis=1)
    # Student's t, since the noise is itself measured on these months.
    likelihoods = -(months + parts) / 2 * np.log1p(distances / months)
    priors = (1 - NOTHING_TO_FIND) * CHANCES[places].prod(axis=1) + NOTHING_TO_FIND * ~places.any(axis=1)
    return softmax(likelihoods + np.log(priors)) @ WEIGHTS[places]


def _tested(pool: Pool, at: int, slopes: Floats, terms: Stack, networks: Stack) -> tuple[Floats, Floats]:
    """One month's moments and Gram matrix, from the last trial that had not seen it."""
    rows = slice(None, None, max(pool.assets[at] * pool.inputs // MOST_VALUES, 1))
    x, trial = torch.from_numpy(pool.x(at, rows)).float(), int(pool.learnt.searchsorted(at, side="right")) - 1
    contributions = x.numpy() * slopes.astype(np.float32)
    linear = [part.sum(axis=1) for part in np.hsplit(contributions, [pool.characteristics])]
    by_terms = terms.forward(x).output.numpy()
    by_kind = networks.forward(x).output.numpy().reshape(len(KINDS), -1, len(x))
    unseen = np.array([*linear, by_terms[trial], *by_kind[:, trial]], dtype=np.float64)
    served = np.array([*linear, by_terms[-1], *by_kind[:, TRIALS:].mean(axis=1)], dtype=np.float64)
    unseen, served = (parts - parts.mean(axis=1, keepdims=True) for parts in (unseen, served))
    # What is served is another size than a trial: it has learnt from more months, and is a mean of several members.
    gram = (unseen @ unseen.T + served @ served.T) / 2
    return unseen @ pool.months[at].y[rows] / len(x), gram / len(x)
