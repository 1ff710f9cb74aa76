"""The five bands. Each gives a group's columns for some months, which carry the last band known."""

from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from crosscut.analyses.store import newest_analysis, read_table
from crosscut.problems import ProblemError
from crosscut.results.reading import AggregateQuery, Reading
from crosscut.web.tables import month_column
from crosscut_engine.arrays import Floats, Integers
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


class SmoothedQuery(AggregateQuery):
    smoothing: Smoothing = Field("rolling", description="The mean of the last 60 months, or of all so far.")


class PremiaQuery(SmoothedQuery):
    band: Literal["rolling", "newey_west", "bootstrap", "resample", "percentile"] = "rolling"
    multiplier: float = Field(3, gt=0, le=100, description="The band's half-width, in standard deviations.")
    lags: int | None = Field(None, ge=0, le=23, description=f"For `newey_west`. By default, {DEBIASED_LAGS}.")

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.lags is not None and self.band != "newey_west":
            raise ValueError("only band=newey_west takes `lags`")
        if self.band == "percentile" and self.multiplier not in PERCENTILE_MULTIPLIERS:
            raise ValueError("band=percentile takes a `multiplier` of 1, 2 or 3")
        if self.band == "bootstrap" and self.by:
            raise ValueError("band=bootstrap is for all assets together. Remove `by`, or use band=resample")
        return self


class Bands:
    def __init__(self, reading: Reading, query: PremiaQuery, months: Integers) -> None:
        self.reading, self.query, self.months = reading, query, months
        self.lags = DEBIASED_LAGS if query.lags is None else query.lags
        self.meta: dict[str, Any] = query.model_dump(include={"aggregate", "smoothing", "band", "multiplier"})
        match query.band:
            case "rolling":
                self.meta["band_months"] = band_months(reading.served.spec)
            case "newey_west":
                self.meta["lags"] = self.lags
            case "bootstrap":
                self._bootstrap = self._read_bootstrap()

    def columns(self, group: str) -> dict[str, Any]:
        query, months = self.query, self.months
        raw = self.reading.series(query.aggregate, group)
        premium, known_at, more = smooth(raw, query.smoothing), raw.carried(raw.known_at, months), {}
        if query.band == "newey_west":
            series = self.reading.series("debiased", group)
            mean = smooth(series, query.smoothing)
            ends = self._around(mean, debiased_error(series, query.smoothing, self.lags))
            lower, upper, more["debiased"] = (series.carried(values, months) for values in (*ends, mean))
            known_at = np.fmax(known_at, series.carried(series.known_at, months))
        else:
            lower, upper = (raw.carried(values, months) for values in self._in_sample(raw, premium, group))
        # Only these two bands measure anything that could support the claim.
        judged = np.isfinite(lower) & (query.band in ("rolling", "newey_west"))
        important = pl.Series(((lower > 0) | (upper < 0)).ravel()).scatter(np.flatnonzero(~judged), None)
        return {
            "raw": raw.own(months),
            "premium": raw.carried(premium, months),
            "lower": lower,
            "upper": upper,
            "important": important,
            "known_at": month_column(known_at.astype(int).repeat(len(self.reading.names))),
            **more,
        }

    def _in_sample(self, raw: Monthly, premium: Floats, group: str) -> tuple[Floats, Floats]:
        query, reading = self.query, self.reading
        if query.band == "rolling":
            return self._around(premium, rolling_deviation(raw, reading.served.spec))
        if query.band == "bootstrap":
            return self._around(raw.values, self._bootstrap[: len(raw.months), reading.columns])
        if query.band == "resample":
            return self._around(raw.values, reading.series(f"{query.aggregate}_error", group).values)
        lower, upper = (reading.series(f"{side}_{query.multiplier:.0f}", group).values for side in ("lower", "upper"))
        return lower, upper

    def _around(self, centre: Floats, deviation: Floats) -> tuple[Floats, Floats]:
        return centre - self.query.multiplier * deviation, centre + self.query.multiplier * deviation

    def _read_bootstrap(self) -> Floats:
        """(months that a window was fitted on, characteristics)"""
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
