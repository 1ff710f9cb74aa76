"""Which characteristics matter, and how their in-sample sensitivities are spread: Kapetanios and Kempf, 4.8 to 4.10."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from crosscut.results.reading import GroupedQuery, Reading
from crosscut.results.rows import ImportanceRow, MeanImportanceRow, SpreadRow
from crosscut.store.database import Store
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.replies import table_of
from crosscut.web.tables import whole_numbers
from crosscut_engine.arrays import Floats, mean_of_known, ranked
from crosscut_engine.premia.spread import FENCE, NEAR_ZERO

SPREAD = "min", "q1", "median", "q3", "max", "near_zero", "outliers"

router = APIRouter(prefix="/models/{name}", tags=["interpretation"])
QueryDep = Annotated[GroupedQuery, Query()]


@router.get("/importance", responses=table_of(ImportanceRow))
def read_importance(request: Request, service: ServiceDep, name: NameInPath, query: QueryDep) -> Response:
    """The absolute median sensitivity (eq. 40), and its rank among all the model's characteristics that month."""
    reading = _reading(service.store, name, query)
    return reading.reply(request, reading.fitted_months, lambda group: _ranks(reading, _importance(reading, group)))


@router.get("/importance/summary", responses=table_of(MeanImportanceRow))
def read_mean_importance(request: Request, service: ServiceDep, name: NameInPath, query: QueryDep) -> Response:
    """Importance averaged over the months, and its rank (table 4)."""
    reading = _reading(service.store, name, query)
    return reading.reply(request, None, lambda group: _ranks(reading, mean_of_known(_importance(reading, group))[None]))


@router.get("/spread", responses=table_of(SpreadRow))
def read_spread(request: Request, service: ServiceDep, name: NameInPath, query: QueryDep) -> Response:
    """Quartiles, extremes, the number of outliers and the share near zero, across each month's assets."""
    reading = _reading(service.store, name, query)

    def columns(group: str) -> dict[str, Any]:
        found = {name: reading.wanted(reading.series(name, group)).values for name in SPREAD}
        outliers = found.pop("outliers")
        return found | {"iqr": found["q3"] - found["q1"], "outliers": whole_numbers(outliers)}

    return reading.reply(request, reading.fitted_months, columns, near_zero=NEAR_ZERO, outlier_fence=FENCE)


def _reading(store: Store, name: str, query: GroupedQuery) -> Reading:
    reading = Reading(store, name, query)
    reading.require_months(reading.medians.months)
    return reading


def _importance(reading: Reading, group: str) -> Floats:
    """(months, all characteristics)"""
    return np.abs(reading.wanted(reading.medians.series(group)).values)


def _ranks(reading: Reading, importance: Floats) -> dict[str, Any]:
    return {"importance": importance[:, reading.columns], "rank": whole_numbers(ranked(importance)[:, reading.columns])}
