"""Policies through HTTP: the default on real panels, and deep against linear on simulated ones.

YARDSTICK holds simulate.py, peers.py and real_noise.py. Simulated panels have 420 months, 1,422 assets and 157
characteristics, and utility there is the simulator's expected utility of the served weights.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Annotated

import pandas as pd
import typer

from benchmarks.common import service
from benchmarks.report import Row, from_yardstick, show
from benchmarks.truths import SEEDS, Market, kinked, upload
from tests.support.servers import Api

app = typer.Typer(help=__doc__, add_completion=False)

SIZE = 420, 1422, 157
# The paper's policy, with no costs and no short budget. A case changes what it names.
UNCONSTRAINED = {"costs": False, "max_short": None}
COST = 0.002


def judge(api: Api, simulate: ModuleType, market: Market, label: str, **spec: object) -> Row:
    model = f"{market.name}-{label}"
    api.fit(model, market.name, kind="policy", **UNCONSTRAINED | spec)
    months, weights, exposures = [], [], []
    for name, served in api.history(f"{model}/weights").groupby("month"):
        months.append(month := market.months[name])
        weights.append(served.set_index("asset").weight[month.ids.astype(str)].to_numpy())
        exposures.append(weights[-1] @ month.scores[:, 1])
    utility, returns = simulate.expected_utility(months, weights), api.table(f"{model}/returns")
    equal = simulate.expected_utility(months, [0 * w + 1 / len(w) for w in weights])
    net, c001 = utility - (returns.gross - returns.net).mean(), pd.Series(exposures).mean()
    row = {"panel": market.name, "policy": label, "utility": utility, "net": net, "c001": c001, "benchmark": equal}
    print(row, flush=True)
    return row


def both(api: Api, simulate: ModuleType, market: Market, label: str = "", **spec: object) -> list[Row]:
    return [judge(api, simulate, market, network + label, network=network, **spec) for network in ("linear", "deep")]


def real_panels(real: Path, data: Path, yardstick: Path) -> dict[str, Callable[[], pd.DataFrame]]:
    """A loader for each panel, by name. Those that start with `none` keep a panel's noise, and have nothing priced."""
    load, plant = from_yardstick(yardstick, "peers").load, from_yardstick(yardstick, "real_noise").plant
    panels: dict[str, Callable[[], pd.DataFrame]] = {
        "us": partial(load, real / "panel.parquet"),
        "largest": partial(load, real / "panel.parquet", 1000),
        "china": partial(load, data / "china_wide.parquet"),
        "portfolios": partial(load, data / "us_portfolios.parquet"),
    }

    def unpriced(name: str, seed: int) -> pd.DataFrame:
        return plant(panels[name](), "none", seed)[0]

    noise = {f"none-{name}-{seed}": partial(unpriced, name, seed) for name in ("largest", "china") for seed in SEEDS}
    return panels | noise


def traded(api: Api, model: str) -> Row:
    """Net utility beside the benchmark's, and turnover in the months of a refit beside that in the others."""
    windows = api.get(f"/v1/models/{model}").json()["windows"]
    net = api.table(f"{model}/performance", cost=COST).query("basis == 'net'").set_index("portfolio")
    # The first month trades from cash.
    turnover = api.table(f"{model}/returns").set_index("month").turnover[1:]
    refit = turnover.index.isin([window["known_at"] for window in windows])
    return {
        "months": net.months["policy"],
        "tilted windows": f"{sum(window['fit']['form'] != 'benchmark' for window in windows)} of {len(windows)}",
        "net utility": net.utility["policy"],
        "benchmark's": net.utility["equal"],
        "difference from": net.utility_difference_lower["equal"],
        "to": net.utility_difference_upper["equal"],
        "net Sharpe": net.sharpe["policy"],
        "shorts": net.shorts["policy"],
        "turnover": turnover[~refit].mean(),
        "at refits": turnover[refit].mean(),
        "largest at a refit": turnover[refit].max(),
    }


def distance(api: Api, first: str, second: str) -> float:
    """The sum of absolute differences between two models' weights, as a mean over months."""
    one, other = (api.history(f"{model}/weights").set_index(["month", "asset"]).weight for model in (first, second))
    return float((one - other).abs().groupby("month").sum().mean())


@app.command()
def default(
    real: Path,
    data: Path,
    yardstick: Path,
    only: Annotated[list[str] | None, typer.Option(help="Panels to run, by name.")] = None,
    reseed: Annotated[list[str] | None, typer.Option(help="Panels to fit with a second seed too.")] = None,
    workers: int = 2,
) -> None:
    """The default policy, net of 20 bp. REAL holds panel.parquet, and DATA china_wide and us_portfolios."""
    panels, rows = real_panels(real, data, yardstick), []
    with service(workers) as api:
        for name in only or panels:
            api.upload(name, panels[name]())
            api.fit(name, name, kind="policy")
            rows.append({"panel": name} | traded(api, name))
            if name in (reseed or []):
                api.fit(f"{name}-reseeded", name, kind="policy", seed=1)
                rows[-1]["between seeds"] = distance(api, name, f"{name}-reseeded")
            print(rows[-1], flush=True)
    show("The default policy", rows)


@app.command()
def utility(yardstick: Path, workers: int = 2) -> None:
    """The unconstrained policy, deep against linear, on three seeds."""
    simulate, rows = from_yardstick(yardstick), []
    with service(workers) as api:
        for seed in SEEDS:
            rows += both(api, simulate, upload(api, simulate, f"seed{seed}", simulate.simulate(*SIZE, seed), seed))
    show("Expected utility", rows)


@app.command()
def limits(yardstick: Path) -> None:
    """Deep against linear with costs and limits, on the first seed."""
    simulate, seed = from_yardstick(yardstick), SEEDS[0]
    with service() as api:
        market = upload(api, simulate, f"seed{seed}", simulate.simulate(*SIZE, seed), seed)
        rows = both(api, simulate, market, "-costs", costs=True)
        rows += both(api, simulate, market, "-long-only", long_only=True)
        rows += both(api, simulate, market, "-costs-budget", costs=True, max_short=1)
    show("Expected utility", rows)


@app.command()
def other_truths(yardstick: Path) -> None:
    """A linear truth and no signal, on three seeds, and a truth that is not quadratic."""
    simulate, rows = from_yardstick(yardstick), []
    with service() as api:
        for seed in SEEDS:
            for name, options in {"linear": {"linear": True}, "noise": {"signal": 0}}.items():
                rows += both(
                    api,
                    simulate,
                    upload(api, simulate, f"{name}{seed}", simulate.simulate(*SIZE, seed, **options), seed),
                )
        rows += both(api, simulate, upload(api, simulate, "kinked", kinked(simulate, *SIZE, SEEDS[0]), SEEDS[0]))
    show("Expected utility", rows)


if __name__ == "__main__":
    app()
