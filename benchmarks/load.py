"""Many readers on loopback, while months are appended and models refitted."""

import asyncio
import hashlib
import json
import time
from collections import Counter
from pathlib import Path
from random import Random

import httpx
import numpy as np
import pandas as pd
import typer

from benchmarks.common import processes_of, service
from benchmarks.report import show, simulated_panel
from tests.support.servers import Api

READERS, FIRST_MONTHS, TURN_SECONDS = 50, 120, 4
SPECS = {"premia": {"kind": "premia", "search": {"draws": 8}}, "policy": {"kind": "policy", "network": "linear"}}
PATHS = """policy/weights policy/weights?limit=400 policy/returns policy/performance policy/weights?asset=10100
    premia/forecasts premia/sensitivities premia/premia?characteristic=c000 premia/premia/summary""".split()  # noqa: SIM905


def digest(pages: list[httpx.Response]) -> tuple[frozenset[int], str]:
    """The versions that a table's pages claim, and a hash of their rows."""
    rows = b"".join(page.content.partition(b',"meta":')[0] for page in pages)
    return frozenset(int(page.headers["crosscut-version"]) for page in pages), hashlib.sha256(rows).hexdigest()


async def read_table(client: httpx.AsyncClient, url: str | None, seconds: list[float]) -> list[httpx.Response]:
    pages = []
    while url:
        start = time.perf_counter()
        pages.append((await client.get(url)).raise_for_status())
        seconds.append(time.perf_counter() - start)
        url = json.loads(pages[-1].content.rpartition(b'"next":')[2][:-1])
    return pages


async def under_load(api: Api, months: list[pd.DataFrame], minutes: float) -> None:
    end, seconds, errors, seen, memory = time.monotonic() + 60 * minutes, [], Counter(), set(), []

    def connect() -> httpx.AsyncClient:
        return httpx.AsyncClient(
            base_url=api.base_url.join("/v1/models/"), headers=api.headers, timeout=60, verify=False
        )

    async def reader(random: Random) -> None:
        async with connect() as client:
            while time.monotonic() < end:
                try:
                    seen.add((path := random.choice(PATHS), *digest(await read_table(client, path, seconds))))
                except httpx.HTTPError as error:
                    errors[repr(error)] += 1

    def writer() -> None:
        process = next(process for process in processes_of(api) if "api" in process.cmdline())
        for month in months:
            if (start := time.monotonic()) > end:
                break
            api.append("panel", month)
            api.refit(*SPECS)
            memory.append((minutes - (end - time.monotonic()) / 60, process.memory_info().rss / 2**20))
            time.sleep(max(start + TURN_SECONDS - time.monotonic(), 0))

    await asyncio.gather(asyncio.to_thread(writer), *(reader(Random(seed)) for seed in range(READERS)))
    mixed = 0
    async with connect() as client:
        # Another host's name gets past the cache of bodies, so each table is worked out afresh.
        client.headers["Host"] = f"localhost:{api.port}"
        for path, versions, rows in seen:
            again = str(httpx.URL(path).copy_add_param("version", min(versions)))
            mixed += digest(await read_table(client, again, [])) != (versions, rows)
    median, tail = 1000 * np.percentile(seconds, [50, 99])
    counts = {"requests": len(seconds), "errors": errors.total(), "appends": len(memory), "tables": len(seen)}
    show(
        f"{READERS} readers {dict(errors) or ''}",
        [counts | {"mixed": mixed, "median, ms": median, "99th, ms": tail}],
        0,
    )
    by_minute = pd.DataFrame(memory, columns=["minute", "MB"]).astype(int).groupby("minute").max()
    show("The API's memory", by_minute.T)


def main(yardstick: Path, minutes: float = 5) -> None:
    """1,000 assets and 20 characteristics."""
    panel = simulated_panel(yardstick, FIRST_MONTHS + int(60 * minutes / TURN_SECONDS), 1000, 20)[0]
    months = [rows for _, rows in panel.groupby("date")]
    with service() as api:
        api.upload("panel", pd.concat(months[:FIRST_MONTHS]))
        api.fit_all("panel", SPECS)
        asyncio.run(under_load(api, months[FIRST_MONTHS:], minutes))


if __name__ == "__main__":
    typer.run(main)
