import numpy as np
import polars as pl

from crosscut.analyses.schemas import Correlations
from crosscut_engine.arrays import mean_of_known
from crosscut_engine.spearman import spearman_matrix
from crosscut_worker.analyses.context import Context, Tables


def analyse(context: Context, request: Correlations) -> Tables:
    names = request.characteristics
    columns = [context.names.index(name) for name in names]
    monthly = [spearman_matrix(month.characteristics().T[columns]) for month in context.months(request.span)]
    pairs = {"characteristic": np.repeat(names, len(names)), "other": np.tile(names, len(names))}
    return [pl.DataFrame({**pairs, "correlation": mean_of_known(np.array(monthly)).ravel()})]
