"""What a worker does with an error that no task expects, and which work may use the short-work process."""

import numpy as np
import pandas as pd
import pytest
from polars.exceptions import PanicException
from sqlalchemy import delete

from crosscut.jobs.leases import LeaseLostError
from crosscut.jobs.queue import claim
from crosscut.store.tables import Job, Key
from crosscut_worker import runner
from tests.support.inline import OLS, small_frame
from tests.support.servers import KEY


def panic(*_):
    raise PanicException("not yet implemented")


def test_a_panic_fails_its_job_at_once_and_by_name(api, monkeypatch):
    monkeypatch.setitem(runner.load_tasks(), "ingest", panic)
    job = api.finish(api.send_panel("p", small_frame()), "failed")
    assert "PanicException in the ingest stage" in job["error"]["detail"]
    assert api.query("SELECT max(attempt) FROM units") == 1


def test_a_panic_in_a_request_is_a_problem_document(api, monkeypatch):
    monkeypatch.setattr("crosscut.catalogue.listing.page", panic)
    reply = api.get("/v1/panels")
    assert (reply.status_code, reply.headers["content-type"]) == (500, "application/problem+json")


@pytest.mark.parametrize(("conflicts", "state"), [(1, "succeeded"), (99, "failed")])
def test_a_conflict_in_the_store_is_logged_and_if_it_lasts_is_named(api, monkeypatch, caplog, conflicts, state):
    ingest = runner.load_tasks()["ingest"]

    def conflicting(service, lease):
        if lease.attempt > conflicts:
            return ingest(service, lease)
        return lambda session: session.add(Key(name="admin", sha256=KEY, role="reader"))

    monkeypatch.setitem(runner.load_tasks(), "ingest", conflicting)
    job = api.finish(api.send_panel("p", small_frame()), state)
    assert "UNIQUE constraint failed: keys.name" in caplog.text
    assert state == "succeeded" or "IntegrityError in the ingest stage" in job["error"]["detail"]


def test_a_lease_does_not_pass_to_another_jobs_unit_with_the_same_id(api):
    store = api.service.store
    api.send_panel("first", small_frame(), dry_run=True)
    old = claim(store, "short", 60)
    with store.write() as session:
        session.execute(delete(Job))
    api.send_panel("second", small_frame(), dry_run=True)
    assert claim(store, "short", 60).unit_id == old.unit_id
    with pytest.raises(LeaseLostError):
        old.hand_back()


def test_the_monthly_cycle_needs_neither_a_large_upload_nor_a_large_analysis_to_end(api):
    random, months = np.random.default_rng(0), pd.period_range("2019-12", periods=13, freq="M").astype(str)
    large = pd.DataFrame(random.normal(size=(13 * 2000, 40))).add_prefix("x")
    large = large.assign(date=months.repeat(2000), asset=np.tile(range(2000), 13), ret_next=large.pop("x0") / 10)
    large["x0"] = random.normal(size=len(large))
    api.upload("large", large)
    api.fit("large", "large", **OLS)
    frame = small_frame()
    api.upload("small", frame[frame.date < "2011-03"])
    api.fit("small", "small", **OLS)

    slow = api.send_panel("another", large), api.post("/v1/models/large/analyses", json={"kind": "correlations"})
    api.send_panel("small/months", frame[frame.date == "2011-03"])
    api.work("short")
    api.post("/v1/models/small/refits")
    api.work("short")
    assert api.table("small/forecasts").month[0] == "2011-03"
    assert [api.get(f"/v1/jobs/{reply.json()['id']}").json()["state"] for reply in slow] == ["queued", "queued"]
    for reply in slow:
        api.finish(reply)
