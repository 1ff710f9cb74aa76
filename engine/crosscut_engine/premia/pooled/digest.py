"""What every window needs from one month. It is worked out once, so a window does not go through its history again."""

from dataclasses import dataclass

import numpy as np

from crosscut_engine.arrays import CrossSection, Flags, Floats, columns_of, demean, varies
from crosscut_engine.history import unit_scores
from crosscut_engine.premia.pooled.shapes import shape_evidence
from crosscut_engine.premia.sample import inverse_cap_weights
from crosscut_engine.screen import row_weights
from crosscut_engine.specs import PremiaSpec

# A return is clipped this many deviations from its month's mean, so that one wild value cannot steer a fit.
CLIP = 10
# Keeps a month's own regression defined when its characteristics are collinear, or outnumber its assets.
RIDGE = 1e-2


@dataclass(frozen=True)
class Digest:
    """A month's assets that have a return. Its inputs are the live characteristics' scores, then their histories."""

    month: int
    live: Flags  # (characteristics,): those that tell two of the assets apart
    mean_return: float
    x: Floats  # (assets, inputs), centred, in float16
    y: Floats  # (assets,): returns, centred and clipped
    residuals: Floats  # (assets,): of the month's own regression on the scores, which takes out shared shocks
    precisions: Floats  # (assets,): about one over each return's variance, averaging 1
    penalty_weights: Floats  # (assets,), averaging 1
    gram: Floats  # x.T @ x / assets
    moments: Floats  # y @ x / assets
    evidence: Floats  # (terms + live, live), from `shape_evidence`
    evidence_noise: float  # the variance of that evidence for a term of unit size
    variance: float  # of `y`


def network_inputs(section: CrossSection, spec: PremiaSpec) -> tuple[Floats, Floats]:
    """Every asset's scores and then their histories, and what each score was divided by."""
    scores, units = unit_scores(section.scores, spec.transform)
    if section.history is None:
        return np.ascontiguousarray(scores), units
    return np.hstack([scores, section.history]), units


def digest(section: CrossSection, spec: PremiaSpec) -> Digest:
    rows = np.isfinite(section.returns)
    if not rows.any():
        return _empty(section)
    live = varies(section.scores[rows])
    inputs = network_inputs(section, spec)[0][rows]
    x = demean(columns_of(inputs, np.tile(live, 2) if spec.history else live)).astype(np.float32)
    scores, y = np.ascontiguousarray(x[:, : live.sum()]), _clipped(section.returns[rows])

    gram, moments = x.T @ x / len(x), y @ x / len(x)
    ridge = RIDGE * np.eye(scores.shape[1])
    inverse = np.linalg.inv(gram[: len(ridge), : len(ridge)] + ridge)
    residuals = y - scores @ (inverse @ moments[: len(ridge)]).astype(np.float32)
    precisions = row_weights(scores, residuals, inverse).astype(np.float32)
    precisions /= precisions.mean()

    # The shapes are tested against what a regression with those precisions leaves over.
    weighted = (scores - precisions @ scores / len(x)) * precisions[:, None]
    slopes = np.linalg.solve(weighted.T @ scores / len(x) + ridge, y @ weighted / len(x))
    unexplained = y - scores @ slopes.astype(np.float32)
    unexplained = precisions * (unexplained - precisions @ unexplained / len(x)) / len(x)

    by_cap = spec.penalty.row_weights == "inverse_market_cap"
    return Digest(
        month=section.month,
        live=live,
        mean_return=float(section.returns[rows].mean()),
        x=x.astype(np.float16),
        y=y,
        residuals=residuals,
        precisions=precisions,
        penalty_weights=(inverse_cap_weights(section.caps[rows]) if by_cap else np.ones(len(x))).astype(np.float32),
        gram=gram,
        moments=moments,
        evidence=shape_evidence(scores, unexplained),
        evidence_noise=float(np.square(unexplained, dtype=np.float64).sum()),
        variance=float(y.var(dtype=np.float64)),
    )


def _clipped(returns: Floats) -> Floats:
    centred = demean(returns)
    # The deviation is itself measured with the wildest values pulled in.
    deviation = np.sqrt(np.square(centred).clip(max=9 * centred.var()).mean())
    return demean(centred.clip(-CLIP * deviation, CLIP * deviation)).astype(np.float32)


def _empty(section: CrossSection) -> Digest:
    """For a month in which no asset of the universe has a return."""
    live, vector, matrix = np.zeros(section.scores.shape[1], dtype=bool), np.zeros(0), np.zeros((0, 0))
    return Digest(section.month, live, np.nan, matrix, vector, vector, vector, vector, matrix, vector, matrix, 0.0, 0.0)
