"""One month's Fama-MacBeth regressions, within each group. They are the evidence behind the calibrated premium."""

from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import CrossSection, Floats, columns_of, demean, varies
from crosscut_engine.groups import Groups
from crosscut_engine.premia.linear import least_squares


@dataclass(frozen=True)
class Regressions:
    """NaN marks a group that has too few assets, and a slope that the group cannot tell apart."""

    slopes: Floats  # (groups, characteristics)
    intercepts: Floats  # (groups,)
    noise: Floats  # (groups,): in proportion to the variance of the month's slopes


def regress(
    section: CrossSection,
    groups: Groups,
    intercept: bool,
    forecasts: Floats | float = 0.0,
    sensitivities: Floats | None = None,
) -> Regressions:
    """Least squares of the returns on the scores.

    Given an out-of-sample model's `forecasts` and `sensitivities`, a slope is the model's mean sensitivity plus the
    slope of its residuals. Whatever a penalty took off is left in the residuals, so this undoes the shrinkage.
    """
    residuals, count = section.returns - forecasts, len(groups.names)
    if sensitivities is None:
        sensitivities = np.zeros((1, section.scores.shape[1]))
    closed = Groups(groups.names, np.where(np.isfinite(residuals), groups.codes, -1))
    found = Regressions(np.full((count, section.scores.shape[1]), np.nan), *np.full((2, count), np.nan))
    for group, rows in enumerate(np.split(closed.order(), closed.counts().cumsum()[:-1])[:count]):
        scores, returns = section.scores[rows], section.returns[rows]
        live = varies(scores)
        if not live.any() or len(rows) < live.sum() + intercept:
            continue
        scores = columns_of(scores, live)
        x = demean(scores) if intercept else scores.astype(np.float64)
        gram = x.T @ x
        scale = np.sqrt(np.diag(gram))
        unit_slopes, determined = least_squares(gram / np.outer(scale, scale), residuals[rows] @ x / scale)
        mean = sensitivities[rows if len(sensitivities) > 1 else [0]].mean(axis=0, dtype=np.float64)
        slopes = mean[live] + unit_slopes / scale
        found.slopes[group, live] = np.where(determined, slopes, np.nan)
        found.intercepts[group] = intercept_of(scores, returns, slopes) if intercept else np.nan
        found.noise[group] = returns.var() * len(rows) / max(len(rows) - live.sum(), 1)
    return found


def intercept_of(scores: Floats, returns: Floats, slopes: Floats) -> float:
    """The return that these slopes leave to an asset whose scores are all zero."""
    rows, priced = np.isfinite(returns), np.isfinite(slopes)
    if not rows.any():
        return np.nan
    return float(
        returns[rows].mean() - columns_of(scores[rows], priced).mean(axis=0, dtype=np.float64) @ slopes[priced]
    )
