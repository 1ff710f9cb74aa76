"""From current holdings to the served weights."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from numpy.typing import NDArray

from crosscut.models.month import ModelMonth
from crosscut.models.outputs import stored_outputs, whole_month
from crosscut.models.plan import Plan, plan_of
from crosscut.models.served import find_served
from crosscut.problems import ProblemError
from crosscut.results.benchmark import benchmark_warnings
from crosscut.results.holdings import BODY, TradesFile, TradesRequest, posted_holdings, require_same_spelling
from crosscut.results.rows import TradeRow
from crosscut.store.database import Store
from crosscut.web.dependencies import NO_REPEATED_FIELDS, NameInPath, ServiceDep
from crosscut.web.queries import WholeQuery, month_span
from crosscut.web.replies import table_of
from crosscut.web.tables import asset_column, frame, month_column, whole_reply
from crosscut_engine.arrays import Floats
from crosscut_engine.policy.trading import rebalance, typical_spread
from crosscut_engine.specs import PolicySpec

LOOK_BACK_MONTHS = 12

router = APIRouter(prefix="/models/{name}", tags=["policies"])


@router.post("/trades", dependencies=[NO_REPEATED_FIELDS], openapi_extra=BODY.openapi, responses=table_of(TradeRow))
def list_trades(
    request: Request,
    service: ServiceDep,
    name: NameInPath,
    body: Annotated[TradesRequest | TradesFile, Depends(BODY)],
    query: Annotated[WholeQuery, Query()],
) -> Response:
    """A row for each asset that is held or wanted. A holding outside the month's universe is sold, and flagged."""
    with service.store.read() as session:
        served = find_served(session, name, query.version, PolicySpec)
        if served.behind and not body.month:
            raise ProblemError(409, f"{' '.join(served.staleness)} To trade to its weights anyway, give their `month`.")
        stored = stored_outputs(
            session, served.version, "weights", month_span(body.month, body.month) if body.month else None
        )
        if not stored:
            lacking = f"{served.title} has no weights for {body.month or 'any month'}."
            raise ProblemError(404, f"{lacking} Choose another month, or append and refit.")
        target = whole_month(session, stored[0])
        warnings = benchmark_warnings(session, served, [stored[0].month])
    plan = plan_of(service.store, served.version.job_id)
    holdings = posted_holdings(body, service.settings)
    require_same_spelling(holdings, map(bytes.decode, target.ids.tolist()))
    held_ids, held = np.array(list(map(str.encode, holdings)), dtype=bytes), np.array(list(holdings.values()))

    month = ModelMonth(service.store, plan, stored[0].month)
    last_known, typical = _last_spreads(service.store, plan, month, held_ids)
    step = rebalance(held_ids, last_known, target.ids, month.half_spread, typical)
    rate = served.spec.flat_cost if body.cost is None else body.cost
    ids = np.concatenate([target.ids, held_ids[step.exits]])
    current = np.append(np.append(held, 0)[step.held_at], held[step.exits])
    weights = np.append(target.values, np.zeros(len(step.exits)))
    costs = np.abs(weights - current) * (np.append(step.rates, step.exit_rates) if rate is None else rate)
    table = frame(
        {
            "month": month_column(np.full(len(ids), month.month)),
            "asset": asset_column(ids),
            "current": current,
            "target": weights,
            "trade": weights - current,
            "cost": costs,
            "outside_universe": np.arange(len(ids)) >= len(target.ids),
        }
    )
    totals = {
        "turnover": np.abs(weights - current).sum(),
        "total_cost": costs.sum() if np.isfinite(costs).all() else None,
    }
    meta = served.meta(warnings=warnings, units="share of wealth", outside_universe=len(step.exits), **totals)
    return whole_reply(request, query, table, meta)


def _last_spreads(store: Store, plan: Plan, now: ModelMonth, held_ids: NDArray[np.bytes_]) -> tuple[Floats, float]:
    """The last half-spread of each holding that has left the universe, and the last median."""
    spreads, typical = np.full(len(held_ids), np.nan), typical_spread(now.half_spread)
    left = ~np.isin(held_ids, now.ids)
    quoted = [month for month, stored in plan.panel.months.items() if month < now.month and stored.with_half_spread]
    for earlier in reversed(quoted[-LOOK_BACK_MONTHS:]):
        if np.isfinite(typical) and not np.isnan(spreads[left]).any():
            break
        month = ModelMonth(store, plan, earlier)
        _, at, there = np.intersect1d(held_ids, month.ids, assume_unique=True, return_indices=True)
        spreads[at] = np.where(np.isnan(spreads[at]), month.half_spread[there], spreads[at])
        typical = typical if np.isfinite(typical) else typical_spread(month.half_spread)
    return spreads, typical
