"""A service to measure, and a stopwatch that also watches its memory."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from benchmarks.report import Row, timed
from tests.support import servers
from tests.support.panels import simulated_frame
from tests.support.servers import Api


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


def processes_of(api: Api) -> list[psutil.Process]:
    parents = [psutil.Process(process.pid) for process in api.processes]
    return parents + [child for parent in parents for child in parent.children(recursive=True)]


def measured(api: Api, work: Callable[..., object], *arguments: Any, **options: Any) -> Row:
    """Seconds, and the peak resident memory of the largest of the service's processes and of all together."""
    family = processes_of(api)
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
