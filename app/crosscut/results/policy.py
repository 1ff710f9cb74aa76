"""What a policy's served weights earned."""

from dataclasses import asdict
from functools import reduce
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from numpy.typing import NDArray
from pydantic import Field

from crosscut.factors.schemas import FactorChoice, FactorNames
from crosscut.factors.store import choose_factors, load_factors
from crosscut.models.served import Served, find_served
from crosscut.names import NAME_PATTERN
from crosscut.results.benchmark import benchmark_warnings
from crosscut.results.rows import PerformanceRow, ReturnRow
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.queries import TableQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import frame, month_column, table_reply
from crosscut_engine.arrays import Floats, mean_of_known
from crosscut_engine.policy.accounting import PORTFOLIOS, WEIGHT_STATISTICS, net_returns
from crosscut_engine.policy.performance import CONFIDENCE, RESAMPLES, block_months, performance, utility_difference
from crosscut_engine.series import regress_on_factors
from crosscut_engine.specs import PolicySpec

router = APIRouter(prefix="/models/{name}", tags=["policies"])
Ledger = NDArray[np.void]


class CostQuery(TableQuery):
    cost: float | None = Field(
        None, ge=0, le=1, description="Per unit traded. By default, the spec's rate or the panel's half-spreads."
    )


class PerformanceQuery(CostQuery):
    compare: list[Annotated[str, Field(pattern=NAME_PATTERN)]] = Field(
        [], max_length=20, description="Other policies. Repeat it for several."
    )
    factors: FactorNames = Field([], description="Uploaded factors, for alphas. Repeat it for several.")
    factor: list[str] = Field([], description="Which of their columns. By default, all but RF.")


@router.get("/returns", responses=table_of(ReturnRow))
def read_returns(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[CostQuery, Query()]
) -> Response:
    """The return, over `holding_month`, of the portfolio set at the end of each `month`."""
    with service.store.read() as session:
        served = find_served(session, name, query.version, PolicySpec)
        ledger = served.ledger(session)
        query.require_any(ledger["month"], f"{served.title} has returns")
        warnings = benchmark_warnings(session, served, ledger["month"][query.wants(ledger["month"])])
    rate, meta = _cost(served, ledger, query)
    ledger = ledger[query.wants(ledger["month"])]
    table = frame(
        {
            "month": month_column(ledger["month"]),
            "holding_month": month_column(ledger["month"] + 1),
            "realised": np.isfinite(ledger["gross"][:, 0]),
            "gross": ledger["gross"][:, 0],
            "net": net_returns(ledger, rate)[:, 0],
            "turnover": ledger["turnover"][:, 0],
            "benchmark": ledger["gross"][:, PORTFOLIOS.index(served.spec.benchmark)],
            "equal_weighted": ledger["gross"][:, PORTFOLIOS.index("equal")],
            "value_weighted": ledger["gross"][:, PORTFOLIOS.index("value")],
            "missing_returns": ledger["missing_returns"],
        }
    )
    meta |= {"units": "decimal return a month", "warnings": warnings}
    return table_reply(request, query, table, served.meta(**meta), fixed=True)


@router.get("/performance", responses=table_of(PerformanceRow))
def read_performance(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[PerformanceQuery, Query()]
) -> Response:
    """Out-of-sample statistics, gross and net, of the policy, any it is compared with, and both benchmarks.

    Every row has the same months, this model's utility function and this model's costs.
    """
    with service.store.read() as session:
        served = find_served(session, name, query.version, PolicySpec)
        others = [find_served(session, other, None, PolicySpec) for other in dict.fromkeys(query.compare)]
        ledgers = [model.ledger(session) for model in (served, *others)]
        source = (
            choose_factors(session, FactorChoice(factors=query.factors, columns=query.factor))
            if query.factors
            else None
        )
        factors = load_factors(session, source) if source else None
        months = reduce(np.intersect1d, (ledger["month"][np.isfinite(ledger["gross"][:, 0])] for ledger in ledgers))
        query.require_any(months, "The policies share returns" if others else f"{served.title} has realised returns")
        months = months[query.wants(months)]
        warnings = [] if len(months) else [query.empty_span]
        warnings += [warning for other in others for warning in other.staleness]
        warnings += [warning for model in (served, *others) for warning in benchmark_warnings(session, model, months)]
    rate, meta = _cost(served, ledgers[0], query)
    ledgers = [ledger[np.isin(ledger["month"], months)] for ledger in ledgers]
    portfolios = [(model.name, ledger, 0) for model, ledger in zip((served, *others), ledgers, strict=True)]
    portfolios += [(None, ledgers[0], place) for place in (1, 2)]  # type: ignore[misc]

    def returns(ledger: Ledger, place: int, basis: str) -> Floats:
        return (ledger["gross"] if basis == "gross" else net_returns(ledger, rate))[:, place]

    rows = [
        {"model": model, "portfolio": PORTFOLIOS[place], "basis": basis}
        | _statistics(
            returns(ledger, place, basis),
            returns(ledgers[0], 0, basis),
            served.spec,
            factors.at(months) if factors else None,
        )
        | {column: float(mean_of_known(ledger[column][:, place])) for column in ("turnover", *WEIGHT_STATISTICS)}
        | {"training_volatility": float(mean_of_known(ledger["training_volatility"])) if model else np.nan}
        for model, ledger, place in portfolios
        for basis in ("gross", "net")
    ]
    meta |= {
        "units": "monthly decimals, except that `sharpe` is annualised",
        "warnings": warnings,
        "compared": {other.name: other.version.number for other in others},
        "factors": source and source.model_dump(),
        "interval": {"confidence": CONFIDENCE, "resamples": RESAMPLES, "block_months": block_months(len(months))},
    }
    table = pl.DataFrame(rows).fill_nan(None)
    return table_reply(request, query, table, served.meta(**meta), fixed=not (others or source))


def _statistics(returns: Floats, reference: Floats, spec: PolicySpec, factors: Floats | None) -> dict[str, Any]:
    found = asdict(performance(returns, spec.utility))
    names = "utility_difference", "utility_difference_lower", "utility_difference_upper"
    found |= dict(zip(names, utility_difference(reference, returns, spec.utility), strict=True))
    if factors is not None:
        fit = regress_on_factors(returns, factors)
        found |= {"alpha": fit.coefficients[0], "alpha_se": fit.errors[0], "alpha_months": fit.months}
    return found


def _cost(served: Served[PolicySpec], ledger: Ledger, query: CostQuery) -> tuple[float | None, dict[str, Any]]:
    rate = served.spec.flat_cost if query.cost is None else query.cost
    spreads = "half_spread" if np.isfinite(ledger["spread_cost"]).any() else None
    return rate, {"cost": spreads if rate is None else rate}
