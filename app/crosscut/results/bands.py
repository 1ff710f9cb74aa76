"""The premium and its bands: the calibrated one, and the paper's five. A month with none carries the last known."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from crosscut.analyses.store import newest_analysis, read_table
from crosscut.models.premium import calibrated_by_default, calibration
from crosscut.models.summaries import SLOPES
from crosscut.problems import ProblemError
from crosscut.results.reading import AggregateQuery, Reading
from crosscut.web.tables import month_column
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.premia.calibrated import BAND_DEVIATIONS, Posterior
from crosscut_engine.premia.spread import PERCENTILE_MULTIPLIERS
from crosscut_engine.premia.statistics import (
    DEBIASED_LAGS,
    Monthly,
    Smoothing,
    band_months,
    debiased_error,
    rolling_deviation,
    smooth,
)

PAPER_DEVIATIONS = 3.0


class SmoothedQuery(AggregateQuery):
    smoothing: Smoothing = Field("rolling", description="The mean of the last 60 months, or of all so far.")


class PremiaQuery(SmoothedQuery):
    band: Literal["calibrated", "rolling", "newey_west", "bootstrap", "resample", "percentile"] | None = Field(
        None, description="By default, `calibrated`. For the paper's estimators without `by`, it is `rolling`."
    )
    multiplier: float | None = Field(
        None,
        gt=0,
        le=100,
        description=f"The half-width, in standard deviations: 3, or {BAND_DEVIATIONS} if calibrated.",
    )
    lags: int | None = Field(None, ge=0, le=23, description=f"For `newey_west`. By default, {DEBIASED_LAGS}.")

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.lags is not None and self.band != "newey_west":
            raise ValueError("only band=newey_west takes `lags`")
        if self.band == "percentile" and self.multiplier not in (None, *PERCENTILE_MULTIPLIERS):
            raise ValueError("band=percentile takes a `multiplier` of 1, 2 or 3")
        if self.band == "bootstrap" and self.by:
            raise ValueError("band=bootstrap is for all assets together. Remove `by`, or use band=resample")
        return self


class Bands:
    def __init__(self, reading: Reading, query: PremiaQuery) -> None:
        self.reading, self.query, self.spec = reading, query, reading.served.spec
        self.band = query.band or ("calibrated" if calibrated_by_default(reading.served, reading.by) else "rolling")
        # The default estimator has one premium, whichever band is drawn.
        self.calibrated = self.spec.method.pooled or self.band == "calibrated"
        self.multiplier = query.multiplier or (BAND_DEVIATIONS if self.band == "calibrated" else PAPER_DEVIATIONS)
        self.lags = DEBIASED_LAGS if query.lags is None else query.lags
        self.meta: dict[str, Any] = query.model_dump(include={"aggregate", "smoothing"})
        self.meta |= {"band": self.band, "multiplier": self.multiplier}
        match self.band:
            case "rolling":
                self.meta["band_months"] = band_months(self.spec)
            case "newey_west":
                self.meta["lags"] = self.lags
            case "bootstrap":
                self._bootstrap = self._read_bootstrap()

    def columns(self, group: str) -> dict[str, Any]:
        query, months = self.query, self.reading.months(group)
        raw = self.reading.series(query.aggregate, group)
        known_at, more = raw.carried(raw.known_at, months), {}
        if self.calibrated:
            posterior = self.posterior(group, months)
            premium, known_at = posterior.mean, np.fmax(known_at, months)
        else:
            premium = raw.carried(smooth(raw, query.smoothing), months)

        if self.band == "calibrated":
            lower, upper = self._around(premium, posterior.deviation)
        elif self.band == "rolling":
            series = self._slopes(group) if self.spec.method.pooled else raw
            lower, upper = self._around(premium, series.carried(rolling_deviation(series, self.spec), months))
        elif self.band == "newey_west":
            series = self._slopes(group)
            more["debiased"] = series.carried(smooth(series, query.smoothing), months)
            error = series.carried(debiased_error(series, query.smoothing, self.lags), months)
            lower, upper = self._around(more["debiased"], error)
            known_at = np.fmax(known_at, series.carried(series.known_at, months))
        else:
            lower, upper = (raw.carried(values, months) for values in self._around_raw(raw, group))
        return {
            "raw": raw.own(months),
            "premium": premium,
            "lower": lower,
            "upper": upper,
            "important": self._important(lower, upper),
            "known_at": month_column(known_at.astype(int).repeat(len(self.reading.names))),
            **more,
        }

    def posterior(self, group: str, months: Integers) -> Posterior:
        reading = self.reading
        whole = calibration(reading.store, reading.served, reading.by, group, self.query.smoothing).at(months)
        return Posterior(whole.mean[:, reading.columns], whole.deviation[:, reading.columns])

    def calibrated_columns(self, group: str, months: Integers) -> dict[str, Any]:
        posterior = self.posterior(group, months)
        lower, upper = self._around(posterior.mean, posterior.deviation)
        return {"premium": posterior.mean, "lower": lower, "upper": upper, "important": self._important(lower, upper)}

    def _slopes(self, group: str) -> Monthly:
        """In the default estimator's rows, nothing is from after their month."""
        series = self.reading.series(SLOPES, group)
        return series.when_known() if self.spec.method.pooled else series

    def _important(self, lower: Floats, upper: Floats) -> pl.Series:
        # Only these bands measure anything that could support the claim.
        judged = np.isfinite(lower) & (self.band in ("calibrated", "rolling", "newey_west"))
        return pl.Series(((lower > 0) | (upper < 0)).ravel()).scatter(np.flatnonzero(~judged), None)

    def _around_raw(self, raw: Monthly, group: str) -> tuple[Floats, Floats]:
        query, reading = self.query, self.reading
        if self.band == "bootstrap":
            return self._around(raw.values, self._bootstrap[: len(raw.months), reading.columns])
        if self.band == "resample":
            return self._around(raw.values, reading.series(f"{query.aggregate}_error", group).values)
        lower, upper = (reading.series(f"{side}_{self.multiplier:.0f}", group).values for side in ("lower", "upper"))
        return lower, upper

    def _around(self, centre: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        return centre - self.multiplier * deviation, centre + self.multiplier * deviation

    def _read_bootstrap(self) -> Floats:
        """The errors (months that have raw premia, characteristics)."""
        served = self.reading.served
        with self.reading.store.read() as session:
            analysis = newest_analysis(session, served.version, "bootstrap")
            if analysis is None:
                path = f"/v1/models/{served.name}/analyses"
                raise ProblemError(
                    409, f'This band needs refits. POST {{"kind": "bootstrap"}} to {path}, and wait for it.'
                )
            errors = read_table(session, analysis, "errors")[f"{self.query.aggregate}_error"]
        self.meta["bootstrap"] = {"id": analysis.job_id, **analysis.request}
        return errors.to_numpy().reshape(-1, len(served.characteristics))
