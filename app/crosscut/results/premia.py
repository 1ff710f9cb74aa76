"""Risk premia, their summary, and what is behind one of them."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from crosscut.factors.store import load_factors
from crosscut.models.outputs import stored_outputs
from crosscut.models.schemas import WindowReply
from crosscut.panels.schemas import Betas
from crosscut.problems import ProblemError
from crosscut.results.bands import Bands, PremiaQuery, SmoothedQuery
from crosscut.results.reading import AggregateQuery, Reading
from crosscut.results.rows import ExplanationRow, PremiumRow, SummaryRow
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.replies import table_of
from crosscut.web.tables import month_column
from crosscut_engine.arrays import Floats, ratio
from crosscut_engine.premia.statistics import SMOOTHING_MONTHS, Monthly, shanken_errors, smooth, summarise
from crosscut_engine.specs import MAX_MONTHS

router = APIRouter(prefix="/models/{name}/premia", tags=["premia"])


class SummaryQuery(AggregateQuery):
    lags: int | None = Field(None, ge=0, le=MAX_MONTHS, description="Newey-West lags, in refits. 0 is Fama-MacBeth.")


@router.get("", responses=table_of(PremiumRow))
def read_premia(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[PremiaQuery, Query()]
) -> Response:
    """A row for each month and characteristic."""
    reading = Reading(service.store, name, query)
    bands = Bands(reading, query, reading.months(fitted_only=False))
    return reading.reply(request, bands.months, bands.columns, query.band != "bootstrap", **bands.meta)


@router.get("/summary", responses=table_of(SummaryRow))
def read_summary(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[SummaryQuery, Query()]
) -> Response:
    """Each characteristic's mean raw premium and its standard error, with one observation per refit."""
    reading = Reading(service.store, name, query)
    spec = reading.served.spec
    overall = reading.wanted(query.aggregate, "all")
    factors = _factors(reading, overall)

    def columns(group: str) -> dict[str, Any]:
        summary = summarise(reading.wanted(query.aggregate, group), spec, query.lags)
        found = {"mean": summary.mean, "se": summary.se, "t": ratio(summary.mean, summary.se), "refits": summary.refits}
        if factors is not None:
            # The correction needs every factor's premium, whichever are asked for.
            raw = reading.grouped(query.aggregate).series(group, list(range(factors.shape[1])))
            whole = summarise(raw.where(np.isin(raw.months, overall.months)), spec, query.lags)
            errors = shanken_errors(whole, factors)[reading.columns]
            found |= {"shanken_se": errors, "shanken_t": ratio(summary.mean, errors)}
        return found

    lags = summarise(overall, spec, query.lags).lags
    return reading.reply(request, None, columns, aggregate=query.aggregate, lags=lags)


@router.get("/explain", responses=table_of(ExplanationRow))
def explain_premium(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[SmoothedQuery, Query()]
) -> Response:
    """The raw premia that one `characteristic`'s premium in one `month` is the mean of. `meta` has their windows."""
    if len(query.characteristic) != 1 or not query.month:
        raise ProblemError(422, "Give one `characteristic` and one `month` to explain.")
    reading = Reading(service.store, name, query)
    month = reading.months(fitted_only=False)
    if not len(month):
        raise ProblemError(404, f"The model has no premium for {query.month}. Its premia list the months that it has.")
    overall = reading.series(query.aggregate, "all")
    fitted = overall.months
    last = fitted[fitted <= month[0]][-1]
    behind = (fitted <= last) & (fitted > (last - SMOOTHING_MONTHS if query.smoothing == "rolling" else 0))
    known_at = overall.known_at[behind]

    def columns(group: str) -> dict[str, Any]:
        raw = reading.series(query.aggregate, group)
        values, present = raw.values[behind], np.isfinite(raw.values[behind])
        return {
            "raw": values,
            "weight": ratio(present.astype(float), present.sum(axis=0), fill=0),
            "known_at": month_column(known_at),
            "premium": raw.carried(smooth(raw, query.smoothing), month).repeat(len(values)),
        }

    with service.store.read() as session:
        stored = stored_outputs(session, reading.served.version, "window", (int(known_at[0]), int(known_at[-1])))
    windows = [WindowReply(**window.details).model_dump() for window in stored]
    settings = query.model_dump(include={"month", "aggregate", "smoothing"})
    return reading.reply(request, fitted[behind], columns, windows=windows, **settings)


def _factors(reading: Reading, raw: Monthly) -> Floats | None:
    """For the second pass on untransformed betas: the returns (months, factors) of the model's factors."""
    served = reading.served
    if not served.panel_version.betas or served.spec.transform != "none":
        return None
    source = Betas.model_validate(served.panel_version.betas).factors
    with reading.store.read() as session:
        return load_factors(session, source.model_copy(update={"columns": served.characteristics})).at(raw.months)
