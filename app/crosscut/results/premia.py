"""Risk premia, their bands and their summary."""

from typing import Annotated, Literal

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from crosscut.models.served import Served, find_served
from crosscut.problems import ProblemError, quote
from crosscut.results.queries import MonthText, TableQuery
from crosscut.results.tables import TABLE, frame, month_column, table_reply
from crosscut.store.database import Store
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut_engine.arrays import ratio
from crosscut_engine.months import parse_month
from crosscut_engine.premia.statistics import SMOOTHING_MONTHS, RawPremia, band_months, smooth, summarise
from crosscut_engine.specs import MAX_MONTHS, PremiaSpec

UNITS = "decimal return a month, per unit of the transformed characteristic"

router = APIRouter(prefix="/models/{name}/premia", tags=["premia"], responses=TABLE)


class RawQuery(TableQuery):
    characteristic: list[str] = Field([], description="Repeat it for several. By default, all.")
    as_of: MonthText = Field(None, description="Use only what was known at the end of this month.")


class PremiaQuery(RawQuery):
    band: Literal["rolling"] = "rolling"
    multiplier: float = Field(3, gt=0, le=100, description="The band's half-width, in standard deviations.")


class SummaryQuery(RawQuery):
    lags: int | None = Field(None, ge=0, le=MAX_MONTHS, description="Newey-West lags, in refits. 0 is Fama-MacBeth.")


@router.get("")
def read_premia(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[PremiaQuery, Query()]
) -> Response:
    """A row for each month and characteristic."""
    served, names, months, raw = _load(service.store, name, query)
    premia = smooth(raw, months[query.wants(months)], served.spec)
    half_width = query.multiplier * premia.deviation.ravel()
    table = frame(
        {
            "month": month_column(premia.months.repeat(len(names))),
            "characteristic": names.gather(np.tile(np.arange(len(names)), len(premia.months))),
            "raw": premia.raw.ravel(),
            "premium": premia.premium.ravel(),
            "lower": premia.premium.ravel() - half_width,
            "upper": premia.premium.ravel() + half_width,
        }
    ).with_columns(
        important=(pl.col("lower") > 0) | (pl.col("upper") < 0),
        known_at=month_column(premia.known_at.repeat(len(names))),
    )
    meta = served.meta(
        units=UNITS,
        band=query.band,
        multiplier=query.multiplier,
        smoothing_months=SMOOTHING_MONTHS,
        band_months=band_months(served.spec),
        as_of=query.as_of,
    )
    return table_reply(request, query, table, meta)


@router.get("/summary")
def read_summary(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[SummaryQuery, Query()]
) -> Response:
    """Each characteristic's mean raw premium and its standard error, with one observation per refit."""
    served, names, _, raw = _load(service.store, name, query)
    summary = summarise(raw.where(query.wants(raw.months)), served.spec, query.lags)
    table = frame(
        {
            "characteristic": names,
            "mean": summary.mean,
            "se": summary.se,
            "t": ratio(summary.mean, summary.se),
            "refits": summary.refits,
        }
    )
    return table_reply(request, query, table, served.meta(units=UNITS, lags=summary.lags, as_of=query.as_of))


def _load(store: Store, name: str, query: RawQuery) -> tuple[Served[PremiaSpec], pl.Series, np.ndarray, RawPremia]:
    """The model, the characteristics wanted, the months it has rows for, and the raw premia known by `as_of`."""
    with store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec)
        monthly = served.monthly(session)
    names = served.panel_version.characteristics
    columns = _columns(names, query.characteristic)
    as_of = parse_month(query.as_of or "9999-12")
    known = monthly[monthly["fitted"] & (monthly["known_at"] <= as_of)]
    raw = RawPremia(known["month"], known["known_at"], known["median"][:, columns])
    return served, pl.Series(names).gather(columns), monthly["month"][monthly["month"] <= as_of], raw


def _columns(names: list[str], wanted: list[str]) -> list[int]:
    positions = {name.casefold(): position for position, name in enumerate(names)}
    for name in wanted:
        if name.casefold() not in positions:
            raise ProblemError(422, f"The panel has no characteristic {quote(name)}. GET /v1/panels/NAME lists them.")
    return sorted({positions[name.casefold()] for name in wanted} or positions.values())
