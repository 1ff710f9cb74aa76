"""Policies that are linear in their terms (Simon, Weibels and Zimmermann, eq. 4), solved directly."""

import numpy as np

from crosscut_engine.arrays import Floats

PENALTIES = 20
WEAKEST_PENALTY = 3e-3  # as a share of the one that keeps the benchmark
# Keeps the problem bounded when characteristics repeat each other, or outnumber the months.
RIDGE = 1e-10
CLEARLY_AHEAD, CLOSE = 1.0, 0.5  # in standard errors of the difference in utility


def lasso_path(managed: Floats, benchmark: Floats, gamma: float, penalty: float | None = None) -> tuple[Floats, Floats]:
    """L1 penalties, strongest first, and the slopes (penalties, terms) that are best under each. Or just `penalty`'s.

    With no limits, the portfolio returns `benchmark + managed @ slopes`, where `managed` (months, terms) holds the
    returns of the portfolios x / N. Mean-variance utility is then a quadratic in the slopes.
    """
    # It takes as long to load as PyTorch, and neither premia nor scoring need it.
    from sklearn.linear_model import lars_path_gram

    months, terms = managed.shape
    centred = managed - managed.mean(axis=0)
    quadratic = gamma * centred.T @ centred / months
    linear = managed.mean(axis=0) - gamma * benchmark @ centred / months
    strongest, curvature = np.abs(linear).max(initial=0), np.diag(quadratic).max(initial=0)
    if not strongest or not curvature:
        return np.array([penalty or 0.0]), np.zeros((1, terms))
    shares = np.geomspace(1, WEAKEST_PENALTY, PENALTIES) if penalty is None else np.array([penalty / strongest])
    # The solver's tolerances are absolute, so it gets a problem on a unit scale.
    gram = quadratic / curvature + RIDGE * np.eye(terms)
    knots, _, path = lars_path_gram(
        linear / strongest, gram, n_samples=1, method="lasso", max_iter=20 * terms, alpha_min=shares[-1]
    )
    slopes = np.column_stack([np.interp(-shares, -knots, column) for column in path])
    return shares * strongest, slopes * strongest / curvature


def most_cautious(utilities: Floats) -> int:
    """A row of `utilities` (candidates, months), which run from the benchmark to the most flexible policy.

    A few years of validation returns are noisy. The benchmark stays unless the best candidate is clearly ahead of it,
    and otherwise the first candidate that is close to the best wins.
    """
    shortfall = utilities[np.nanargmax(utilities.mean(axis=1))] - utilities
    behind, error = shortfall.mean(axis=1), shortfall.std(axis=1) / np.sqrt(max(utilities.shape[1] - 1, 1))
    return 0 if behind[0] <= CLEARLY_AHEAD * error[0] else int(np.argmax(behind <= CLOSE * error))
