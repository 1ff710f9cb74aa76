"""Results with a row for each asset and month. All are out of sample."""

from functools import partial
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from crosscut.models.outputs import AssetRows, StoredOutput, one_asset, stored_outputs, whole_month
from crosscut.models.plan import Role
from crosscut.models.served import find_served
from crosscut.results.benchmark import benchmark_warnings
from crosscut.results.rows import ForecastRow, SensitivityRow, WeightRow
from crosscut.store.database import Store
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.queries import TableQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import Chunk, asset_column, frame, month_column, table_reply
from crosscut_engine.names import quote
from crosscut_engine.specs import PolicySpec, PremiaSpec

UNITS = {"forecasts": "decimal return over the next month", "weights": "share of wealth"}
KINDS: dict[Role, list[type[PremiaSpec | PolicySpec]]] = {
    "sensitivities": [PremiaSpec, PolicySpec],
    "forecasts": [PremiaSpec],
    "weights": [PolicySpec],
}

router = APIRouter(prefix="/models/{name}")


class AssetQuery(TableQuery):
    asset: str | None = Field(None, min_length=1, description="With no asset and no month, the newest month is given.")


AssetQueryDep = Annotated[AssetQuery, Query()]


@router.get("/sensitivities", responses=table_of(SensitivityRow), tags=["premia", "policies"])
def read_sensitivities(request: Request, service: ServiceDep, name: NameInPath, query: AssetQueryDep) -> Response:
    """The derivative of each asset's forecast, or weight, with respect to each transformed characteristic."""
    return _reply(request, service.store, name, query, "sensitivities")


@router.get("/forecasts", responses=table_of(ForecastRow), tags=["premia"])
def read_forecasts(request: Request, service: ServiceDep, name: NameInPath, query: AssetQueryDep) -> Response:
    """Each asset's expected return over the month after `month`."""
    return _reply(request, service.store, name, query, "forecasts")


@router.get("/weights", responses=table_of(WeightRow), tags=["policies"])
def read_weights(request: Request, service: ServiceDep, name: NameInPath, query: AssetQueryDep) -> Response:
    """The portfolio to set at the end of `month` and hold through `holding_month`."""
    return _reply(request, service.store, name, query, "weights")


def asset_frame(rows: AssetRows, columns: list[str], holding_month: bool = False) -> pl.DataFrame:
    keys: dict[str, Any] = {"month": month_column(rows.months)}
    if holding_month:
        keys["holding_month"] = month_column(rows.months + 1)
    keys["asset"] = asset_column(rows.ids)
    return frame(keys | dict(zip(columns, rows.values.T.copy(), strict=True)))


def _reply(request: Request, store: Store, name: str, query: AssetQuery, role: Role) -> Response:
    def to_frame(rows: AssetRows) -> pl.DataFrame:
        return asset_frame(rows, columns, holding_month=role == "weights")

    def load(stored: StoredOutput) -> pl.DataFrame:
        with store.read() as session:
            return to_frame(whole_month(session, stored))

    with store.read() as session:
        served = find_served(session, name, query.version, *KINDS[role])
        columns = served.characteristics if role == "sensitivities" else [role.removesuffix("s")]
        every = stored_outputs(session, served.version, role)
        query.require_any([stored.month for stored in every], f"{served.title} has {role}")
        months = stored_outputs(
            session, served.version, role, query.span if query.names_months or query.asset else None
        )
        warnings = benchmark_warnings(session, served, (stored.month for stored in months))
        table: pl.DataFrame | list[Chunk]
        if query.asset or not months:
            table = to_frame(one_asset(session, months, query.asset or "", len(columns)))
            if query.asset and table.is_empty():
                warnings = [f"Asset {quote(query.asset)} is in none of these months. Write its id as the panel does."]
        else:
            table = [Chunk(stored.details["assets"], partial(load, stored)) for stored in months]
    meta = served.meta(warnings=warnings, units=UNITS.get(role, served.sensitivity_units))
    return table_reply(request, query, table, meta, fixed=True)
