"""Generated requests, valid and not, against the service's own OpenAPI document."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import CROSSCUT, KEY

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
EXAMPLES = os.environ.get("CROSSCUT_TEST_EXAMPLES", "10")
# Most requests name something that exists, so that they get past the 404. Deleting is tried on other names.
CONFIG = """
[dictionaries.names]
values = ["ols", "linear"]

[parameters]
"path.name" = { dictionary = "names", probability = 0.9 }

[[operations]]
include-method = "DELETE"
parameters = { "path.name" = "absent" }
"""


@pytest.mark.usually_on("deployed")
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(empty, frame, specs, tmp_path):
    for name in ("ols", "linear"):
        empty.upload(name, frame)
        empty.fit(name, name, **specs[name])
        empty.upload_factors(name, b"date,market\n2020-01,0.01\n")
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    command = [Path(CROSSCUT).with_name("schemathesis"), "run", str(empty.base_url.join("/openapi.json"))]
    command += [f"--header=Authorization: Bearer {KEY}", f"--checks={CHECKS}", f"--max-examples={EXAMPLES}"]
    command += ["--phases=fuzzing", "--seed=1", "--suppress-health-check=all", "--no-color", "--continue-on-failure"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    for job in empty.get("/v1/jobs?limit=100000").json()["data"]:
        assert (job["error"] or {}).get("status") != 500, job
        empty.post(f"/v1/jobs/{job['id']}/cancel")
    assert done.returncode == 0, done.stdout[-12_000:]
