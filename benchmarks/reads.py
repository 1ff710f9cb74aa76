"""Every GET and every analysis, on a small panel and at the papers' sizes, and the rate of reads."""

import asyncio
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import httpx
import pandas as pd
from fastapi import FastAPI
from sqlalchemy import create_engine, text

from benchmarks.common import service
from benchmarks.engine import POLICY_SIZE, PREMIA_SIZE
from benchmarks.report import Row, show, simulated_panel, timed
from tests.support.servers import KEY, Api, free_port, until

SIZES = {
    "small": {"premia": (96, 300, 20), "policy": (96, 300, 20)},
    "papers'": {"premia": (480, *PREMIA_SIZE), "policy": (420, *POLICY_SIZE)},
}
BOTH = """. versions changes export analyses sensitivities sensitivities?asset=10100 sensitivities?from=1980-01
    sensitivities/inputs sensitivities/inputs?characteristic=c000 sensitivities/extremes"""
READS = {
    "premia": f"""{BOTH} forecasts forecasts?asset=10100 premia?month=1985-06 premia premia?band=newey_west&by=size
        premia?by=industry&month=1985-06 premia?band=resample premia?band=percentile premia?band=bootstrap
        premia/summary
        premia/explain?characteristic=c000&month=1985-06 importance importance/summary spread spread?by=industry""",
    "policy": f"{BOTH} weights weights?asset=10100 weights?from=1980-01 returns performance",
}
LISTS = "panels panels/premia panels/premia/coverage panels/premia/versions models jobs"
ANALYSES = {
    "premia": [
        *({"kind": kind} for kind in ("lowess", "universe", "correlations", "evaluation")),
        {"kind": "sorts", "characteristic": "c000"},
        {"kind": "bootstrap", "resamples": 10},
    ],
    "policy": [
        {"kind": "surrogate"},
        {"kind": "importance"},
        {"kind": "partial_dependence", "characteristics": ["c000"]},
    ],
}
CONNECTIONS, SECONDS = 8, 5


def width(yardstick: Path) -> Iterator[Row]:
    """`first` has nothing cached. `new` is a URL not seen before, on the same version. `again` is the same URL."""
    reads, analyses = [], []
    for size, panels in SIZES.items():
        with service() as api:
            for kind, shape in panels.items():
                panel = simulated_panel(yardstick, *shape)[0]
                api.upload(kind, panel)
                analyses.append({"work": f"{kind} fit", "size": size, "s": timed(api.fit, kind, kind, kind=kind)})
                api.refit(kind)
                for request in ANALYSES[kind]:
                    analyses.append({"work": request["kind"], "size": size, "s": timed(api.analyse, kind, **request)})
                paths = [f"models/{kind}/{path}".removesuffix("/.") for path in READS[kind].split()]
                reads += [{"GET": f"`{path}`", "size": size} | _read(api, path) for path in paths]
            reads += [{"GET": f"`{path}`", "size": size} | _read(api, path) for path in LISTS.split()]
            if size != "small":
                yield _rates(api)
    show("Reads, in milliseconds", _by_size(reads, "GET"))
    show("Fits and analyses, in seconds", _by_size(analyses, "work"), 1)


def _by_size(rows: list[Row], key: str) -> pd.DataFrame:
    table = pd.DataFrame(rows).set_index([key, "size"]).unstack(sort=False)
    return table.set_axis([f"{size}, {name}" for name, size in table.columns], axis=1).reset_index()


def _read(api: Api, path: str) -> Row:
    def milliseconds(host: str) -> float:
        return 1000 * timed(lambda: api.get(f"/v1/{path}", headers={"Host": host}).raise_for_status())

    # The cache of bodies tells hosts apart, so another name for this one gets past it.
    first, new = milliseconds("localhost"), statistics.median(milliseconds(f"localhost:{port}") for port in (1, 2, 3))
    again = statistics.median(milliseconds("localhost") for _ in range(3))
    return {"first": round(first), "new": round(new), "again": round(again)}


def bare_app() -> FastAPI:
    app, engine = FastAPI(), create_engine(os.environ["BARE_DATABASE_URL"])

    @app.get("/")
    def one_query() -> dict[str, int]:
        with engine.connect() as connection:
            return {"version": connection.scalar(text("SELECT number FROM model_versions WHERE id = 1")) or 0}

    return app


def _rates(api: Api) -> Row:
    port, environment = free_port(), os.environ | {"BARE_DATABASE_URL": api.database_url}
    options = ["--factory", f"--port={port}", "--log-level=warning"]
    with subprocess.Popen([sys.executable, "-m", "uvicorn", f"{__name__}:bare_app", *options], env=environment) as bare:

        def answers() -> object:
            with suppress(httpx.TransportError):
                return httpx.get(f"http://127.0.0.1:{port}/").raise_for_status()

        try:
            until(answers)
            theirs, ours = asyncio.run(_rate(port, "/")), asyncio.run(_rate(api.port, "/v1/models/policy/weights"))
        finally:
            bare.terminate()
    notes = f"{ours:.0f} requests a second against {theirs:.0f}"
    return {"work": "the newest weights, beside a bare route", "ratio": round(ours / theirs, 2), "notes": notes}


async def _rate(port: int, path: str) -> float:
    """httpx would be the bottleneck. This takes the whole body, uncompressed."""
    request, end = (
        f"GET {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {KEY}\r\n\r\n",
        time.time() + SECONDS,
    )

    async def reader() -> int:
        (incoming, outgoing), done = await asyncio.open_connection("127.0.0.1", port, limit=2**20), 0
        while time.time() < end:
            outgoing.write(request.encode())
            head = await incoming.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200")
            await incoming.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
            done += 1
        outgoing.close()
        return done

    return sum(await asyncio.gather(*(reader() for _ in range(CONNECTIONS)))) / SECONDS
