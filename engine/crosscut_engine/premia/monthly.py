"""One month's Fama-MacBeth regressions, within each group. They are the evidence behind the calibrated premium."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import CrossSection, Flags, Floats, Integers, columns_of, demean, varies
from crosscut_engine.groups import Groups
from crosscut_engine.premia.linear import least_squares
from crosscut_engine.screen import RIDGE, row_weights

# From a group's rows and the characteristics that vary in it: their slopes, and which of those are determined.
Solve = Callable[[Integers, Flags], tuple[Floats, Flags]]


@dataclass(frozen=True)
class Regressions:
    """NaN marks a group that has too few assets, and a slope that the group cannot tell apart."""

    slopes: Floats  # (groups, characteristics)
    intercepts: Floats  # (groups,)
    noise: Floats  # (groups,): in proportion to the variance of the month's slopes


def weighted_slopes(section: CrossSection, groups: Groups) -> Regressions:
    """Least squares of the returns on the scores, with less weight on the assets whose scores mark them as noisy."""

    def solve(rows: Integers, live: Flags) -> tuple[Floats, Flags]:
        x, y = demean(columns_of(section.scores[rows], live)), demean(section.returns[rows])
        scale = np.sqrt(np.square(x).mean(axis=0))
        x /= scale
        inverse = np.linalg.inv(x.T @ x / len(x) + RIDGE * np.eye(len(scale)))
        weights = row_weights(x, y - x @ (inverse @ (y @ x) / len(x)), inverse).astype(np.float64)
        root = np.sqrt(weights)
        slopes, determined = _least_squares((x - np.average(x, axis=0, weights=weights)) * root[:, None], y * root)
        return slopes / scale, determined

    return _by_group(section, groups, True, solve)


def debiased_slopes(
    section: CrossSection, groups: Groups, intercept: bool, forecasts: Floats, sensitivities: Floats
) -> Regressions:
    """An out-of-sample model's mean sensitivity, plus the least squares slopes of its residuals.

    Whatever a penalty took off a slope is left in the residuals, so this undoes the shrinkage.
    """

    def solve(rows: Integers, live: Flags) -> tuple[Floats, Flags]:
        scores = columns_of(section.scores[rows], live)
        x = demean(scores) if intercept else scores.astype(np.float64)
        slopes, determined = _least_squares(x, section.returns[rows] - forecasts[rows])
        mean = sensitivities[rows if len(sensitivities) > 1 else [0]].mean(axis=0, dtype=np.float64)
        return mean[live] + slopes, determined

    return _by_group(section, groups, intercept, solve)


def intercept_of(scores: Floats, returns: Floats, slopes: Floats) -> float:
    """The return that these slopes leave to an asset whose scores are all zero."""
    rows, priced = np.isfinite(returns), np.isfinite(slopes)
    if not rows.any():
        return np.nan
    return float(
        returns[rows].mean() - columns_of(scores[rows], priced).mean(axis=0, dtype=np.float64) @ slopes[priced]
    )


def _by_group(section: CrossSection, groups: Groups, intercept: bool, solve: Solve) -> Regressions:
    count = len(groups.names)
    closed = Groups(groups.names, np.where(np.isfinite(section.returns), groups.codes, -1))
    found = Regressions(np.full((count, section.scores.shape[1]), np.nan), *np.full((2, count), np.nan))
    for group, rows in enumerate(np.split(closed.order(), closed.counts().cumsum()[:-1])[:count]):
        scores, returns = section.scores[rows], section.returns[rows]
        live = varies(scores)
        if not live.any() or len(rows) < live.sum() + intercept:
            continue
        slopes, determined = solve(rows, live)
        found.slopes[group, live] = np.where(determined, slopes, np.nan)
        found.intercepts[group] = intercept_of(columns_of(scores, live), returns, slopes) if intercept else np.nan
        found.noise[group] = returns.var() * len(rows) / max(len(rows) - live.sum(), 1)
    return found


def _least_squares(x: Floats, y: Floats) -> tuple[Floats, Flags]:
    gram = x.T @ x
    scale = np.sqrt(np.diag(gram))
    slopes, determined = least_squares(gram / np.outer(scale, scale), y @ x / scale)
    return slopes / scale, determined
