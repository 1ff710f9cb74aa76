"""Regressions of served tilts on characteristics: Simon, Weibels and Zimmermann, section 2.5."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import Floats, Integers, demean, ratio
from crosscut_engine.premia.linear import least_squares

INTERACTIONS = 500  # their footnote 12


@dataclass(frozen=True)
class Surrogates:
    """R² is adjusted, and coefficients are per standard deviation of their term."""

    linear_r2: float
    two_way_r2: float
    slopes: Floats  # (characteristics,), of the linear surrogate
    pairs: Integers  # (pairs, 2)
    interactions: Floats  # (pairs,), of the two-way surrogate


def surrogates(scores: Sequence[Floats], tilts: Sequence[Floats]) -> Surrogates:
    """For some months' scores (assets, characteristics) and tilts (assets,).

    The two-way surrogate adds the products, squares among them, that best match what the linear one leaves over.
    """
    centred, y = [demean(month) for month in scores], np.concatenate(tilts)
    x = np.concatenate(centred)
    slopes, residuals, linear_r2 = _regress(x, y)
    pairs = np.column_stack(np.triu_indices(x.shape[1]))
    sizes = np.sqrt(np.square(x).T @ np.square(x))
    match = np.abs(ratio((x * residuals[:, None]).T @ x, sizes, fill=0))[*pairs.T]
    pairs = pairs[np.argsort(-match, kind="stable")[: min(INTERACTIONS, len(y) // 10)]]
    products = np.concatenate([demean(month[:, pairs[:, 0]] * month[:, pairs[:, 1]]) for month in centred])
    coefficients, _, two_way_r2 = _regress(np.hstack([x, products]), y)
    return Surrogates(linear_r2, two_way_r2, slopes, pairs, coefficients[x.shape[1] :])


def _regress(x: Floats, y: Floats) -> tuple[Floats, Floats, float]:
    gram = x.T @ x / len(x)
    scale = ratio(np.ones(1), np.sqrt(np.diag(gram)), fill=0)
    coefficients, _ = least_squares(gram * np.outer(scale, scale), y @ x / len(x) * scale)
    residuals = y - x @ (coefficients * scale)
    degrees = len(y) - np.count_nonzero(scale) - 1
    # A policy that holds its benchmark has no tilt to explain.
    explicable = degrees > 0 and y.std() > 1e-9
    return coefficients, residuals, 1 - residuals.var() / y.var() * (len(y) - 1) / degrees if explicable else np.nan
