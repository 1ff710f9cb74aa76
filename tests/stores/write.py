"""Write a small store of each kind with this release, and what it serves: `python -m tests.stores.write`.

Run it once for each release that changes a stored format. The files of earlier releases stay as they are.
"""

import json
import lzma
import re
import sqlite3
import subprocess
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tests.support import servers
from tests.support.panels import simulated_frame
from tests.support.postgres import program

FOLDER = Path(__file__).parent / version("crosscut")
POLICY = {"kind": "policy", "train_months": 12, "valid_months": 4, "max_weight": 0.2}
SPECS = {"network": {"kind": "premia", "search": {"draws": 1}}, "deep": POLICY | {"screen": False}}
READS = """panels/stocks panels/stocks?version=1 panels/stocks/coverage panels/betas factors/rates models jobs audit
    models/network models/network/versions models/network/premia?version=1 models/network/premia?by=industry
    models/network/premia?band=newey_west models/network/premia?band=bootstrap models/network/forecasts?from=1900-01
    models/network/sensitivities models/network/sensitivities/inputs models/deep models/deep/weights?from=1900-01
    models/deep/returns models/deep/performance models/on-betas/premia/summary""".split()  # noqa: SIM905


def rows():
    """The store has all but the last month."""
    frame = simulated_frame(months=22, assets=12).rename(columns={"ret_next": "ret"})
    return frame[["date", "asset", "ret", "mktcap", "half_spread", "industry", "momentum", "value"]].round(4)


def fill(api):
    frame, months = rows(), pd.period_range("2009-12", "2011-08", freq="M").astype(str)
    api.upload_factors(
        "rates", pd.DataFrame({"date": months, "market": np.sin(range(21)) / 20, "RF": 0.001}).to_csv().encode()
    )
    api.upload("stocks", frame[frame.date < "2011-07"], timing="same", risk_free="rates", where="mktcap > 0")
    api.fit_all("stocks", SPECS)
    api.append("stocks", frame[frame.date == "2011-07"])
    api.refit(*SPECS)
    api.put("/v1/models/deep/pin", json={"version": 1})
    api.analyse("network", kind="bootstrap", resamples=2)
    api.finish(api.post("/v1/panels/stocks/betas", json={"name": "betas", "factors": ["rates"], "min_months": 6}))
    api.fit("on-betas", "betas", kind="premia", estimator="ols", refit="month")
    return {path: api.get(f"/v1/{path}").raise_for_status().json() for path in READS}


def dump(api, folder):
    """Without the workers, whose rows name this machine."""
    if api.database_url.startswith("sqlite"):
        subprocess.run([servers.CROSSCUT, "backup", folder / "copy", "--data-dir", folder], check=True)
        with closing(sqlite3.connect(folder / "copy" / "store.db")) as copy:
            copy.executescript("DELETE FROM workers; VACUUM")
        return (folder / "copy" / "store.db").read_bytes()
    options = ["--no-owner", "--exclude-table-data=workers", api.database_url.replace("+psycopg", "")]
    return re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", subprocess.check_output([program("pg_dump"), *options]))


if __name__ == "__main__":
    FOLDER.mkdir()
    for column, name in (("embedded", "store.db"), ("deployed", "store.sql")):
        with TemporaryDirectory() as folder, servers.start(column, folder) as api:
            (FOLDER / f"{column}.json.xz").write_bytes(lzma.compress(json.dumps(fill(api)).encode()))
            (FOLDER / f"{name}.xz").write_bytes(lzma.compress(dump(api, Path(folder))))
    rows().query("date == '2011-08'").to_csv(FOLDER / "next-month.csv", index=False)
