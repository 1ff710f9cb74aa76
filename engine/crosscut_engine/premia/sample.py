"""A window's regression sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crosscut_engine.arrays import CrossSection, Flags, Floats, columns_of, demean, varies
from crosscut_engine.fitted import Inputs

# Squared correlations, and eigenvalues of the correlation matrix, are judged to this tolerance.
COLLINEAR = 1e-10


@dataclass(frozen=True)
class Sample:
    """The rows that have a return, month after month. Inputs and target have unit mean square."""

    x: Floats  # (rows, used characteristics)
    y: Floats  # (rows,)
    gram: Floats  # x.T @ x / rows
    months: list[slice]
    inputs: Inputs
    identified: Flags  # (characteristics,)
    scale: float
    offset: float


def build_sample(sections: Sequence[CrossSection], intercept: bool) -> Sample:
    """Drop the characteristics that never vary within a month, and all but the first of any identical ones."""
    present = [np.isfinite(section.returns) for section in sections]
    scores = [section.scores[rows] for section, rows in zip(sections, present, strict=True)]
    returns = [section.returns[rows] for section, rows in zip(sections, present, strict=True)]
    live = np.logical_or.reduce([varies(month) for month in scores])
    months = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, returns)]).tolist())]
    x, y = np.empty((months[-1].stop, live.sum())), np.empty(months[-1].stop)
    for rows, month_scores, month_returns in zip(months, scores, returns, strict=True):
        columns = columns_of(month_scores, live)
        x[rows], y[rows] = (demean(columns), demean(month_returns)) if intercept else (columns, month_returns)

    gram = x.T @ x / len(x)
    input_scale = np.sqrt(np.diag(gram))
    gram /= np.outer(input_scale, input_scale)
    twins = np.triu(np.square(gram) > 1 - COLLINEAR, k=1)
    kept = ~twins.any(axis=0)
    used, identified = live.copy(), live.copy()
    used[live], identified[live] = kept, kept & ~twins.any(axis=1)
    x /= input_scale
    scale = float(np.sqrt(np.square(y).mean())) or 1.0
    return Sample(
        x=columns_of(x, kept),
        y=y / scale,
        gram=gram[np.ix_(kept, kept)],
        months=months,
        inputs=Inputs(used, input_scale[kept], centred=intercept),
        identified=identified,
        scale=scale,
        offset=float(np.concatenate(returns).mean()) if intercept else 0.0,
    )
