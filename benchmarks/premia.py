"""Premia, sensitivities and bands against known truth, through HTTP. YARDSTICK holds simulate.py."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer

from benchmarks.common import service
from benchmarks.report import Row, from_yardstick, show
from benchmarks.truths import SEEDS, Market, kinked, upload
from tests.support.servers import Api

app = typer.Typer(help=__doc__, add_completion=False)

PRICED = 8
JUDGED = ["c000", "c001", "c002", "c003"]


def fit(api: Api, market: Market, label: str, **spec: object) -> str:
    api.fit(f"{market.name}-{label}", market.name, kind="premia", **spec)
    return f"{market.name}-{label}"


def premium_errors(api: Api, market: Market) -> list[Row]:
    """Root mean square, in basis points, over the months that have 60 raw premia behind them."""
    truth = market.median_gradients.rolling(60).mean().dropna()
    errors = {"zero": truth}
    for estimator in ("ols", "lasso", "nn-j1-m"):
        served = api.table(f"{fit(api, market, estimator, estimator=estimator)}/premia")
        errors[estimator] = served.pivot(index="month", columns="characteristic").premium.loc[truth.index] - truth
    parts = {"all": slice(None), "c000 to c007": slice(PRICED), "the rest": slice(PRICED, None)}
    return [
        {"estimate": name}
        | {part: 1e4 * np.sqrt(np.square(error.to_numpy()[:, at]).mean()) for part, at in parts.items()}
        for name, error in errors.items()
    ]


def sensitivity_correlations(api: Api, market: Market, model: str) -> Row:
    """The mean over served months. A month whose sensitivities do not vary scores zero."""
    scores = []
    for month, served in api.history(f"{model}/sensitivities").groupby("month"):
        truth = pd.DataFrame(market.months[month].gradient[:, :4], market.months[month].ids.astype(str), JUDGED)
        varying = served.set_index("asset")[JUDGED].loc[:, lambda frame: frame.nunique() > 1]
        scores.append(varying.corrwith(truth).fillna(0))
    return pd.DataFrame(scores).mean().to_dict()


def band_shares(api: Api, market: Market) -> Row:
    """Of the rows that have a band, in percent."""
    model, row = f"{market.name}-nn-j1-m", {}
    for band in ("rolling", "newey_west"):
        rows = api.table(f"{model}/premia", band=band).dropna(subset="important")
        important = rows.important.astype(bool)
        row |= {
            f"{band}, all": important.mean(),
            f"{band}, c000 to c007": important[rows.characteristic < "c008"].mean(),
        }
    rows = api.table(f"{model}/premia", band="newey_west", multiplier=2).dropna(subset="lower")
    gradients = pd.DataFrame(
        [month.gradient.mean(axis=0) for month in market.months.values()], *market.median_gradients.axes
    )
    # The debiased series begins with the first month that is served.
    truth = (
        gradients[12:]
        .rolling(60, min_periods=1)
        .mean()
        .stack()
        .loc[list(zip(rows.month, rows.characteristic, strict=True))]
    )
    covered = (rows.lower <= truth.to_numpy()) & (truth.to_numpy() <= rows.upper)
    row |= {"covered, all": covered.mean(), "covered, c000 to c007": covered[rows.characteristic < "c008"].mean()}
    return {name: 100 * share for name, share in row.items()}


@app.command()
def accuracy(yardstick: Path) -> None:
    """240 months, 1,500 assets and 49 characteristics."""
    simulate, errors, bands, correlations = from_yardstick(yardstick), [], [], []
    with service() as api:
        for seed in SEEDS:
            market = upload(api, simulate, f"signal{seed}", simulate.simulate(240, 1500, 49, seed), seed)
            errors += [{"seed": seed} | row for row in premium_errors(api, market)]
            long = sensitivity_correlations(api, market, fit(api, market, "long", window_months=60))
            correlations.append({"seed": seed} | long)
            noise = upload(api, simulate, f"noise{seed}", simulate.simulate(240, 1500, 49, seed, signal=0), seed)
            fit(api, noise, "nn-j1-m")
            bands += [{"signal": signal, "seed": seed} | band_shares(api, m) for signal, m in ((1, market), (0, noise))]
        show("Error of the premium", errors, 2)
        show("Sensitivities with window_months 60", correlations, 2)
        show("Bands", bands, 1)
        market = upload(api, simulate, "kinked", kinked(simulate, 240, 1500, 49, SEEDS[0]), SEEDS[0])
        show("Error of the premium, kinked truth", premium_errors(api, market), 2)
        models = ["kinked-nn-j1-m", fit(api, market, "long", window_months=60)]
        show(
            "Sensitivities, kinked truth", [{"model": m} | sensitivity_correlations(api, market, m) for m in models], 2
        )


@app.command()
def paper_size(yardstick: Path) -> None:
    """4,500 assets and 103 characteristics: sensitivities on three seeds."""
    simulate, correlations = from_yardstick(yardstick), []
    with service() as api:
        for seed in SEEDS:
            months = simulate.simulate(240 if seed == SEEDS[0] else 120, 4500, 103, seed)
            market = upload(api, simulate, f"paper{seed}", months, seed)
            api.fit(market.name, market.name, kind="premia")
            correlations.append(
                {"seed": seed, "months": len(months)} | sensitivity_correlations(api, market, market.name)
            )
        show("Sensitivities with the default spec", correlations, 2)


if __name__ == "__main__":
    app()
