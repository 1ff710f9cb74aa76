"""Reading through the client and the command line, beside the bare HTTP call."""

import itertools
import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import httpx
import typer

from benchmarks.common import service
from benchmarks.reads import SIZES
from benchmarks.report import Row, show, simulated_panel, timed
from crosscut.client import Client
from crosscut.commands.output import Output
from tests.support.servers import CROSSCUT, KEY

READS = {
    "a month of weights": ("policy", "weights", {}),
    "a month of sensitivities": ("premia", "sensitivities", {}),
    "the history of one asset": ("premia", "sensitivities", {"asset": "10100"}),
    "the history of all premia": ("premia", "premia", {}),
    "all weights": ("policy", "weights", {"from": "1900-01"}),
    "all of a policy's sensitivities": ("policy", "sensitivities", {"from": "1900-01"}),
}
ROUNDS, SECONDS = (3, 60), 6


def compare(url: str, model: str, route: str, query: dict[str, str], cached: bool) -> Row:
    """Every side has its connection open, as after start-up. The commands write to the null device."""
    bare = httpx.Client(headers={"Authorization": f"Bearer {KEY}", "Accept-Encoding": "identity"}, timeout=600)
    pandas, polars = Client(url, KEY), Client(url, KEY, frames="polars")

    def get(format: str) -> None:
        following = httpx.URL(f"{url}/v1/models/{model}/{route}", params=query | {"format": format})
        while following:
            with bare.stream("GET", following) as reply:
                # CSV is passed on as it comes, and a frame needs the whole body.
                body = max(reply.iter_bytes(), key=len) if format == "csv" else reply.read()
            following = format == "json" and json.loads(body[body.rindex(b'"next":') + 7 : -1])
            # `next` has the host that the header named, which is not a real one.
            following = following and httpx.URL(url).copy_with(raw_path=httpx.URL(following).raw_path)

    def command(format: str) -> None:
        Output(format, Path(os.devnull)).result(polars, ["models", model, route], query)

    sides: dict[str, Callable[[], object]] = {
        **{f"bare {format}": partial(get, format) for format in ("parquet", "csv", "json")},
        "pandas": partial(pandas.read, model, route, **query),
        "polars": partial(polars.read, model, route, **query),
        **{format: partial(command, format) for format in ("parquet", "csv", "json", "table")},
    }
    seconds, start, hosts = {name: [] for name in sides}, time.monotonic(), itertools.count(1)
    while (rounds := len(seconds["pandas"])) < ROUNDS[0] or (rounds < ROUNDS[1] and time.monotonic() - start < SECONDS):
        for name, side in sides.items():
            # The cache of bodies tells hosts apart, and so do ETags, so another name for this one gets past both.
            host = "localhost" if cached else f"localhost:{next(hosts)}"
            for http in (bare, pandas.transport.http, polars.transport.http):
                http.headers["Host"] = host
            seconds[name].append(timed(side))
    took = {name: statistics.median(each) for name, each in seconds.items()}
    return {f"{name}, ms": round(1000 * took[name], 1) for name in sides if name.startswith("bare")} | {
        name: round(took[name] / took.get(f"bare {name}", took["bare parquet"]), 2)
        for name in sides
        if not name.startswith("bare")
    }


def main(yardstick: Path, size: str = "papers'") -> None:
    with service() as api:
        for kind, shape in SIZES[size].items():
            api.upload(kind, simulated_panel(yardstick, *shape)[0])
            api.fit(kind, kind, kind=kind)
        url = str(api.base_url).rstrip("/")
        for cached in (False, True):
            rows = [
                {"read": name} | compare(url, *read, cached)
                for name, read in list(READS.items())[: 3 if cached else None]
            ]
            show("The same URL again" if cached else "A URL that is not cached", rows, 2)
    helps = [timed(subprocess.run, [CROSSCUT, "--help"], stdout=subprocess.DEVNULL, check=True) for _ in range(5)]
    print(f"\n`crosscut --help` takes {statistics.median(helps):.2f} s.")


if __name__ == "__main__":
    typer.run(main)
