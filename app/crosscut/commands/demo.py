"""Both kinds of fit on a simulated panel, through the same routes that any client uses."""

from functools import partial
from typing import Any

from rich.console import Console
from rich.table import Table

from crosscut.client import Client
from crosscut.commands.embedded import Embedded
from crosscut.commands.sample import delivered, simulated_months
from crosscut_engine.simulation import CHARACTERISTICS, SLOPES

PANEL, PREMIA, POLICY = "demo", "demo-premia", "demo-policy"
SPECS: dict[str, dict[str, Any]] = {PREMIA: {"kind": "premia"}, POLICY: {"kind": "policy"}}
MONTHS, ASSETS = 133, 500
SHOWN = 5


def run_demo(service: Embedded) -> None:
    console = Console(highlight=False)
    with service.client() as api:
        console.print(f"Fitting premia and a policy on {MONTHS} simulated months of {ASSETS} assets.")
        api.ensure("panels", PANEL, lambda: api.upload(PANEL, delivered(simulated_months(MONTHS, ASSETS))))
        for name, spec in SPECS.items():
            api.ensure("models", name, partial(api.fit, name, PANEL, spec))
        for show in (_premia, _weights, _performance):
            console.print(show(api))
    console.print("Try next:")
    print(f"  open {service.url}/dashboard/#/models/{PREMIA}/premia")
    for path in (f"{PREMIA}/premia?characteristic=value", f"{PREMIA}/sensitivities", f"{POLICY}/weights?format=csv"):
        print(f"  curl -H \"Authorization: Bearer {service.key_in_shell}\" '{service.url}/v1/models/{path}'")
    print("Still serving. Ctrl-C stops it.", flush=True)


def _table(title: str, first: str, *numeric: str) -> Table:
    table = Table(first, title=title, title_justify="left", min_width=len(title))
    for name in numeric:
        table.add_column(name, justify="right")
    return table


def _premia(api: Client) -> Table:
    rows = api.premia(PREMIA).to_dicts()[-len(CHARACTERISTICS) :]
    title = f"Risk premia at {rows[0]['month']}, in basis points a month"
    table = _table(title, "characteristic", "premium", "lower", "upper", "true slope", "priced")
    for row in rows:
        values = row["premium"], row["lower"], row["upper"], SLOPES.get(row["characteristic"], 0)
        table.add_row(row["characteristic"], *(f"{1e4 * value:.1f}" for value in values), "yes" * row["important"])
    return table


def _weights(api: Client) -> Table:
    rows = sorted(api.weights(POLICY).to_dicts(), key=lambda row: -row["weight"])
    table = _table(f"Largest and smallest weights to hold in {rows[0]['holding_month']}", "asset", "weight")
    for row in rows[:SHOWN] + rows[-SHOWN:]:
        table.add_row(row["asset"], f"{row['weight']:.2%}")
    return table


def _performance(api: Client) -> Table:
    table = _table(
        "Out-of-sample performance net of costs, a month", "portfolio", "mean", "volatility", "Sharpe (a year)"
    )
    for row in api.performance(POLICY).to_dicts():
        if row["basis"] == "net":
            table.add_row(row["portfolio"], f"{row['mean']:.2%}", f"{row['volatility']:.2%}", f"{row['sharpe']:.2f}")
    return table
