import numpy as np
import polars as pl

from crosscut.analyses.schemas import Correlations
from crosscut_engine.arrays import mean_of_known
from crosscut_engine.ranks import rank_correlations
from crosscut_worker.analyses.context import Context, Tables


def analyse(context: Context, request: Correlations) -> Tables:
    names = request.characteristics
    first, second = np.triu_indices(len(names))
    monthly = []
    for month in context.months(request.span):
        columns = month.characteristics().T[[context.names.index(name) for name in names]]
        monthly.append(rank_correlations(columns[first], columns[second])[0])
    matrix = np.empty((len(names), len(names)))
    matrix[first, second] = matrix[second, first] = mean_of_known(np.array(monthly))
    pairs = {"characteristic": np.repeat(names, len(names)), "other": np.tile(names, len(names))}
    return [pl.DataFrame({**pairs, "correlation": matrix.ravel()})]
