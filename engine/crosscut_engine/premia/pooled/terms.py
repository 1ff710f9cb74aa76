"""The sparse part: the few bends and products that stand out from the months' noise.

Among many noisy inputs, gradient descent overfits before it finds one shape. Here every term is tested on its own,
and those that pass are fitted together by an adaptive lasso (Zou, 2006). The result is a network of one layer.
"""

from dataclasses import dataclass

import numpy as np
import torch

from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.passes import LEAK
from crosscut_engine.networks.stack import Stack
from crosscut_engine.premia.linear import elastic_net
from crosscut_engine.premia.pooled.pool import TRIALS, Pool, effective_months
from crosscut_engine.premia.pooled.shapes import BENDS, KNOTS, term_values
from crosscut_engine.screen import largest_by_chance

HALF_LIFE = 240  # months
# A term's hurdle, as a share of the largest t statistic that its family gives by chance.
HURDLE_SHARE = 0.8
MOST_TERMS = 60
# How many months' worth of trust a term's scatter gives to that of the others in its family.
PRIOR_MONTHS = 12
SAMPLE_ROWS = 20_000
RIDGE = 1e-2


@dataclass(frozen=True)
class Terms:
    network: Stack  # a member for each trial, and last one from all the months
    rows: Integers  # with `columns`, where the last member's terms are in the table of `shapes`
    columns: Integers


def fit_terms(pool: Pool, random: np.random.Generator) -> Terms:
    noise = np.array([month.evidence_noise for month in pool.months])
    weights = 0.5 ** (pool.ages / HALF_LIFE) / np.maximum(noise, max(np.median(noise) / 2, 1e-30))
    weights /= weights.sum()
    means, errors = _mean_evidence(pool, weights)
    hurdles = _hurdles(pool)
    clearance = np.abs(means) / errors / hurdles

    best = clearance.max(axis=0)
    clearest = np.argsort(-best, axis=None, kind="stable")[:MOST_TERMS]
    rows, columns = np.unravel_index(clearest[best.ravel()[clearest] > 1], best.shape)
    if not len(rows):
        return Terms(Stack.linear(np.zeros((TRIALS + 1, pool.inputs)), torch.zeros(0)), rows, columns)

    gram, projections = _geometry(pool, weights, rows, columns, random)
    sizes = np.sqrt(np.diag(gram)) + 1e-9
    # This takes a term to zero at its hurdle, and takes less off it the further it is past that.
    l1 = (errors * hurdles)[:, rows, columns] / clearance[:, rows, columns].clip(1e-6) / sizes
    moments = means[:, rows, columns] / sizes
    tolerance = 1e-5 * np.abs(moments).max()
    coefficients = elastic_net(gram / np.outer(sizes, sizes), moments, l1, np.full_like(l1, RIDGE), tolerance) / sizes
    network = _network(pool, rows, columns, coefficients, -coefficients @ projections.T)
    kept = coefficients[-1] != 0
    return Terms(network, rows[kept], columns[kept])


def _mean_evidence(pool: Pool, weights: Floats) -> tuple[Floats, Floats]:
    """Each member's table of mean evidence, and its standard errors."""
    shape = len(BENDS) + pool.characteristics, pool.characteristics
    mean, first_moment, second_moment = np.zeros((3, *shape))
    totals = []
    for count, (month, places, weight) in enumerate(zip(pool.months, pool.places, weights, strict=True), start=1):
        table = np.zeros(shape)
        own = places[places < pool.characteristics]
        cells = slice(None) if len(own) == shape[1] else np.ix_(np.r_[: len(BENDS), len(BENDS) + own], own)
        table[cells] = weight * month.evidence
        mean += table
        first_moment += weight * table
        second_moment += np.square(table)
        if count in pool.learnt:
            totals.append(mean.copy())

    months = effective_months(weights)
    scatter = (second_moment - 2 * mean * first_moment + np.square(mean) / months).clip(0)
    variance = scatter * months / max(months - 1, 1)
    for family in (*range(len(BENDS)), slice(len(BENDS), None)):
        typical = np.median(variance[family])
        variance[family] = (months * variance[family] + PRIOR_MONTHS * typical) / (months + PRIOR_MONTHS)

    # The share of all the weight that each member sees.
    shares = weights.cumsum()[pool.learnt - 1, None, None]
    return np.array(totals) / shares, np.sqrt(variance.clip(1e-30) / shares)


def _hurdles(pool: Pool) -> Floats:
    """The table of t statistics that terms must pass. A multiplier above 1 raises it, and a repeated pair has none."""
    count = pool.characteristics
    damping = np.sqrt(pool.multipliers[:count].clip(1))
    # Bends at neighbouring knots are much alike, so a characteristic's six count as three tests.
    bends = largest_by_chance(3 * count) * np.tile(damping, (len(BENDS), 1))
    products = largest_by_chance(max(count * (count + 1) // 2, 3)) * np.maximum.outer(damping, damping)
    products[np.tril_indices(count, -1)] = np.inf
    return HURDLE_SHARE * np.vstack([bends, products])


def _geometry(
    pool: Pool, weights: Floats, rows: Integers, columns: Integers, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """The Gram matrix of the terms less their linear parts, and those parts (characteristics, terms), on a sample."""
    drawn = pool.draw(SAMPLE_ROWS, weights, random)
    scores = np.vstack([pool.x(at, some)[:, : pool.characteristics] for at, some in enumerate(drawn)], dtype=np.float32)
    precisions = np.concatenate([month.precisions[some] for month, some in zip(pool.months, drawn, strict=True)])
    shares = precisions / precisions.sum()
    values = term_values(scores, rows, columns)
    scores, values = scores - shares @ scores, values - shares @ values
    weighted = scores * shares[:, None]
    projections = np.linalg.solve(weighted.T @ scores + 1e-3 * np.eye(scores.shape[1]), weighted.T @ values)
    values -= scores @ projections.astype(np.float32)
    return ((values * shares[:, None]).T @ values).astype(np.float64), projections


def _network(pool: Pool, rows: Integers, columns: Integers, coefficients: Floats, slopes: Floats) -> Stack:
    """A hidden unit for each knot of each bent characteristic, with the products in the skip connection."""
    is_bend = rows < len(BENDS)
    hinges = np.zeros((len(coefficients), pool.characteristics, len(KNOTS)))
    for term in np.flatnonzero(is_bend):
        hinges[:, columns[term]] += np.outer(coefficients[:, term], BENDS[rows[term]])
    bent, knots = np.nonzero(hinges.any(axis=0))
    # A leaky unit is a hinge plus a small slope, which the skip connection takes back.
    readout = hinges / (1 - LEAK)
    skip = np.zeros((len(coefficients), pool.inputs))
    skip[:, : pool.characteristics] = slopes - LEAK * readout.sum(axis=2)
    linear = np.hstack([skip, coefficients[:, ~is_bend]])
    pairs = np.column_stack([rows[~is_bend] - len(BENDS), columns[~is_bend]])
    if not len(bent):
        return Stack.linear(linear, torch.zeros(0), pairs)

    wiring = Wiring(bent[:, None] == np.arange(pool.inputs), pairs)
    network = Stack.start([Member((len(bent),), 0, 0)] * len(linear), wiring, linear, torch.zeros(0))
    layers = network.layers()
    layers.weights[0].copy_(network.mask)
    layers.biases[0].copy_(torch.tensor(-KNOTS[knots, None]))
    layers.readout.copy_(torch.tensor(readout[:, None, bent, knots]))
    return network
