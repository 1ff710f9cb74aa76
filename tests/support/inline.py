"""The API in this process, with a worker that runs only when a test says so. Races can then be staged exactly."""

from contextlib import contextmanager
from functools import cache

from fastapi.testclient import TestClient

from crosscut.jobs.broker import QUEUES
from crosscut.jobs.queue import queues_with_work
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


class Inline(servers.Api):
    """It has the helpers of `servers.Api`. Waiting for a job runs all the work that is queued."""

    def __init__(self, client: TestClient, url):
        super().__init__(0, {"database_url": url})
        self.service = client.app.state.service
        self.request = client.request

    def work(self, *queues):
        while waiting := set(queues_with_work(self.service.store)) & set(queues or QUEUES):
            for queue in waiting:
                drain(self.service, queue)

    def finish(self, response, state="succeeded"):
        self.work()
        return super().finish(response, state)


@contextmanager
def inline_service(url, folder, **settings):
    with servers.api_alone(url, folder, device="cpu", **settings) as client:
        yield Inline(client, url)
