"""The linear terms of a cross-fitted policy: a grid of penalised solutions, averaged by how each did when held out."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch.nn import functional

from crosscut_engine.arrays import Floats
from crosscut_engine.networks.stack import Stack, products_of
from crosscut_engine.policy.evidence import win_shares
from crosscut_engine.policy.folds import CrossFitted
from crosscut_engine.policy.linear import lasso_path, managed_returns, mean_variance
from crosscut_engine.policy.portfolio import Month
from crosscut_engine.policy.utility import risk_aversion

# L1 penalties, as shares of the one that keeps the benchmark.
LASSOS = np.array([0.6, 0.4, 0.25, 0.15, 0.07, 0.02])
# Ridge penalties, as multiples of a typical term's risk. A limit on positions acts much as they do.
RIDGES = (3, 1, 0.3, 0.1)
# Absolute trades are charged as squared trades times this, which has the same slope at a turnover of about 2.5.
SQUARED_TRADES = 0.25
# The sizes of positions and trades barely depend on returns, so this many recent months measure them well.
RECENT_MONTHS = 24


def fold_slopes(portfolio: CrossFitted) -> tuple[Floats, float]:
    """Each fold's slopes (folds, terms), and the mean L1 penalty behind them.

    The candidates solve a quadratic stand-in for the problem. They are judged on the real one: held-out months,
    through the limits, net of the costs, by the investor's own utility.
    """
    spec, like, pairs = portfolio.spec, portfolio.train[0].x, portfolio.wiring.pairs
    managed, benchmark = managed_returns(portfolio)
    positions, trades = _second_moments(portfolio.train[-RECENT_MONTHS:], torch.tensor(pairs.T, device=like.device))
    # Half of the ridge is on the positions, and half on the slopes, which spreads a tilt over terms that are alike.
    shape = (positions + np.eye(len(positions))) / 2
    grids, penalties = [], []
    for fold, own_pairs in enumerate(portfolio.folds.own_pairs):
        months, terms = portfolio.folds.numbers != fold, np.append(np.ones(like.shape[1], dtype=bool), own_pairs)
        gains, risks = mean_variance(managed[months][:, terms], benchmark[months], risk_aversion(spec.utility))
        lassos = LASSOS * np.abs(gains).max() if spec.penalty is None else np.array([spec.penalty])
        own, typical = np.ix_(terms, terms), np.diag(risks).mean()
        grid = np.zeros((len(RIDGES), len(lassos), len(terms)))
        for row, ridge in zip(grid, RIDGES, strict=True):
            quadratic = risks + ridge * typical * shape[own] + SQUARED_TRADES * trades[own]
            row[:, terms] = lasso_path(gains, quadratic, lassos)
            portfolio.tick()
        grids.append(grid.reshape(-1, len(terms)))
        penalties.append(np.tile(lassos, len(RIDGES)))
    shares = win_shares(portfolio.held_out_utilities([Stack.linear(grid, like, pairs) for grid in grids]))
    penalty = float(np.mean(penalties, axis=0) @ shares) if spec.penalty is None else spec.penalty
    return shares @ np.stack(grids), penalty


def _second_moments(months: Sequence[Month], pairs: torch.Tensor) -> tuple[Floats, Floats]:
    """Two matrices (terms, terms): the mean products of the terms, and of their monthly changes times the cost rate."""
    terms = [torch.cat([month.x, products_of(month.x, pairs)], dim=1) for month in months]
    terms = [values - values.mean(dim=0) for values in terms]
    positions = terms[0].new_zeros(2 * terms[0].shape[1:])
    trades = torch.zeros_like(positions)
    for (before, now), month in zip(pairwise(terms), months[1:], strict=True):
        positions += now.T @ now / len(now)
        if month.trading:
            held_at, _, rates, _ = month.trading
            change = now - functional.pad(before, (0, 0, 0, 1))[held_at]
            trades += (change.T * rates) @ change / len(now)
    return positions.double().cpu().numpy() / (len(months) - 1), trades.double().cpu().numpy() / (len(months) - 1)
