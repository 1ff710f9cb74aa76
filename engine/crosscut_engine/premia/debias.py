"""The monthly series behind the `newey_west` band."""

import numpy as np

from crosscut_engine.arrays import CrossSection, Floats, columns_of, demean, varies
from crosscut_engine.groups import Groups
from crosscut_engine.premia.linear import least_squares


def debias(section: CrossSection, forecasts: Floats, sensitivities: Floats, groups: Groups, intercept: bool) -> Floats:
    """(groups, characteristics): an out-of-sample model's mean sensitivity, plus the slopes of its residuals.

    Whatever a penalty took off a slope is left in the residuals, so this undoes the shrinkage.
    """
    residuals = section.returns - forecasts
    closed = Groups(groups.names, np.where(np.isfinite(residuals), groups.codes, -1))
    debiased = np.full((len(groups.names), section.scores.shape[1]), np.nan)
    for group, rows in enumerate(np.split(closed.order(), closed.counts().cumsum()[:-1])[: len(groups.names)]):
        scores = section.scores[rows]
        live = varies(scores)
        if not live.any() or len(rows) < live.sum() + intercept:
            continue
        x = demean(columns_of(scores, live)) if intercept else columns_of(scores, live).astype(np.float64)
        gram = x.T @ x
        scale = np.sqrt(np.diag(gram))
        slopes, determined = least_squares(gram / np.outer(scale, scale), residuals[rows] @ x / scale)
        mean = sensitivities[rows if len(sensitivities) > 1 else [0]].mean(axis=0, dtype=np.float64)
        debiased[group, live] = mean[live] + np.where(determined, slopes / scale, np.nan)
    return debiased
