"""Least squares, plain and penalised, from a Gram matrix."""

import numpy as np
from scipy.linalg import lapack

from crosscut_engine.arrays import Flags, Floats

# Squared correlations, and eigenvalues of the correlation matrix, are judged to this tolerance.
COLLINEAR = 1e-10
MAX_ITERATIONS = 20_000


def least_squares(gram: Floats, moments: Floats) -> tuple[Floats, Flags]:
    """The slopes of least norm, and which of them are the same in every solution."""
    # Cholesky's factor costs a tenth of the eigenvectors, and shows whether they are needed.
    factor, failed = lapack.dpotrf(gram)
    if len(gram) and not failed and lapack.dpocon(factor, np.abs(gram).sum(axis=0).max())[0] > 1000 * COLLINEAR:
        return lapack.dpotrs(factor, moments)[0], np.ones(len(gram), dtype=bool)
    values, vectors = np.linalg.eigh(gram)
    null = values <= COLLINEAR * values.max(initial=0)
    basis = vectors[:, ~null]
    return basis @ (moments @ basis / values[~null]), np.square(vectors[:, null]).sum(axis=1) < COLLINEAR


def elastic_net(gram: Floats, moments: Floats, l1: Floats, l2: Floats, tolerance: float) -> Floats:
    """Slopes (members, inputs) that minimise Kapetanios and Kempf's eq. 34, with penalties (members, inputs).

    `gram` and `moments` are shared, or have a first axis of members. Beck and Teboulle's accelerated proximal
    gradient solves every member at once, with a penalty for each slope, which scikit-learn's solvers do not take.
    """
    step = 1 / np.linalg.eigvalsh(gram)[..., -1:].clip(COLLINEAR)
    slopes, ahead, age = np.zeros_like(l1), np.zeros_like(l1), np.zeros((len(l1), 1))
    threshold, shrink = step * l1, 1 / (1 + step * l2)
    for _ in range(MAX_ITERATIONS):
        fitted = ahead @ gram if gram.ndim == 2 else (ahead[:, None] @ gram)[:, 0]
        moved = ahead - step * (fitted - moments)
        new = (moved - moved.clip(-threshold, threshold)) * shrink
        if np.abs(new - ahead).max() < tolerance:
            return new
        # Momentum starts again whenever it points uphill.
        age = np.where(((ahead - new) * (new - slopes)).sum(axis=1, keepdims=True) > 0, 0, age + 1)
        slopes, ahead = new, new + age / (age + 3) * (new - slopes)
    return slopes
