"""Policies that are linear in their terms (Simon, Weibels and Zimmermann, eq. 4), solved directly."""

import numpy as np
import torch

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.stack import products_of
from crosscut_engine.policy.portfolio import Portfolio

# Keeps the problem bounded when characteristics repeat each other, or outnumber the months.
RIDGE = 1e-10


def mean_variance(managed: Floats, benchmark: Floats, gamma: float) -> tuple[Floats, Floats]:
    """The `gains` (terms,) and `risks` (terms, terms) for which a tilt adds `gains @ b - b @ risks @ b / 2` to utility.

    With no limits and slopes `b`, the portfolio returns `benchmark + managed @ b`, where `managed` (months, terms)
    holds the returns of the portfolios x / N.
    """
    centred = managed - managed.mean(axis=0)
    return managed.mean(axis=0) - gamma * benchmark @ centred / len(managed), gamma * centred.T @ centred / len(managed)


def lasso_path(gains: Floats, risks: Floats, penalties: Floats) -> Floats:
    """The slopes (penalties, terms) that maximise that quadratic under each L1 penalty."""
    # It takes as long to load as PyTorch, and neither premia nor scoring need it.
    from sklearn.linear_model import lars_path_gram

    strongest, curvature = np.abs(gains).max(), np.diag(risks).max()
    if strongest <= penalties.min() or not curvature:
        return np.zeros((len(penalties), len(gains)))
    # The solver's tolerances are absolute, so it gets a problem on a unit scale.
    shares, gram = penalties / strongest, risks / curvature + RIDGE * np.eye(len(gains))
    knots, _, path = lars_path_gram(
        gains / strongest, gram, n_samples=1, method="lasso", max_iter=20 * len(gains), alpha_min=shares.min()
    )
    return np.column_stack([np.interp(-shares, -knots, column) for column in path]) * strongest / curvature


def managed_returns(portfolio: Portfolio) -> tuple[Floats, Floats]:
    """The training months' returns on each term's portfolio (months, terms), and on the benchmark (months,)."""
    pairs = torch.tensor(portfolio.wiring.pairs.T.copy(), device=portfolio.device)
    rows = []
    for x, benchmark, returns, *_ in portfolio.train:
        # Measuring from one of them makes equal returns exactly zero, whatever the rounding of their mean.
        shifted = returns - returns[0]
        centred = (shifted - shifted.mean()) / len(x)
        rows.append(torch.cat([centred @ x, centred @ products_of(x, pairs), (returns @ benchmark).unsqueeze(0)]))
    table = torch.stack(rows).double().cpu().numpy()
    return table[:, :-1], table[:, -1]
