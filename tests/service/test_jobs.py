"""Jobs on real workers."""

import pytest
from sqlalchemy import func, select

from crosscut.jobs.broker import Broker
from tests.support import servers
from tests.support.servers import until

SLOW = {"kind": "premia", "search": {"draws": 6}}


def progress(api, job):
    return api.get(f"/v1/jobs/{job['id']}").json()["progress"]["done"]


def test_cancel_and_retry(api):
    submitted = api.submit("interrupted", "stocks", **SLOW, seed=1)
    job = submitted.json()
    assert (submitted.status_code, job["state"], job["progress"]) == (202, "queued", {"done": 0, "total": 14})
    assert api.get(f"/v1/jobs/{job['id']}?wait=0.05").json()["state"] in ("queued", "running")
    assert api.post(f"/v1/jobs/{job['id']}/retry").status_code == 409
    until(lambda: progress(api, job))

    cancelled = api.post(f"/v1/jobs/{job['id']}/cancel").json()
    assert (cancelled["state"], cancelled["result"]) == ("cancelled", None)
    assert api.get("/v1/models/interrupted/premia").status_code == 409

    retried = api.post(f"/v1/jobs/{job['id']}/retry")
    assert retried.json()["progress"] == cancelled["progress"]
    done = api.finish(retried)
    assert done["progress"] == {"done": 14, "total": 14}
    assert api.get(done["result"]["url"]).json()["version"] == 1
    assert api.post(f"/v1/jobs/{job['id']}/cancel").status_code == 409


def test_an_upload_does_not_wait_behind_training(api, frame):
    long = {"kind": "premia", "refit": "month", "search": {"draws": 300, "method": "exhaustive"}}
    job = api.submit("long", "stocks", **long).json()
    api.upload("meanwhile", frame)
    assert api.post(f"/v1/jobs/{job['id']}/cancel").json()["state"] == "cancelled"


def test_a_window_that_cannot_be_fitted_fails_the_job_by_name(api):
    api.upload("pair", b"date,asset,ret_next,x\n2020-01,a,0.01,1\n2020-01,b,0.02,2\n")
    error = api.finish(api.submit("pair", "pair", kind="premia", estimator="nn-j1-m", refit="month"), "failed")["error"]
    assert "2020-01 to 2020-01 cannot be fitted. 2 returns are too few" in error["detail"]


def test_wake_up_calls_do_not_pile_up_and_delivered_ones_are_pruned(tmp_path):
    broker = Broker(f"sqla+sqlite:///{tmp_path}/broker.db")
    broker.declare()
    broker.wake_all(["long"] * 3)
    with broker.celery.connection_for_read() as connection:
        channel = connection.default_channel
        assert channel.basic_get("long", no_ack=True).decode()[0] == ["long"]
        assert channel.basic_get("long", no_ack=True) is None
        broker.wake("short")
        broker.prune()
        assert channel.session.scalar(select(func.count(channel.message_cls.id))) == 1


@pytest.mark.parametrize("scheme", ["redis://127.0.0.1:{port}", "sqla+sqlite:///{folder}/absent/broker.db"])
def test_a_broker_that_is_away_does_not_fail_a_submission(scheme, tmp_path, caplog):
    Broker(scheme.format(port=servers.free_port(), folder=tmp_path)).wake("long")
    assert "Could not wake the long queue" in caplog.text
