from collections import Counter
from itertools import groupby

import numpy as np
import polars as pl

from crosscut.analyses.schemas import Surrogate
from crosscut_engine.policy.benchmarks import benchmark_weights
from crosscut_engine.policy.surrogate import INTERACTIONS, surrogates
from crosscut_worker.analyses.context import Context, Tables, return_year, with_shares


def analyse(context: Context, request: Surrogate) -> Tables:
    years, slopes, interactions = [], [], Counter[tuple[int, int]]()
    for year, served in groupby(context.served("weights", request.span), key=lambda both: return_year(both[0].month)):
        scores, tilts = [], []
        for month, weights in served:
            benchmark = benchmark_weights(context.spec.benchmark, len(weights), month.market_cap)
            scores.append(month.scores())
            tilts.append(len(weights) * (weights[:, 0] - benchmark))
        fit = surrogates(scores, tilts)
        years.append({"year": year, "months": len(tilts), "linear_r2": fit.linear_r2, "two_way_r2": fit.two_way_r2})
        slopes.append(fit.slopes)
        interactions.update(dict(zip(map(tuple, fit.pairs.tolist()), fit.interactions, strict=True)))

    mean = np.mean(slopes, axis=0)
    main = pl.DataFrame({"characteristic": context.names, "coefficient": mean})
    pairs = [(context.names[a], context.names[b], total / len(years)) for (a, b), total in interactions.items()]
    two_way = pl.DataFrame(pairs, {"characteristic": str, "other": str, "coefficient": float}, orient="row")
    size = pl.col("coefficient").abs()
    return [pl.DataFrame(years), with_shares(main, size), with_shares(two_way, size).head(INTERACTIONS)]
