"""The default recipe: a cross-fitted ensemble, whose tilt is as large as its held-out months support."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from crosscut_engine.arrays import Floats
from crosscut_engine.fitted import EXACT
from crosscut_engine.networks.members import Member
from crosscut_engine.networks.stack import Stack
from crosscut_engine.networks.training import Cohort
from crosscut_engine.policy import evidence
from crosscut_engine.policy.folds import CrossFitted
from crosscut_engine.policy.recipes import Policy, hidden_widths
from crosscut_engine.policy.shrinkage import fold_slopes

LEARNING_RATE = 2e-2
# The most steps that the hidden layers are trained for.
STEPS = 96
# Training stops once the last two epochs are the best in under this share of resamples.
SPENT = 0.05


def cross_fitted(portfolio: CrossFitted, seeds: Sequence[int]) -> Policy:
    """Solve for the linear terms, train hidden layers on top of them, and size the tilt."""
    spec, like, pairs = portfolio.spec, portfolio.train[0].x, portfolio.wiring.pairs
    slopes, penalty = fold_slopes(portfolio)
    networks = [Stack.linear(row[None], like, pairs) for row in slopes]
    form = "pairs" if slopes[:, like.shape[1] :].any() else "linear"
    utilities = {form: portfolio.held_out_utilities(networks)}

    epochs = 0.0
    if portfolio.wiring.masks.any():
        members = [Member(hidden_widths(spec), seeds[fold], LEARNING_RATE, number=fold) for fold in range(len(slopes))]
        deep, epochs = _train(replace(portfolio, linear=slopes), members)
        utilities["network"] = portfolio.held_out_utilities(deep)
        if epochs:
            networks, form = deep, "network"

    by_scale = portfolio.held_out_utilities(networks, evidence.SCALES)
    utilities = {"benchmark": by_scale[0]} | utilities
    # A spec that names its penalty asks for that policy, whatever the evidence.
    scale = evidence.cautious_scale(by_scale) if spec.penalty is None else 1.0
    if not scale or not (epochs or slopes.any()):
        form, scale = "benchmark", 0.0
    if form == "network":
        served = [network.to(EXACT.device).scaled(0, scale) for network in networks]
    else:
        served = [Stack.linear(scale * slopes.mean(axis=0)[None], EXACT, pairs)]
    details = {"scale": scale, "evidence": evidence.t_statistic(by_scale), "epochs": epochs}
    return Policy(form, served, penalty, {name: float(row.mean()) for name, row in utilities.items()}, details)


def _train(portfolio: CrossFitted, members: list[Member]) -> tuple[list[Stack], float]:
    """Each member averaged over its epochs, by how well each epoch did on held-out months, and the mean epoch.

    That is early stopping without a jump. Epoch 0 is the starting point.
    """
    cohort = Cohort(portfolio, members, portfolio.tick)
    history, utilities = [], []
    for epoch in range(1 + math.ceil(STEPS / len(portfolio.steps(0)))):
        if epoch:
            cohort.train_epoch()
        history.append([cohort.network(member) for member in members])
        utilities.append(portfolio.held_out_utilities(history[-1])[0])
        shares = evidence.win_shares(np.stack(utilities))
        if shares[-2:].sum() < SPENT:
            break
    networks = [_mean(by_epoch, shares) for by_epoch in zip(*history, strict=True)]
    return networks, round(float(shares @ np.arange(len(shares))), 2)


def _mean(networks: Sequence[Stack], shares: Floats) -> Stack:
    # An epoch that diverged has no share, and is left out because zero times NaN is NaN.
    parts = [float(share) * network.parameters for share, network in zip(shares, networks, strict=True) if share]
    return replace(networks[0], parameters=torch.stack(parts).sum(dim=0))
