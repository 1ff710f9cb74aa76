"""A property of any history: every served number belongs to the panel version that its `meta` names.

Seeded callers upload, append, restate, fit, refit, pin, delete and read at once, on very few names, beside two workers.
Each month of each file has a slope of its own, so a served number shows which file it came from. The audit trail gives
the order in which the changes were accepted, and replaying it gives what each panel version must hold.
"""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from tests.support.inline import OLS

PANELS, MODELS = ["p", "q"], ["m", "n"]
MONTHS = [f"2020-{month:02}" for month in range(1, 9)]
CALLERS, ROUNDS, STEPS, ASSETS = 4, 3, 6, 12
SPEC = OLS | {"refit": "month", "transform": "none"}


def file_with(slopes, seed):
    """A panel in which each month's regression gives exactly its slope."""
    draw, months = np.random.default_rng(seed), []
    for month, slope in slopes.items():
        x, noise = draw.normal(size=(2, ASSETS))
        noise -= np.polyval(np.polyfit(x, noise, 1), x)
        returns = slope * x + 0.05 * noise / noise.std()
        months.append(pd.DataFrame({"date": month, "asset": range(ASSETS), "ret_next": returns, "x": x}))
    return pd.concat(months)


class Caller:
    """It keeps the slopes of each file that was accepted, by its job, and each result that it was served."""

    def __init__(self, api, seed):
        self.api, self.random, self.files, self.results = api, random.Random(seed), {}, []

    def run(self):
        steps = {self.append: 4, self.refit: 4, self.pin: 1, self.delete: 1}
        for step in self.random.choices(list(steps), list(steps.values()), k=STEPS):
            names = self.random.choice(PANELS), self.random.choice(MODELS)
            self._take(step, *names)
            if self._take(self.read, *names) == 404:
                for mending in (self.upload, self.fit, self.read):
                    self._take(mending, *names)

    def _take(self, step, panel, model):
        reply = step(panel, model)
        assert reply.is_success or reply.status_code in (404, 409), reply.text
        if reply.status_code == 202 and self.random.random() < 0.8:
            self.api.get(f"/v1/jobs/{reply.json()['id']}?wait=60")
        return reply.status_code

    def upload(self, panel, _):
        return self._send(panel, MONTHS[:4])

    def append(self, panel, _):
        """It is a restatement if the panel has the month."""
        return self._send(f"{panel}/months", [self.random.choice(MONTHS)], restate=True, allow_gap=True)

    def fit(self, panel, model):
        return self.api.submit(model, panel, **SPEC)

    def refit(self, _, model):
        return self.api.post(f"/v1/models/{model}/refits", headers={"Idempotency-Key": model})

    def pin(self, _, model):
        if version := self.random.randrange(3):
            return self.api.put(f"/v1/models/{model}/pin", json={"version": version})
        return self.api.delete(f"/v1/models/{model}/pin")

    def delete(self, panel, model):
        self.api.delete(f"/v1/models/{model}")
        return self.api.delete(f"/v1/panels/{panel}")

    def read(self, _, model):
        reply = self.api.get(f"/v1/models/{model}/{self.random.choice(['premia', 'sensitivities?from=2020-01'])}")
        if reply.is_success:
            self.results.append(reply.json())
        return reply

    def _send(self, path, months, **fields):
        slopes = {month: self.random.uniform(-0.01, 0.01) for month in months}
        reply = self.api.send_panel(path, file_with(slopes, self.random.randrange(2**32)), **fields)
        if reply.status_code == 202:
            self.files[reply.json()["id"]] = slopes
        return reply


def replay(api, files):
    """For each fit, the panels as they were named when it was accepted. A panel is the slopes of each version."""
    panels, fits = {}, {}
    for entry in api.get("/v1/audit?limit=10000").json()["data"][::-1]:
        name, job = entry["subject"].rpartition("/")[2], entry["details"].get("job")
        if entry["action"] == "upload_panel":
            panels[name] = [files[job]]
        elif entry["action"] == "append_months":
            panels[name].append(panels[name][-1] | files[job])
        elif entry["action"] in ("create_model", "refit_model"):
            fits[job] = {panel: list(versions) for panel, versions in panels.items()}
    return panels, fits


def check(result, fits):
    meta, rows = result["meta"], pd.DataFrame(result["data"])
    versions = fits[meta["job"]][meta["panel"]]
    assert meta["panel_version"] == len(versions), "a fit is made on the newest data that was accepted before it"
    slopes = pd.Series(versions[-1]).sort_index()
    if "raw" in rows:
        served, expected = rows.set_index("month").raw.dropna(), slopes
    else:
        # A month is served by the window before it.
        served, expected = rows.groupby("month").x.first(), slopes.shift().dropna()
    assert served.to_dict() == pytest.approx(expected.to_dict(), abs=1e-7)


@pytest.mark.parametrize("api", ["sqlite", "postgres"], indirect=True)
def test_every_served_number_belongs_to_the_panel_version_that_its_meta_names(api):
    def work():
        while not calm.wait(0.05):
            api.work()

    callers = [Caller(api, seed) for seed in range(CALLERS)]
    for _ in range(ROUNDS):
        calm = threading.Event()
        with ThreadPoolExecutor(CALLERS + 2) as threads:
            workers = [threads.submit(work) for _ in range(2)]
            try:
                list(threads.map(Caller.run, callers))
            finally:
                calm.set()
        for worker in workers:
            worker.result()
        api.work()
        assert api.get("/v1/jobs?state=failed").json()["data"] == []

        # At rest, a model warns exactly when its panel has moved on.
        panels, fits = replay(api, {job: slopes for caller in callers for job, slopes in caller.files.items()})
        for model in api.get("/v1/models").json()["data"]:
            meta = callers[0].read(None, model["name"]).raise_for_status().json()["meta"]
            assert bool(meta["warnings"]) == (meta["panel_version"] < len(panels[meta["panel"]]))

    results = [result for caller in callers for result in caller.results]
    for result in results:
        check(result, fits)
    assert len({result["meta"]["job"] for result in results}) >= 3
