"""The nonlinear terms that are tested one by one: bends in one characteristic, and products of two.

A table of terms has a column for each characteristic. Its first rows are `BENDS`, and the row after them for each
characteristic holds its products with the others.
"""

import numpy as np

from crosscut_engine.arrays import Floats, Integers

# About the 10th, 27th, 50th, 73rd and 90th percentiles of a normal score.
KNOTS = np.array([-1.3, -0.6, 0, 0.6, 1.3], dtype=np.float32)
# Each bend is a sum of hinges at the knots: one hinge alone, or an S that is flat at both ends.
BENDS = np.vstack([np.eye(len(KNOTS)), [0, 1, 0, -1, 0]]).astype(np.float32)


def shape_evidence(scores: Floats, weighted_residuals: Floats) -> Floats:
    """The table of each term's sum over the assets, times their residuals."""
    hinges = np.stack([weighted_residuals @ np.maximum(scores - knot, 0) for knot in KNOTS])
    return np.vstack([BENDS @ hinges, (scores * weighted_residuals[:, None]).T @ scores])


def term_values(scores: Floats, rows: Integers, columns: Integers) -> Floats:
    """The values (assets, terms) of the terms at those places in the table."""
    values = np.empty((len(scores), len(rows)), dtype=np.float32)
    for term, (row, column) in enumerate(zip(rows, columns, strict=True)):
        if row < len(BENDS):
            values[:, term] = np.maximum(scores[:, column, None] - KNOTS, 0) @ BENDS[row]
        else:
            values[:, term] = scores[:, column] * scores[:, row - len(BENDS)]
    return values
