"""A few faults on real processes. `python -m benchmarks.faults` runs every kind, many times."""

import json
from random import Random

from tests.support.faults import cluster
from tests.support.postgres import PASSWORD
from tests.support.servers import KEY, until

QUICK = {
    "deployed": [("kill postgres", "upload"), ("kill redis", "fit"), ("pause", "fit")],
    "embedded": [("kill child", "fit"), ("kill everything", "upload")],
}


def test_a_fault_loses_only_time_and_the_log_keeps_its_secrets(column, tmp_path):
    with cluster(column, tmp_path) as service:
        for fault, phase in QUICK[column]:
            service.run(fault, phase, 0.3, Random(0))
        job = service.api.get("/v1/jobs").json()["data"][0]["id"]
        service.api.get(f'/v1/{KEY}%0A"forged', headers={"X-Request-ID": "desk-7"})
        # A request is logged after it is answered.
        until(lambda: "desk-7" in (tmp_path / "log").read_text())
    log = (tmp_path / "log").read_text()
    assert (KEY in log, PASSWORD in log) == (False, False)
    records = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert {record["event"] for record in records if record.get("job_id") == job} >= {"job submitted", "unit finished"}
    assert [(r["path"], r["key"]) for r in records if r.get("request_id") == "desk-7"] == [
        ('/v1/***\n"forged', "admin")
    ]
