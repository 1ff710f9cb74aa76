"""Both kinds of fit on a simulated panel, through the same routes that any client uses."""

import io
import sys
import time
from typing import Any

import httpx
import numpy as np
import polars as pl
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from crosscut.commands.embedded import Embedded
from crosscut_engine.months import format_month
from crosscut_engine.simulation import CHARACTERISTICS, SLOPES, simulate

PANEL, PREMIA, POLICY = "demo", "demo-premia", "demo-policy"
# Eight characteristics need fewer draws than the default.
SPECS = {PREMIA: {"kind": "premia", "search": {"draws": 16}}, POLICY: {"kind": "policy"}}
MONTHS, ASSETS = 133, 500
SHOWN = 5


def run_demo(service: Embedded) -> None:
    console = Console(highlight=False)
    headers = {"Authorization": f"Bearer {service.key}"}
    with httpx.Client(base_url=f"{service.url}/v1", headers=headers, timeout=60, trust_env=False) as api:
        with Progress(console=console) as progress:
            upload = api.post(f"/panels/{PANEL}", files={"file": _panel()})
            _follow(api, service, progress, f"Uploading {MONTHS} months of {ASSETS} assets", upload, f"/panels/{PANEL}")
            for name, spec in SPECS.items():
                fit = api.post("/models", json={"name": name, "panel": PANEL, "spec": spec})
                _follow(api, service, progress, f"Fitting {name}", fit, f"/models/{name}")
        for show in (_premia, _weights, _performance):
            console.print(show(api))
    console.print("Try next:")
    for path in (f"{PREMIA}/premia?characteristic=value", f"{PREMIA}/sensitivities", f"{POLICY}/weights?format=csv"):
        print(f"  curl -H \"Authorization: Bearer {service.key_in_shell}\" '{service.url}/v1/models/{path}'")
    print("Still serving. Ctrl-C stops it.", flush=True)


def _panel() -> bytes:
    months = [
        pl.from_numpy(month.characteristics, CHARACTERISTICS).with_columns(
            date=pl.lit(format_month(month.month)), asset=month.ids, ret_next=month.returns, mktcap=month.market_cap
        )
        for month in simulate(MONTHS, ASSETS)
    ]
    # The newest month is live: its returns have not happened yet.
    months[-1] = months[-1].with_columns(ret_next=np.nan)
    buffer = io.BytesIO()
    pl.concat(months).write_parquet(buffer)
    return buffer.getvalue()


def _follow(
    api: httpx.Client, service: Embedded, progress: Progress, label: str, submitted: httpx.Response, made: str
) -> None:
    bar = progress.add_task(label, total=None)
    if submitted.status_code == httpx.codes.CONFLICT:
        # An earlier demo in this store submitted the same job. If it was interrupted, the workers resume it.
        while api.get(made).status_code == httpx.codes.CONFLICT:
            service.processes.check()
            time.sleep(0.3)
        return progress.update(bar, completed=1, total=1)
    job = submitted.raise_for_status().json()
    while job["state"] in ("queued", "running"):
        service.processes.check()
        job = api.get(f"/jobs/{job['id']}", params={"wait": 0.3}).raise_for_status().json()
        progress.update(bar, completed=job["progress"]["done"], total=job["progress"]["total"])
    if job["state"] != "succeeded":
        sys.exit(f"{label}: the job {job['state']}. {(job['error'] or {}).get('detail', '')}")
    return None


def _rows(api: httpx.Client, path: str) -> list[dict[str, Any]]:
    return api.get(f"/models/{path}").raise_for_status().json()["data"]


def _table(title: str, first: str, *numeric: str) -> Table:
    table = Table(first, title=title, title_justify="left", min_width=len(title))
    for name in numeric:
        table.add_column(name, justify="right")
    return table


def _premia(api: httpx.Client) -> Table:
    rows = _rows(api, f"{PREMIA}/premia")[-len(CHARACTERISTICS) :]
    title = f"Risk premia at {rows[0]['month']}, in basis points a month"
    table = _table(title, "characteristic", "premium", "lower", "upper", "true slope")
    for row in rows:
        values = row["premium"], row["lower"], row["upper"], SLOPES.get(row["characteristic"], 0)
        table.add_row(row["characteristic"], *(f"{1e4 * value:.1f}" for value in values))
    return table


def _weights(api: httpx.Client) -> Table:
    rows = sorted(_rows(api, f"{POLICY}/weights"), key=lambda row: -row["weight"])
    table = _table(f"Largest and smallest weights to hold in {rows[0]['holding_month']}", "asset", "weight")
    for row in rows[:SHOWN] + rows[-SHOWN:]:
        table.add_row(row["asset"], f"{row['weight']:.2%}")
    return table


def _performance(api: httpx.Client) -> Table:
    table = _table("Out-of-sample performance, a month", "portfolio", "mean", "volatility", "Sharpe (a year)")
    for row in _rows(api, f"{POLICY}/performance"):
        if row["basis"] == "gross":
            table.add_row(row["portfolio"], f"{row['mean']:.2%}", f"{row['volatility']:.2%}", f"{row['sharpe']:.2f}")
    return table
