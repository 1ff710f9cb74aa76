"""The methods again, slowly, in pandas and statsmodels. Nothing here imports the product."""

import cvxpy as cp
import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.stats import norm


def rank_normal(frame, columns):
    months = frame[columns].astype("float32").groupby(frame.date)
    scores = norm.ppf(months.rank().astype(float) / (months.transform("count") + 1)).clip(-3, 3)
    return pd.DataFrame(scores, frame.index, columns).fillna(0)


def pooled_slopes(frame, columns, period):
    """Least squares with a dummy for each month, in each `period` (year or month) of the returns."""
    scores, closed = rank_normal(frame, columns), frame[frame.ret_next.notna()]
    earned_in = pd.PeriodIndex(closed.date, freq="M") + 1
    slopes = {}
    for name, rows in closed.groupby(earned_in.year if period == "year" else earned_in.astype(str)):
        x = scores.loc[rows.index].join(pd.get_dummies(rows.date, dtype=float))
        slopes[name] = sm.OLS(rows.ret_next, x).fit().params
    return pd.DataFrame(slopes).T[columns]


def portfolio_ledger(weights, frame):
    """Gross return, turnover and the cost at half-spreads, from served weights and the uploaded rows."""
    rows, held, spreads = {}, pd.Series(dtype=float), pd.Series(dtype=float)
    for month, served in weights.groupby("month"):
        now, weight = frame[frame.date == month].set_index("asset"), served.set_index("asset").weight
        returns = now.ret_next.fillna(0)
        trades = weight.sub(held, fill_value=0).abs()
        spreads = now.half_spread.combine_first(spreads)
        gross = (weight * returns).sum()
        rows[month] = gross if now.ret_next.notna().any() else np.nan, trades.sum(), (trades * spreads).sum()
        held = weight * (1 + returns) / (1 + gross)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["gross", "turnover", "cost"])


def nearest_weights(wanted, cap, shorts, ceilings=None):
    """The Euclidean projection onto the limits, by a convex solver."""
    weights = cp.Variable(len(wanted))
    rules = [cp.sum(weights) == 1]
    if cap is not None:
        rules += [cp.abs(weights) <= cap] if ceilings is None else [weights >= -cap, weights <= ceilings]
    rules += [] if shorts is None else [cp.sum(cp.neg(weights)) <= shorts] if shorts else [weights >= 0]
    tight = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)
    cp.Problem(cp.Minimize(cp.sum_squares(len(wanted) * (weights - wanted))), rules).solve(cp.CLARABEL, **tight)
    return weights.value
