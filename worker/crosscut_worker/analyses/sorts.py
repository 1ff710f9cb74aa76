import math
from typing import Any

import numpy as np
import polars as pl

from crosscut.analyses.schemas import Sorts
from crosscut.factors.store import load_factors
from crosscut_engine.arrays import Floats
from crosscut_engine.months import format_month
from crosscut_engine.policy.performance import performance
from crosscut_engine.premia.sorts import sorted_returns
from crosscut_engine.series import regress_on_factors
from crosscut_engine.specs import MeanVariance
from crosscut_worker.analyses.context import Context, Tables

KEYS = ["weighting", "sort", "characteristic_bin", "sensitivity_bin"]


def analyse(context: Context, request: Sorts) -> Tables:
    column, rows, months = context.names.index(request.characteristic), [], []
    for month, sensitivities in context.served("sensitivities", request.span):
        kept = ~month.microcaps() if request.exclude_microcaps else np.ones(len(month.ids), dtype=bool)
        inputs = month.characteristics()[kept, column], sensitivities[kept, column], month.returns[kept]
        for weighting, weights in (("equal", np.ones(kept.sum())), ("value", month.market_cap[kept])):
            rows += [
                (format_month(month.month), weighting, *one) for one in sorted_returns(*inputs, weights, request.bins)
            ]
        months.append(month.month)
    returns = pl.DataFrame(rows, ["month", *KEYS, "assets", "return"], orient="row", infer_schema_length=None)

    source = context.piece.factors
    with context.store.read() as session:
        factors = dict(zip(source.columns, load_factors(session, source).at(months).T, strict=True)) if source else {}
    portfolios = [
        dict(zip(KEYS, key, strict=True))
        | {"assets": series["assets"].mean()}
        | _statistics(series["return"].to_numpy(), factors)
        for key, series in returns.group_by(KEYS, maintain_order=True)
    ]
    return [_with_reasons(pl.DataFrame(portfolios, infer_schema_length=None)), returns]


def _with_reasons(portfolios: pl.DataFrame) -> pl.DataFrame:
    """Adds `note`, which says why a portfolio has no months."""
    unweighted = pl.col("months").max().over("weighting") == 0
    note = (
        pl.when(pl.col("months") > 0)
        .then(None)
        .when(unweighted & (pl.col("weighting") == "value"))
        .then(pl.lit("No asset has a market cap."))
        .when(pl.col("sort") == "single_long_short")
        .then(pl.lit("In no month does the characteristic fill two bins."))
        .when(pl.col("sort") == "double_long_short")
        .then(pl.lit("In no month do the sensitivities fill two bins at both ends of the characteristic."))
        .otherwise(pl.lit("It is empty in every month. Equal values share a bin."))
    )
    return portfolios.with_columns(note=note)


def _statistics(returns: Floats, factors: dict[str, Floats]) -> dict[str, Any]:
    monthly = performance(returns, MeanVariance())
    found = {
        "months": monthly.months,
        "annual_return": 12 * monthly.mean,
        "annual_volatility": math.sqrt(12) * monthly.volatility,
        "sharpe": monthly.sharpe,
    }
    if factors:
        fit = regress_on_factors(returns, np.column_stack(list(factors.values())))
        for name, value, error in zip(
            ["alpha", *(f"beta_{f}" for f in factors)], fit.coefficients, fit.errors, strict=True
        ):
            found |= {name: value, f"{name}_se": error}
        found |= {"r2": fit.r_squared, "alpha_months": fit.months}
    return found
