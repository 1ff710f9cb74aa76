"""The linear estimators, and networks with no hidden layer, against other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch
from linearmodels import FamaMacBeth
from sklearn.linear_model import ElasticNet, Ridge

from crosscut_engine.networks.members import Member, Wiring
from crosscut_engine.networks.training import Cohort
from crosscut_engine.premia.fit import fit_premia
from crosscut_engine.premia.regression import Regression, Rows
from crosscut_engine.premia.scoring import score_premia
from crosscut_engine.premia.statistics import Monthly, summarise
from crosscut_engine.specs import PremiaSpec


def slopes(sections, **spec):
    fitted = fit_premia(sections, PremiaSpec(kind="premia", **spec))
    return score_premia(fitted, sections[0].scores).sensitivities[0], fitted.details


def scikit_learn(x, y, l1, l2):
    model = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-13, max_iter=100_000) if l1 else Ridge(l2 * len(y))
    return model.set_params(fit_intercept=False).fit(x, y).coef_


def demeaned(sections):
    x = np.vstack([s.scores - s.scores.mean(axis=0, dtype=float) for s in sections])
    return x, np.concatenate([s.returns - s.returns.mean() for s in sections])


def test_wls_matches_statsmodels_and_leaves_out_assets_with_no_cap(market):
    _, sections = market(3, 200)
    sections[1].market_cap[:9] = np.nan
    x, y, caps = (np.concatenate([getattr(s, name) for s in sections]) for name in ("scores", "returns", "market_cap"))
    x, kept = np.column_stack([x, np.repeat(np.eye(3), 200, axis=0)]), np.isfinite(caps)
    expected = sm.WLS(y[kept], x[kept], weights=caps[kept]).fit().params[:8]
    np.testing.assert_allclose(slopes(sections, estimator="wls")[0], expected, atol=1e-12)


@pytest.mark.parametrize("estimator", ["lasso", "ridge", "elastic-net"])
def test_penalised_estimators_match_scikit_learn_at_the_penalty_they_chose(market, estimator):
    _, sections = market(24, 400)
    served, details = slopes(sections, estimator=estimator)
    (chosen,), (x, y) = details["members"], demeaned(sections)
    expected = scikit_learn(x / x.std(axis=0), y / y.std(), chosen.get("jacobian_l1", 0), chosen.get("jacobian_l2", 0))
    assert np.count_nonzero(expected) >= 3
    np.testing.assert_allclose(served, expected * y.std() / x.std(axis=0), atol=1e-12)


@pytest.mark.parametrize("estimator", ["nn-w1w2", "nn-j1j2", "nn-j1j2-m"])
@pytest.mark.parametrize(("l1", "l2"), [(0.02, 0), (0, 0.5), (0.01, 0.3)], ids=["lasso", "ridge", "elastic net"])
def test_a_network_with_no_hidden_layer_trains_to_scikit_learns_answer(market, estimator, l1, l2):
    x, y = demeaned(market(32, 250)[1])
    y /= y.std()
    rows, spec = (
        Rows(torch.tensor(x), torch.tensor(y), torch.ones(len(y)).double()),
        PremiaSpec(kind="premia", estimator=estimator),
    )
    objective = Regression(
        rows, np.arange(len(y)), np.arange(0), Wiring(np.ones(8, dtype=bool)), np.ones(8), spec, seed=0
    )
    member = Member((), 0, 1e-3, *((l1, l2, 0, 0) if "w" in estimator else (0, 0, l1, l2)))
    cohort = Cohort(objective, [member])
    expected = scikit_learn(x, y, l1, l2)
    np.testing.assert_allclose(cohort.network(member).layers().skip[0], expected, atol=1e-10)
    # From zero, and not from that exact start, the training loop gets there too.
    cohort.trainers[0].stack.parameters.zero_()
    for epoch in range(50):
        cohort.trainers[0].rate.fill_(2e-3 * 0.92**epoch)
        cohort.train_epoch()
    np.testing.assert_allclose(cohort.network(member).layers().skip[0], expected, atol=5e-4)


@pytest.mark.parametrize("lags", [0, 3])
def test_fama_macbeth_errors_match_linearmodels(market, lags):
    truth, sections = market(40, 100, method="none")
    index = pd.MultiIndex.from_tuples([(asset, month.month) for month in truth for asset in month.ids])
    x, y = (
        pd.DataFrame(np.concatenate([getattr(s, name) for s in sections]), index, dtype=float)
        for name in ("scores", "returns")
    )
    options = {"cov_type": "kernel", "bandwidth": lags, "debiased": False} if lags else {}
    expected = FamaMacBeth(y, x.rename(columns=str).assign(const=1.0)).fit(**options)
    raw = np.array([slopes([section], estimator="ols")[0] for section in sections])
    summary = summarise(Monthly(np.arange(40), np.arange(40) + 1, raw), lags)
    np.testing.assert_allclose(summary.mean, expected.params[:8])
    np.testing.assert_allclose(summary.se, expected.std_errors[:8])
