"""Premia, sensitivities and bands against known truth, through HTTP. YARDSTICK holds simulate.py."""

from itertools import product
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
    for estimator in ("ols", "lasso", "ridge", "pooled"):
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
    """Of the default's rows that have 60 months behind them, in percent."""
    truth = market.median_gradients.rolling(60).mean().dropna().stack()
    rows = api.table(f"{market.name}-pooled/premia").set_index(["month", "characteristic"]).loc[truth.index]
    priced = rows.index.get_level_values(1) < "c008"
    shares = {
        "covered": ((rows.lower <= truth) & (truth <= rows.upper)).mean(),
        "c000 to c007 important": rows.important[priced].mean(),
        "the rest important": rows.important[~priced].mean(),
    }
    return {name: 100 * share for name, share in shares.items()}


@app.command()
def accuracy(yardstick: Path) -> None:
    """240 months, 1,500 assets and 49 characteristics, on the simulator's truth and on the kinked one."""
    simulate, errors, others = from_yardstick(yardstick), [], []
    with service() as api:
        for truth, seed in product(("simulator", "kinked"), SEEDS):
            months = (
                kinked(simulate, 240, 1500, 49, seed) if truth == "kinked" else simulate.simulate(240, 1500, 49, seed)
            )
            market, case = upload(api, simulate, truth, months, seed), {"truth": truth, "seed": seed}
            errors += [case | row for row in premium_errors(api, market)]
            others.append(case | band_shares(api, market) | sensitivity_correlations(api, market, f"{truth}-pooled"))
            api.wipe()
    show("Error of the premium", errors, 2)
    show("The default's band, and its sensitivities", others, 2)


@app.command()
def paper_size(yardstick: Path) -> None:
    """120 months, 4,500 assets and 103 characteristics: sensitivities on three seeds."""
    simulate, correlations = from_yardstick(yardstick), []
    with service() as api:
        for seed in SEEDS:
            months = simulate.simulate(120, 4500, 103, seed)
            market = upload(api, simulate, f"paper{seed}", months, seed)
            api.fit(market.name, market.name, kind="premia")
            correlations.append({"seed": seed} | sensitivity_correlations(api, market, market.name))
            api.wipe()
        show("Sensitivities with the default spec", correlations, 2)


if __name__ == "__main__":
    app()
