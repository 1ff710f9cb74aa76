"""A window's regression sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from crosscut_engine.arrays import CrossSection, Flags, Floats, Integers, columns_of, demean, varies
from crosscut_engine.errors import UnfittableError
from crosscut_engine.fitted import Inputs
from crosscut_engine.premia.linear import COLLINEAR
from crosscut_engine.specs import PremiaSpec


@dataclass(frozen=True)
class Sample:
    """The rows that have a return, month after month. Inputs and target have unit mean square."""

    x: Floats  # (rows, used characteristics)
    y: Floats  # (rows,)
    gram: Floats  # x.T @ x / rows
    kept: Flags  # which of all the sections' rows these are
    months: list[Integers]  # the rows of each
    penalty_weights: Floats  # (rows,), averaging 1 in each month
    inputs: Inputs
    identified: Flags  # (characteristics,)
    scale: float
    offset: float


def build_sample(sections: Sequence[CrossSection], spec: PremiaSpec) -> Sample:
    """Drop the characteristics that never vary within a month, and all but the first of any identical ones."""
    weighted = spec.method.value_weighted
    present = [np.isfinite(s.returns) & (s.caps > 0 if weighted else True) for s in sections]
    parts = [(s.scores[at], s.returns[at], s.caps[at]) for s, at in zip(sections, present, strict=True) if at.any()]
    if not parts:
        raise UnfittableError("No asset in its universe has a return and, where one is needed, a market cap.")
    scores, returns, caps = zip(*parts, strict=True)
    live = np.logical_or.reduce([varies(month) for month in scores])
    ends = np.cumsum([0, *map(len, returns)]).tolist()
    x, y = np.empty((ends[-1], live.sum())), np.empty(ends[-1])
    for (start, stop), (month_scores, month_returns, month_caps) in zip(pairwise(ends), parts, strict=True):
        # Rows scaled by the root of their weight make eq. 33 ordinary least squares.
        weights = month_caps / np.concatenate(caps).mean() if weighted else None
        x[start:stop] = _prepare(columns_of(month_scores, live), weights, spec.intercept)
        y[start:stop] = _prepare(month_returns[:, None], weights, spec.intercept)[:, 0]

    gram = x.T @ x / len(x)
    input_scale = np.sqrt(np.diag(gram))
    gram /= np.outer(input_scale, input_scale)
    twins = np.triu(np.square(gram) > 1 - COLLINEAR, k=1)
    first = ~twins.any(axis=0)
    used, identified = live.copy(), live.copy()
    used[live], identified[live] = first, first & ~twins.any(axis=1)
    x /= input_scale
    scale = float(np.sqrt(np.square(y).mean())) or 1.0
    by_cap = spec.penalty.row_weights == "inverse_market_cap"
    return Sample(
        x=columns_of(x, first),
        y=y / scale,
        gram=gram[np.ix_(first, first)],
        kept=np.concatenate(present),
        months=[np.arange(*span) for span in pairwise(ends)],
        penalty_weights=np.concatenate([inverse_cap_weights(month) for month in caps]) if by_cap else np.ones(len(y)),
        inputs=Inputs(used, input_scale[first], centred=spec.intercept),
        identified=identified,
        scale=scale,
        offset=float(np.concatenate(returns).mean()) if spec.intercept else 0.0,
    )


def _prepare(values: Floats, weights: Floats | None, intercept: bool) -> Floats:
    if weights is None:
        return demean(values) if intercept else values
    return (values - intercept * np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]


def inverse_cap_weights(caps: Floats) -> Floats:
    """Kapetanios and Kempf, section 3.3. An asset with no market cap gets the average weight."""
    known = caps > 0
    weights = np.ones(len(caps))
    if known.any():
        weights[known] = 1 / caps[known] / (1 / caps[known]).mean()
    return weights
