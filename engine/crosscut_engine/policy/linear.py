"""The linear policy (Simon, Weibels and Zimmermann, eq. 4), solved directly."""

import numpy as np
from sklearn.linear_model import lars_path_gram

from crosscut_engine.arrays import Floats

PENALTIES = 24
WEAKEST_PENALTY = 1e-3  # as a share of the one that keeps the benchmark
# Keeps the problem bounded when characteristics repeat each other, or outnumber the months.
RIDGE = 1e-8


def lasso_path(managed: Floats, benchmark: Floats, gamma: float) -> tuple[Floats, Floats]:
    """L1 penalties, strongest first and ending at none, and the slopes (penalties, inputs) that are best under each.

    With no cap, the portfolio returns `benchmark + managed @ slopes`, where `managed` (months, inputs) holds the
    returns of the portfolios x / N. Mean-variance utility is then a quadratic in the slopes.
    """
    months, inputs = managed.shape
    centred = managed - managed.mean(axis=0)
    quadratic = gamma * centred.T @ centred / months
    linear = managed.mean(axis=0) - gamma * benchmark @ centred / months
    strongest, curvature = np.abs(linear).max(initial=0), np.diag(quadratic).max(initial=0)
    if not strongest or not curvature:
        return np.zeros(1), np.zeros((1, inputs))
    # The solver's tolerances are absolute, so it gets a problem on a unit scale.
    knots, _, path = lars_path_gram(
        linear / strongest,
        quadratic / curvature + RIDGE * np.eye(inputs),
        n_samples=1,
        method="lasso",
        max_iter=20 * inputs,
    )
    shares = np.append(np.geomspace(1, WEAKEST_PENALTY, PENALTIES - 1), 0)
    slopes = np.column_stack([np.interp(-shares, -knots, column) for column in path])
    return shares * strongest, slopes * strongest / curvature


def most_cautious(utilities: Floats) -> int:
    """The first row of `utilities` (candidates, months) within one standard error of the best.

    A few years of validation returns are noisy, so the simpler candidate wins unless the evidence is against it.
    """
    shortfall = utilities[utilities.mean(axis=1).argmax()] - utilities
    error = shortfall.std(axis=1, ddof=1) / np.sqrt(utilities.shape[1])
    return int(np.argmax(shortfall.mean(axis=1) <= error))
