"""Policies against known truth, through HTTP: 420 months, 1,422 assets and 157 characteristics.

YARDSTICK holds simulate.py. Utility is the simulator's expected utility of the served weights.
"""

from pathlib import Path
from types import ModuleType

import pandas as pd
import typer

from benchmarks.common import service
from benchmarks.report import Row, from_yardstick, show
from benchmarks.truths import SEEDS, Market, kinked, upload
from tests.support.servers import Api

app = typer.Typer(help=__doc__, add_completion=False)

SIZE = 420, 1422, 157


def judge(api: Api, simulate: ModuleType, market: Market, label: str, **spec: object) -> Row:
    model = f"{market.name}-{label}"
    api.fit(model, market.name, kind="policy", **spec)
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


@app.command()
def utility(yardstick: Path) -> None:
    """Deep against linear, without and with costs, on three seeds. On the first, limits too."""
    simulate, rows = from_yardstick(yardstick), []
    with service() as api:
        for seed in SEEDS:
            market = upload(api, simulate, f"seed{seed}", simulate.simulate(*SIZE, seed), seed)
            rows += both(api, simulate, market)
            rows.append(judge(api, simulate, market, "linear-costs", network="linear", costs=True))
            if seed == SEEDS[0]:
                rows.append(judge(api, simulate, market, "deep-costs", costs=True))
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
