from itertools import product

import numpy as np
import polars as pl

from crosscut.analyses.schemas import Dependence
from crosscut_engine.policy.interpretation import dependence
from crosscut_worker.analyses.context import Context, Tables
from crosscut_worker.analyses.policies import serving_policies

KEYS = {"characteristic": str, "given": str, "given_value": float, "value": float}


def analyse(context: Context, request: Dependence) -> Tables:
    given_values = request.given_values if request.given else [None]
    rows = list(product(request.characteristics, [request.given], given_values, request.values))
    settings = [
        {
            context.names.index(name): value
            for name, value in ((varied, at), (given, given_at))
            if name and value is not None
        }
        for varied, given, given_at, at in rows
    ]
    monthly = [dependence(*both, context.spec, settings) for both in serving_policies(context, request.span)]
    weights, returns = np.transpose(monthly)
    volatility = returns.std(axis=1, ddof=1) if len(monthly) > 1 else np.nan
    table = pl.DataFrame(rows, KEYS, orient="row")
    return [
        table.with_columns(mean_weight=weights.mean(axis=1), mean_return=returns.mean(axis=1), volatility=volatility)
    ]
