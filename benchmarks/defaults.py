"""The default premia on real panels and under real noise, through HTTP.

YARDSTICK holds peers.py and real_noise.py, REAL the US panel, and DATA china_wide.parquet and us_portfolios.parquet.
"""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from types import ModuleType
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.common import measured, service
from benchmarks.report import Row, from_yardstick, show, timed
from benchmarks.truths import SEEDS
from crosscut_engine.arrays import ratio
from crosscut_engine.premia.significance import p_values
from crosscut_engine.premia.statistics import Monthly, summarise
from tests.support.servers import Api

app = typer.Typer(help=__doc__, add_completion=False)

# Defaults were tuned on the months before these.
SCORED_FROM = {"US": "2009-12", "US, largest 1,000": "2009-12", "china_wide": "2014-12", "us_portfolios": "1989-12"}
NOISE_PANELS = "US, largest 1,000", "china_wide"
BANDS = "calibrated", "rolling", "newey_west"
Only = Annotated[list[str] | None, typer.Option(help="Panels to run. Repeat it for several.")]


def real_panels(peers: ModuleType, real: Path, data: Path, names: list[str]) -> Iterator[tuple[str, pd.DataFrame]]:
    for name in names:
        path = real / "panel.parquet" if name.startswith("US") else data / f"{name}.parquet"
        yield name, peers.load(path, 1000 if "largest" in name else None)


def by_row(peers: ModuleType, panel: pd.DataFrame, served: pd.DataFrame) -> pd.DataFrame:
    """Served rows in the order of the panel's, with NaN where there is none."""
    keys = pd.DataFrame({"month": peers.months_of(panel), "asset": panel.asset.astype(str)})
    return keys.merge(served, how="left")


@app.command()
def forecasts(yardstick: Path, real: Path, data: Path, only: Only = None) -> None:
    """Beside ridge and LightGBM, on the same rows."""
    peers, rows = from_yardstick(yardstick, "peers"), []
    with service(workers=1) as api:
        for name, panel in real_panels(peers, real, data, only or list(SCORED_FROM)):
            api.upload("panel", panel)
            cost = measured(api, api.fit, "default", "panel", kind="premia")
            served = by_row(peers, panel, api.history("default/forecasts")).forecast.to_numpy()
            rows.append({"panel": name, "model": "default"} | peers.score(panel, served, SCORED_FROM[name]) | cost)
            for peer in (peers.ridge, peers.lightgbm):
                made: list[np.ndarray] = []
                seconds = timed(
                    lambda *given, made=made: made.append(peers.walk_forward(*given)), panel, SCORED_FROM[name], peer
                )
                figures = peers.score(panel, made[0], SCORED_FROM[name])
                rows.append({"panel": name, "model": peer.__name__, **figures, "seconds": round(seconds, 2)})
            api.wipe()
            print(*rows[-3:], sep="\n", flush=True)
    show("Out-of-sample forecasts. R² is in percent", rows)


@app.command()
def noise(yardstick: Path, real: Path, data: Path, only: Only = None, truths: list[str] | None = None) -> None:
    """Each of four truths, planted under a real panel's own noise, on three seeds."""
    peers, real_noise, rows = from_yardstick(yardstick, "peers"), from_yardstick(yardstick, "real_noise"), []
    with service() as api:
        for name, panel in real_panels(peers, real, data, only or list(NOISE_PANELS)):
            for truth, seed in product(truths or real_noise.TRUTHS, SEEDS):
                planted, _, gradient = real_noise.plant(panel, truth, seed)
                api.upload("panel", planted)
                api.fit_all("panel", {"default": {"kind": "premia"}, "ols": {"kind": "premia", "estimator": "ols"}})
                row = {"panel": name, "truth": truth, "seed": seed}
                row |= premium_errors(api, gradient.groupby(peers.months_of(panel)).median())
                if truth == "none":
                    row |= false_alarms(api)
                if truth == "shapes":
                    row |= planted_sensitivities(api, peers, panel, gradient, seed)
                rows.append(row)
                api.wipe()
                print(row, flush=True)
    show("Under real noise, by seed", rows, 2)
    means = pd.DataFrame(rows).drop(columns="seed").groupby(["panel", "truth"], sort=False).mean()
    show("The means over the seeds", means.reset_index(), 2)


def premium_errors(api: Api, medians: pd.DataFrame) -> Row:
    """In basis points, against the trailing 60-month mean of the true median premia."""
    truth = medians.rolling(60).mean().dropna()
    default, ols = (
        api.table(f"{name}/premia").pivot(index="month", columns="characteristic") for name in ("default", "ols")
    )
    errors = {
        name: (served.premium.loc[truth.index] - truth).stack() for name, served in (("default", default), ("ols", ols))
    }
    lower, upper = (default[side].loc[truth.index, truth.columns] for side in ("lower", "upper"))
    covered = ((lower <= truth) & (truth <= upper)).sum().sum() / lower.count().sum()
    return {name: 1e4 * np.sqrt(np.square(error).mean()) for name, error in errors.items()} | {
        "covered, %": 100 * covered
    }


def false_alarms(api: Api) -> Row:
    spreads = api.history("default/forecasts").groupby("month").forecast.std()
    shares = {f"{band}, %": api.table("default/premia", band=band).important.dropna().mean() for band in BANDS}
    return {"forecast spread, bp": 1e4 * np.sqrt(np.square(spreads).mean())} | {k: 100 * v for k, v in shares.items()}


def planted_sensitivities(api: Api, peers: ModuleType, panel: pd.DataFrame, gradient: pd.DataFrame, seed: int) -> Row:
    """Mean monthly correlations with the truth, over the last five years."""
    chosen = gradient.columns[np.random.default_rng(seed).permutation(gradient.shape[1])[[0, 1, 3, 4]]]
    first = peers.months_of(panel).unique()[-60]
    served = by_row(peers, panel, api.table("default/sensitivities", **{"from": first})[["month", "asset", *chosen]])
    months = served[served.month >= first].groupby("month")
    correlations = pd.DataFrame([month[chosen].corrwith(gradient.loc[month.index, chosen]) for _, month in months])
    return dict(zip(("product a", "product b", "tanh", "hinge"), correlations.fillna(0).mean(), strict=True))


@app.command()
def size(yardstick: Path, real: Path, draws: int = 200) -> None:
    """The share of the summary's p-values under 0.05, with nothing priced, among the largest 1,000 US stocks.

    Flipping the sign of a month's returns flips its slopes, so one fit gives the slopes of every draw of the signs.
    """
    panel, rows = from_yardstick(yardstick, "peers").load(real / "panel.parquet", 1000), []
    random = np.random.default_rng(SEEDS[0])
    with service() as api:
        api.upload("panel", panel)
        api.fit("default", "panel", kind="premia")
        for by in ({}, {"by": "size"}, {"by": "industry"}):
            slopes = served_slopes(api, by)
            for years in (6, 10, 20):
                months, found = np.arange(12 * years), []
                for _ in range(draws):
                    span = slopes[random.integers(len(slopes) - len(months)) + months]
                    summary = summarise(
                        Monthly(months, months, span * random.choice([-1, 1], (len(months), 1))), lags=0
                    )
                    t = ratio(summary.mean, summary.se)
                    found.append(np.column_stack([p_values(t, summary.refits), t])[np.isfinite(t)])
                p, t = np.vstack(found).T
                shares = {"p under 0.05": 100 * np.mean(p < 0.05), "t over 1.96": 100 * np.mean(np.abs(t) > 1.96)}
                rows.append({"by": by.get("by", "nothing"), "years": years} | shares)
    show("In percent of the tests", rows, 1)


def served_slopes(api: Api, by: dict[str, str]) -> np.ndarray:
    """The monthly slopes behind the summary, with a column for each characteristic and group."""
    names, newest = api.get("/v1/models/default").json()["characteristics"], api.table("default/forecasts").month[0]
    rows = pd.concat(api.table("default/premia/explain", characteristic=name, month=newest, **by) for name in names)
    return rows.pivot(index="month", columns=["characteristic", "group"] if by else "characteristic").raw.to_numpy(
        float
    )


if __name__ == "__main__":
    app()
