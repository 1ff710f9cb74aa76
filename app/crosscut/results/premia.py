"""Risk premia, and what is behind one of them."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from crosscut.models.outputs import stored_outputs
from crosscut.models.premium import calibrated_by_default, calibration
from crosscut.models.schemas import WindowReply
from crosscut.problems import ProblemError
from crosscut.results.bands import Bands, PremiaQuery, SmoothedQuery
from crosscut.results.reading import Reading
from crosscut.results.rows import ExplanationRow, PremiumRow
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.replies import table_of
from crosscut.web.tables import month_column
from crosscut_engine.arrays import Floats, ratio
from crosscut_engine.months import parse_month
from crosscut_engine.premia.statistics import SMOOTHING_MONTHS, Monthly, smooth

router = APIRouter(prefix="/models/{name}/premia", tags=["premia"])


@router.get("", responses=table_of(PremiumRow))
def read_premia(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[PremiaQuery, Query()]
) -> Response:
    """A row for each month and characteristic."""
    reading = Reading(service.store, name, query)
    reading.require_months(reading.answerable_months)
    bands = Bands(reading, query)
    return reading.reply(request, reading.months, bands.columns, bands.band != "bootstrap", **bands.meta)


@router.get("/explain", responses=table_of(ExplanationRow))
def explain_premium(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[SmoothedQuery, Query()]
) -> Response:
    """The monthly values that one `characteristic`'s premium in one `month` is a weighted sum of."""
    if len(query.characteristic) != 1 or not query.month:
        raise ProblemError(422, "Give one `characteristic` and one `month` to explain.")
    reading, month = Reading(service.store, name, query), parse_month(query.month)
    calibrated = calibrated_by_default(reading.served, reading.by)
    explain = _calibrated if calibrated else _trailing_mean
    explained = {group: explain(reading, query, group, month) for group in reading.groups if len(reading.months(group))}
    if not explained:
        raise ProblemError(404, f"The model has no premium for {query.month}. Its premia list the months that it has.")
    reading.groups = list(explained)

    def columns(group: str) -> dict[str, Any]:
        behind, weights, premium = explained[group]
        known_at = month_column(behind.known_at)
        return {"raw": behind.values, "weight": weights, "known_at": known_at, "premium": premium.repeat(len(weights))}

    known_at = np.concatenate([behind.known_at for behind, _, _ in explained.values()])
    span = int(known_at.min(initial=12 * 10_000)), int(known_at.max(initial=0))
    with service.store.read() as session:
        stored = stored_outputs(session, reading.served.version, "window", span)
    settings = query.model_dump(include={"month", "aggregate", "smoothing"})
    settings["raw"] = "monthly slopes" if calibrated else "raw premia"
    settings["windows"] = [WindowReply(**window.details).model_dump() for window in stored]
    return reading.reply(request, lambda group: explained[group][0].months, columns, **settings)


def _calibrated(reading: Reading, query: SmoothedQuery, group: str, month: int) -> tuple[Monthly, Floats, Floats]:
    """The slopes behind the month's premium, their weights, and the premium."""
    evidence = calibration(reading.store, reading.served, reading.by, group, query.smoothing)
    known, columns = evidence.slopes.known_at <= month, reading.columns
    premium = evidence.at(np.array([month])).mean[:, columns]
    return evidence.slopes.where(known).columns(columns), evidence.shares(month)[known][:, columns], premium


def _trailing_mean(reading: Reading, query: SmoothedQuery, group: str, month: int) -> tuple[Monthly, Floats, Floats]:
    """The raw premia behind the month's premium, their weights, and the premium."""
    raw = reading.series(query.aggregate, group)
    last = raw.months[raw.months <= month][-1]
    first = last - SMOOTHING_MONTHS + 1 if query.smoothing == "rolling" else 0
    behind = raw.where((first <= raw.months) & (raw.months <= last))
    present = np.isfinite(behind.values)
    weights = ratio(present.astype(float), present.sum(axis=0), fill=0)
    return behind, weights, raw.carried(smooth(raw, query.smoothing), np.array([month]))
