"""What a policy's served weights earned."""

from dataclasses import asdict
from typing import Annotated

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from numpy.typing import NDArray
from pydantic import Field

from crosscut.models.served import find_served
from crosscut.results.queries import TableQuery
from crosscut.results.tables import TABLE, frame, month_column, table_reply
from crosscut.store.database import Store
from crosscut.store.tables import Document
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut_engine.policy.accounting import net_returns
from crosscut_engine.policy.performance import performance
from crosscut_engine.specs import PolicySpec

router = APIRouter(prefix="/models/{name}", tags=["policies"], responses=TABLE)


class CostQuery(TableQuery):
    cost: float | None = Field(None, ge=0, le=1, description="Per unit traded. By default, the panel's half-spreads.")


CostQueryDep = Annotated[CostQuery, Query()]


@router.get("/returns")
def read_returns(request: Request, service: ServiceDep, name: NameInPath, query: CostQueryDep) -> Response:
    """The return, over `holding_month`, of the portfolio set at the end of each `month`."""
    spec, ledger, meta = _load(service.store, name, query)
    table = frame(
        {
            "month": month_column(ledger["month"]),
            "holding_month": month_column(ledger["month"] + 1),
            "realised": np.isfinite(ledger["gross"]),
            "gross": ledger["gross"],
            "net": net_returns(ledger, query.cost),
            "turnover": ledger["turnover"],
            "benchmark": ledger[spec.benchmark],
            "missing_returns": ledger["missing_returns"],
        }
    )
    return table_reply(request, query, table, meta | {"units": "decimal return a month"})


@router.get("/performance")
def read_performance(request: Request, service: ServiceDep, name: NameInPath, query: CostQueryDep) -> Response:
    """Out-of-sample statistics of the policy, gross and net, beside both benchmarks."""
    spec, ledger, meta = _load(service.store, name, query)
    ledger = ledger[np.isfinite(ledger["gross"])]
    held = {name: ledger[name].mean() if len(ledger) else np.nan for name in ("turnover", "largest_weight", "shorts")}
    series = {
        "gross": (ledger["gross"], held),
        "net": (net_returns(ledger, query.cost), held),
        "equal_benchmark": (ledger["equal"], dict.fromkeys(held, np.nan)),
        "value_benchmark": (ledger["value"], dict.fromkeys(held, np.nan)),
    }
    rows = [
        {"portfolio": portfolio, **asdict(performance(returns, spec.utility.gamma)), **more}
        for portfolio, (returns, more) in series.items()
    ]
    units = "monthly decimals, except that `sharpe` is annualised"
    return table_reply(request, query, pl.DataFrame(rows).fill_nan(None), meta | {"units": units})


def _load(store: Store, name: str, query: CostQuery) -> tuple[PolicySpec, NDArray[np.void], Document]:
    with store.read() as session:
        served = find_served(session, name, query.version, PolicySpec)
        ledger = served.monthly(session)
    spreads = "half_spread" if np.isfinite(ledger["spread_cost"]).any() else None
    meta = served.meta(cost=spreads if query.cost is None else query.cost)
    return served.spec, ledger[query.wants(ledger["month"])], meta
