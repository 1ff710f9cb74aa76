"""Each characteristic's mean premium over a span of months, and the test of whether it is zero."""

from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from crosscut.factors.store import load_factors
from crosscut.models import summaries
from crosscut.models.premium import calibrated_by_default
from crosscut.panels.schemas import Betas
from crosscut.results.bands import Bands, PremiaQuery
from crosscut.results.reading import AggregateQuery, Reading
from crosscut.results.rows import SummaryRow
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.replies import table_of
from crosscut_engine.arrays import Floats, ratio
from crosscut_engine.premia.significance import holm, p_values
from crosscut_engine.premia.statistics import Monthly, default_lags, overlap_of, shanken_errors, summarise
from crosscut_engine.specs import MAX_MONTHS

router = APIRouter(prefix="/models/{name}/premia", tags=["premia"])


class SummaryQuery(AggregateQuery):
    lags: int | None = Field(None, ge=0, le=MAX_MONTHS, description="Newey-West lags. 0 is Fama-MacBeth.")


@router.get("/summary", responses=table_of(SummaryRow))
def read_summary(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[SummaryQuery, Query()]
) -> Response:
    """Each characteristic's mean slope with its test, the intercept, and the calibrated premium that they lead to."""
    summary = _Summary(Reading(service.store, name, query), query)
    settings: dict[str, Any] = {
        "aggregate": query.aggregate,
        "lags": summary.lags,
        "observations": summary.observations,
    }
    return summary.reading.reply(request, None, summary.columns, **settings)


class _Summary:
    def __init__(self, reading: Reading, query: SummaryQuery) -> None:
        self.reading, spec = reading, reading.served.spec
        # Pooled windows share their months, and no window is fitted within a group, so `raw` is no evidence there.
        monthly = spec.method.pooled or (reading.by is not None and query.lags is None)
        statistic = summaries.SLOPES if monthly else query.aggregate
        self.observations = "monthly slopes" if monthly else "refits"
        self.evidence = reading.grouped(statistic)
        reading.require_months(np.union1d(self.evidence.months, reading.answerable_months))
        overall = reading.wanted(summaries.read_summary(reading.store, reading.served, statistic, None).series("all"))
        self.overlap = 0 if monthly else overlap_of(spec)
        self.lags = query.lags if query.lags is not None else 0 if monthly else default_lags(overall, spec)
        self.factors = _factors(reading, overall)
        calibrated = monthly and calibrated_by_default(reading.served, reading.by)
        self.bands = Bands(reading, PremiaQuery.model_validate({"band": "calibrated"})) if calibrated else None

    def columns(self, group: str) -> dict[str, Any]:
        """Tests are corrected for, and Shanken's errors need, every characteristic, whichever are asked for."""
        series = self.reading.wanted(self.evidence.series(group))
        summary = summarise(series, self.lags)
        t = ratio(summary.mean, summary.se)
        p = p_values(t, summary.refits, self.lags, self.overlap)
        whole = {
            "mean": summary.mean,
            "se": summary.se,
            "t": t,
            "p": p,
            "p_adjusted": holm(p),
            "refits": summary.refits,
        }
        if self.factors is not None:
            errors = shanken_errors(summary, self.factors)
            whole |= {"shanken_se": errors, "shanken_t": ratio(summary.mean, errors)}
        found: dict[str, Any] = {name: values[self.reading.columns] for name, values in whole.items()}
        if self.bands:
            found |= self.bands.calibrated_columns(group, np.array([series.known_at.max(initial=0)]))
        return found | self._intercept(group, series)

    def _intercept(self, group: str, slopes: Monthly) -> dict[str, Floats]:
        """Null unless it was stored for every month that has slopes, which release 0.1.0 did not do."""
        series = self.reading.wanted(self.evidence.intercept_series(group))
        complete = np.isfinite(series.values[np.isfinite(slopes.values).any(axis=1)]).all()
        summary = summarise(series, self.lags)
        found = {"intercept": summary.mean, "intercept_se": summary.se, "intercept_t": ratio(summary.mean, summary.se)}
        return {
            name: np.full(len(self.reading.columns), value if complete else np.nan) for name, value in found.items()
        }


def _factors(reading: Reading, series: Monthly) -> Floats | None:
    """For the second pass on untransformed betas: the returns (months, factors) of the model's factors."""
    served = reading.served
    if not served.panel_version.betas or served.spec.transform != "none":
        return None
    source = Betas.model_validate(served.panel_version.betas).factors
    with reading.store.read() as session:
        return load_factors(session, source.model_copy(update={"columns": served.characteristics})).at(series.months)
