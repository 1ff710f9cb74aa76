"""Write a SQLite store whose fits stopped part of the way: `python write_unfinished.py OUT.db.xz`.

Run it from the root of the release that is to write the store, with that release's packages on the path.
"""

import lzma
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from crosscut.jobs.queue import claim
from crosscut_worker.runner import drain, load_tasks
from tests.support import servers
from tests.support.panels import simulated_frame

NETWORK = {"kind": "premia", "search": {"draws": 1}}
POLICY = {"kind": "policy", "network": "linear", "train_months": 12, "valid_months": 4, "max_weight": 0.2}
# Each model's spec, and how many units of its fit are done: all the windows and some months, one window, or nothing.
MODELS = {"scoring": (NETWORK, 4), "training": (NETWORK | {"seed": 1}, 1), "queued": (POLICY, 0)}


def rows():
    return simulated_frame(months=38, assets=12)[["date", "asset", "ret_next", "mktcap", "momentum", "value"]].round(4)


def write(folder):
    with servers.api_alone(f"sqlite:///{folder}/store.db", folder, device="cpu") as api:
        service = api.app.state.service
        api.post("/v1/panels/stocks", files={"file": rows().to_csv(index=False)}).raise_for_status()
        drain(service, "short")
        jobs = []
        for name, (spec, units) in MODELS.items():
            jobs.append(api.post("/v1/models", json={"name": name, "panel": "stocks", "spec": spec}).json()["id"])
            for _ in range(units):
                lease = claim(service.store, "long", 60)
                lease.finish(load_tasks()[lease.task](service, lease))
            # So that the next model's units are the only ones to take.
            api.post(f"/v1/jobs/{jobs[-1]}/cancel").raise_for_status()
        for job in jobs:
            api.post(f"/v1/jobs/{job}/retry").raise_for_status()
    with closing(sqlite3.connect(f"{folder}/store.db")) as store:
        store.execute("VACUUM INTO ?", [f"{folder}/copy.db"])
    return Path(folder, "copy.db").read_bytes()


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        Path(sys.argv[1]).write_bytes(lzma.compress(write(folder)))
