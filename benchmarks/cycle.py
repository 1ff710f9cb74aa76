"""A large upload, and one turn of the monthly cycle, through HTTP."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import typer

from benchmarks.common import measured, service
from benchmarks.report import Row, show, simulated_panel, timed

app = typer.Typer(help=__doc__, add_completion=False)

ASSETS, CHARACTERISTICS, MISSING = 5556, 94, 0.28


def write_gu_kelly_xiu(path: Path, months: int) -> None:
    """Random values, in the shape of their file."""
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        for month in range(months):
            values = random.standard_normal((ASSETS, CHARACTERISTICS - 1)).round(9)
            values[random.random(values.shape) < MISSING] = np.nan
            pl.from_numpy(values).fill_nan(None).select(
                pl.Series("permno", 10_000 + 20 * month + np.arange(ASSETS)),
                pl.lit(f"{1957 + month // 12}{month % 12 + 1:02d}28").alias("DATE"),
                pl.Series("mvel1", random.lognormal(12, 2, ASSETS).round(3)),
                pl.all(),
                pl.Series("RET", random.normal(0, 0.1, ASSETS).round(6)),
                pl.Series("sic2", random.integers(10, 80, ASSETS).astype(float)),
            ).write_csv(file, include_header=not month)


@app.command()
def ingest() -> None:
    """A CSV file shaped like Gu, Kelly and Xiu's, and a tenth of it, beside pandas.read_csv."""
    rows = []
    for months in (72, 720):
        with TemporaryDirectory() as folder, service() as api:
            write_gu_kelly_xiu(path := Path(folder, "panel.csv"), months)
            theirs = min(timed(pd.read_csv, path) for _ in range(2))
            with path.open("rb") as file:
                ours = measured(api, api.upload, "panel", file, timing="lagged")
            size = {"rows": months * ASSETS, "MB": round(path.stat().st_size / 1e6)}
            rows.append(size | ours | {"pandas, s": theirs, "ratio": ours["seconds"] / theirs})
    show("Upload and ingest", rows, 1)


@app.command()
def month(yardstick: Path) -> None:
    """At the papers' sizes, with no window due: append a month as CSV, refit, and read the result."""
    rows: list[Row] = []
    cases = {"policy": ((423, 1422, 157), "weights"), "premia": ((243, 4500, 103), "forecasts")}
    with service() as api:
        for kind, (size, route) in cases.items():
            panel = simulated_panel(yardstick, *size)[0]
            # As it happens in life: a month arrives with the returns that close the month before.
            panel["ret"] = panel.groupby("asset").ret_next.shift()
            *_, second_last, last = (rows for _, rows in panel.drop(columns="ret_next").groupby("date"))
            api.upload(kind, panel[panel.date < second_last.date.iloc[0]].drop(columns="ret_next"), timing="same")
            api.fit(kind, kind, kind=kind)
            for new in (second_last, last):
                file, start = new.to_csv(index=False), time.perf_counter()
                api.append(kind, file)
                appended, (refit,) = time.perf_counter(), api.refit(kind)
                assert api.get(f"/v1/models/{kind}/{route}").json()["data"][0]["month"] == str(new.date.iloc[0])[:7]
                seconds = {"append, s": appended - start, "in all, s": time.perf_counter() - start}
                scored = timed(lambda: api.post(f"/v1/models/{kind}/score", files={"file": file}).raise_for_status())  # noqa: B023
                rows.append({"model": kind, "trained": refit["trained_windows"], **seconds, "score, s": scored})
    show("One month", rows, 2)


if __name__ == "__main__":
    app()
