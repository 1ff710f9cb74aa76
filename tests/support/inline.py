"""The API in this process, with a worker that runs only when a test says so. Races can then be staged exactly."""

from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient

from crosscut.jobs.broker import QUEUES
from crosscut.jobs.queue import queues_with_work
from crosscut.store.tables import Base
from crosscut_worker.runner import drain
from tests.support import servers
from tests.support.panels import simulated_frame

OLS = {"kind": "premia", "estimator": "ols"}
LINEAR = {
    "kind": "policy",
    "network": "linear",
    "penalty": 0,
    "costs": False,
    "max_short": None,
    "max_weight": None,
    "train_months": 10,
    "valid_months": 2,
}


@cache
def small_frame(seed=0):
    """Sixteen months of 40 assets, from 2009-12 to 2011-03. The last is open."""
    return simulated_frame(months=16, assets=40, seed=seed)


def factor_file(scale=1):
    """A factor and a risk-free rate for every month of `small_frame`."""
    earned = pd.period_range("2010-01", "2011-04", freq="M").astype(str)
    factors = pd.DataFrame({"date": earned, "market": scale * np.sin(range(16)) / 20, "RF": 0.001})
    return factors.to_csv(index=False).encode()


class Inline(servers.Api):
    """It has the helpers of `servers.Api`. Waiting for a job runs all the work that is queued."""

    def __init__(self, client: TestClient, url):
        super().__init__(0, {"database_url": url})
        self.service = client.app.state.service
        self.request, self.transport = client.request, client._transport

    def reset(self):
        """Forget everything but the key."""
        with self.service.store.write() as session:
            for table in reversed(Base.metadata.sorted_tables):
                if table.name != "keys":
                    session.execute(table.delete())

    def work(self, *queues):
        while waiting := set(queues_with_work(self.service.store)) & set(queues or QUEUES):
            for queue in waiting:
                drain(self.service, queue)

    def finish(self, response, state="succeeded"):
        self.work()
        return super().finish(response, state)


@contextmanager
def inline_service(url, folder, **settings):
    # One event loop takes every request, as in a real process.
    with servers.api_alone(url, folder, device="cpu", **settings) as client, start_blocking_portal() as client.portal:
        client.app.state.service.broker.wake = lambda _: None
        yield Inline(client, url)
