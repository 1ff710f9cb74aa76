"""The real US panel, through HTTP. FOLDER holds the panel.parquet and raw.csv that real_panel.py writes."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer

from benchmarks.common import measured, service
from benchmarks.report import show
from crosscut_engine.premia.estimators import ESTIMATORS
from tests.support import reference

app = typer.Typer(help=__doc__, add_completion=False)

FITS = {
    "ols": {"kind": "premia", "estimator": "ols"},
    "nn-j1-m": {"kind": "premia", "estimator": "nn-j1-m"},
    "pooled": {"kind": "premia"},
    "linear": {"kind": "policy", "network": "linear"},
    "deep": {"kind": "policy"},
}
FLAT_COST = 0.001
FACTOR_FILES = {"five": "F-F_Research_Data_5_Factors_2x3.csv", "momentum": "F-F_Momentum_Factor.csv"}
STATISTICS = ["utility", "mean_abs_weight", "max_weight", "min_weight", "shorts", "share_zero", "turnover", "mean"]
STATISTICS += ["volatility", "training_volatility", "skewness", "excess_kurtosis", "sharpe", "alpha", "alpha_se"]
STATISTICS += ["utility_difference_lower", "utility_difference_upper"]


@app.command()
def fits(folder: Path) -> None:
    """Time and memory of both uploads and four fits, and each route's speed."""
    with service() as api:
        panel, raw = ((folder / name).read_bytes() for name in ("panel.parquet", "raw.csv"))
        rows = [
            {"job": "upload Parquet"} | measured(api, api.upload, "real", panel),
            {"job": "upload CSV"} | measured(api, api.upload, "raw", raw, timing="lagged", unit="percent"),
        ]
        rows += [{"job": name} | measured(api, api.fit, name, "real", **spec) for name, spec in FITS.items()]
        show("Jobs", rows)


@app.command()
def agreement(folder: Path) -> None:
    """OLS premia over the returns of 2003 to 2021, against pandas and statsmodels."""
    frame, rows = pd.read_parquet(folder / "panel.parquet").astype({"date": str}).query("date >= '2002-12'"), []
    with service() as api:
        api.upload("real", (folder / "panel.parquet").read_bytes())
        for refit, period in {"month": "month", "calendar_year": "year"}.items():
            api.fit(refit, "real", kind="premia", estimator="ols", refit=refit)
            served = api.table(f"{refit}/premia/summary", **{"from": "2002-12"}).set_index("characteristic")["mean"]
            gap = np.abs(served - reference.pooled_slopes(frame, served.index.tolist(), period).mean()).max()
            rows.append({"refit": refit, **1e4 * served[["size", "mom1m"]], "largest gap": f"{1e4 * gap:.0e}"})
    show("Premia, in basis points a month", rows, 1)


@app.command()
def estimators(folder: Path, only: Annotated[list[str] | None, typer.Option()] = None) -> None:
    """Kapetanios and Kempf's table 3, or the estimators that `--only` names, from 2009-12."""
    names = only or [name for name in ESTIMATORS if not ("-w" in name and "-j" in name)]
    with service() as api:
        api.upload("real", (folder / "panel.parquet").read_bytes())
        seconds = [measured(api, api.fit, name, "real", kind="premia", estimator=name)["seconds"] for name in names]
        table = api.table(api.analyse(names[0], kind="evaluation", compare=names, **{"from": "2009-12"}))
        spreads = [1e4 * api.table(f"{name}/premia").groupby("characteristic").raw.std().mean() for name in names]
    r2 = 100 * table[["r2", "cross_sectional_r2", "no_signal_r2", "predictive_r2"]]
    table = pd.concat([table[["model", "ic", "ic_se"]], r2], axis=1)
    show("Out of sample. R² is in percent", table.assign(raw_deviation=spreads, seconds=seconds), 3)


@app.command()
def policies(folder: Path, french: Path) -> None:
    """Simon, Weibels and Zimmermann's tables 1 to 3. FRENCH holds the five-factor and momentum files."""
    cases = {
        "gross": {"costs": False, "max_short": None},
        "long-only": {"costs": False, "long_only": True},
        "costs": {"costs": FLAT_COST, "max_short": 1},
    }
    with service() as api:
        api.upload("real", (folder / "panel.parquet").read_bytes())
        for name, file in FACTOR_FILES.items():
            api.upload_factors(name, (french / file).read_bytes())
        for case, spec in cases.items():
            for network in ("linear", "deep"):
                seconds = measured(api, api.fit, f"{network}-{case}", "real", kind="policy", network=network, **spec)
                print(network, case, seconds, flush=True)
            table = api.table(
                f"deep-{case}/performance", compare=f"linear-{case}", factors=list(FACTOR_FILES), cost=FLAT_COST
            )
            table = table.set_index(table.model.fillna(table.portfolio))
            shown = table[table.basis == ("net" if case == "costs" else "gross")][STATISTICS]
            show(case, shown.assign(net_utility=table.utility[table.basis == "net"]).T.reset_index())


if __name__ == "__main__":
    app()
