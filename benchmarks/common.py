"""A service to measure, a stopwatch that also watches memory, and Markdown output."""

import importlib
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import pandas as pd
import psutil

from tests.support import servers
from tests.support.panels import simulated_frame
from tests.support.servers import Api

Row = dict[str, Any]


def simulator(yardstick: Path) -> ModuleType:
    sys.path.insert(0, str(yardstick))
    return importlib.import_module("simulate")


@contextmanager
def service(workers: int = 2, **settings: object) -> Iterator[Api]:
    """Empty. On Postgres and Redis if the tests' two variables are set."""
    column = "deployed" if servers.POSTGRES_URL and servers.REDIS_URL else "embedded"
    with TemporaryDirectory() as folder, servers.start(column, folder, workers=workers, **settings) as api:
        # A worker's first seconds go on loading libraries.
        api.upload("warm", simulated_frame(months=26))
        api.fit("warm", "warm", kind="premia", search={"draws": 2})
        api.wipe()
        yield api


def timed(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def measured(api: Api, work: Callable[..., object], *arguments: Any, **options: Any) -> Row:
    """Seconds, and the peak resident memory of the largest of the service's processes and of all together."""
    family = [psutil.Process(process.pid) for process in api.processes]
    family += [child for process in family for child in process.children(recursive=True)]
    samples, done = [[0]], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                samples.append([process.memory_info().rss for process in family])

    threading.Thread(target=watch, daemon=True).start()
    seconds = timed(work, *arguments, **options)
    done.set()
    largest, total = (round(max(map(combine, samples)) / 2**20) for combine in (max, sum))
    return {
        "seconds": round(seconds, 2),
        "largest process, MB": largest,
        "all processes, MB": total,
    }


def time_reads(api: Api, paths: list[str]) -> list[Row]:
    rows = []
    for path in paths:
        seconds = []
        for _ in range(6):
            start = time.perf_counter()
            response = api.get(f"/v1/models/{path}").raise_for_status()
            seconds.append(time.perf_counter() - start)
        first, later = round(1000 * seconds[0]), round(1000 * statistics.median(seconds[1:]))
        rows.append({"GET": f"`{path}`", "rows": len(response.json()["data"]), "first, ms": first, "again, ms": later})
    return rows


def show(title: str, rows: list[Row] | pd.DataFrame, digits: int = 4) -> None:
    table = pd.DataFrame(rows).round(digits).astype(object).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(f"\n{title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n", flush=True)
