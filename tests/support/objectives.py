"""Small objectives in float64, on any device, that between them use every branch of a training step."""

from dataclasses import replace

import numpy as np
import torch

from crosscut_engine.arrays import CrossSection
from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.policy.fit import _prepare
from crosscut_engine.policy.folds import CrossFitted, Folds
from crosscut_engine.policy.portfolio import Month, Portfolio
from crosscut_engine.premia.regression import Regression, Rows
from crosscut_engine.simulation import simulate
from crosscut_engine.specs import PolicySpec, PremiaSpec

MEMBERS = [
    Member(widths, seed, 0.003, 1e-4, 0, 0.002, 0.01, 0.1) for seed, widths in enumerate([(8, 4), (5, 5), (7,), ()])
]
WIRING = Wiring(np.arange(6) != 2, np.array([[0, 1], [3, 3]]))


def regression(device, **spec):
    x = torch.tensor(np.random.default_rng(0).normal(size=(3000, 6)), device=device)
    rows, spec = (
        Rows(x, x[:, 0] * x[:, 4] + x[:, 2], x[:, 5].exp()),
        PremiaSpec(**{"kind": "premia", "estimator": "nn-j1-m"} | spec),
    )
    return Regression(rows, np.arange(2400), np.arange(2400, 3000), WIRING, np.ones(6), spec, seed=1, widest=8)


def portfolio(device, **spec):
    spec = PolicySpec(kind="policy", valid_months=2, **spec)
    sections = [
        CrossSection(m.month, m.characteristics[at % 3 :, :6], m.returns[at % 3 :], ids=m.ids[at % 3 :])
        for at, m in enumerate(simulate(30, 80))
    ]
    months = [
        Month(
            *(part.double() for part in month[:3]),
            tuple(t.double() if t.is_floating_point() else t for t in month.trading),
        )
        for month in _prepare(sections, 30, spec, device, lambda: None)[1]
    ]
    return Portfolio(months, months, spec, 1, WIRING, np.linspace(-1, 1, 8), input_dropout=0.1 * spec.long_only)


def cross_fitted(device, **spec):
    folds = Folds(np.arange(30) // 6, np.ones((5, 6), dtype=bool), WIRING.pairs, np.ones((5, 2), dtype=bool))
    plain = replace(portfolio(device, **spec), linear=np.zeros(6))
    return replace(CrossFitted.of(plain, folds), valid=plain.valid, linear=np.tile(np.linspace(-1, 1, 8), (5, 1)))


CASES = [
    (regression, {}),
    (regression, {"estimator": "nn-w1-j1j2", "batch_norm": True, "dropout": True}),
    (portfolio, {"max_weight": 0.05, "max_short": None}),
    (portfolio, {"max_weight": 0.05, "long_only": True, "utility": {"name": "crra"}}),
    (portfolio, {"max_weight": 0.08, "max_short": 0.3, "costs": 0.002}),
    (cross_fitted, {"max_weight": 0.08, "max_short": 0.3, "costs": 0.002}),
]
