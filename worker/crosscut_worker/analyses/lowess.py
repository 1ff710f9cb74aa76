from itertools import permutations

import numpy as np
import polars as pl
from statsmodels.nonparametric.smoothers_lowess import lowess

from crosscut.analyses.schemas import Lowess
from crosscut_worker.analyses.context import Context, Tables

MIN_ASSETS = 10
SCHEMA = {"month": str, "group": str, "x": str, "y": str, "x_sensitivity": float, "y_sensitivity": float}


def analyse(context: Context, request: Lowess) -> Tables:
    """Kapetanios and Kempf, figure 17. A sensitivity that is the same for every asset is never a curve's x."""
    ((month, values),) = context.served("sensitivities", request.span, closed=False)
    groups, rows = month.groups(context.grouping(request.by)), []
    for code, group in enumerate(groups.names):
        for names in context.lease.each(permutations(request.characteristics, 2)):
            x, y = (values[groups.codes == code, context.names.index(name)].astype(float) for name in names)
            if len(x) >= MIN_ASSETS and np.ptp(x) > 0 and np.isfinite(y).all():
                grid = np.linspace(x.min(), x.max(), request.points)
                curve = (
                    np.interp(grid, *lowess(y, x, delta=0.01 * np.ptp(x)).T) if np.ptp(y) else np.full_like(grid, y[0])
                )
                rows += [(request.month, group, *names, *point) for point in zip(grid, curve, strict=True)]
    return [pl.DataFrame(rows, SCHEMA, orient="row")]
