"""What every benchmark shares. Like the engine's benchmark, it needs none of the server's libraries."""

import importlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

Row = dict[str, Any]


def from_yardstick(yardstick: Path, name: str = "simulate") -> ModuleType:
    sys.path.insert(0, str(yardstick))
    return importlib.import_module(name)


def simulated_panel(
    yardstick: Path, months: int, assets: int, characteristics: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The panel, and its true premia. No speed was tuned on this seed."""
    simulate = from_yardstick(yardstick)
    return simulate.to_frames(simulate.simulate(months, assets, characteristics, seed=1), seed=1)


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def show(title: str, rows: list[Row] | pd.DataFrame, digits: int = 4) -> None:
    table = pd.DataFrame(rows).round(digits).astype(object).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)
