"""Each limit, at its value and just past it, on a service whose processes have little memory and time to spare."""

import gzip
import resource
import zipfile
from io import BytesIO

import psutil
import pytest

from crosscut.limits import Limits
from tests.support import servers
from tests.support.files import workbook

pytestmark = pytest.mark.parametrize("column", ["embedded"], indirect=True)

LIMITS = {
    "max_upload_bytes": 2_000_000,
    "max_unpacked_bytes": 3_000_000,
    "max_workbook_bytes": 50_000,
    "max_factor_bytes": 1000,
    "max_score_bytes": 5000,
    "max_json_bytes": 2000,
    "max_rows": 10_000,
    "max_columns": 40,
    "max_cells": 200_000,
    "max_page_rows": 50,
    "max_draws": 30,
    "max_resamples": 3,
    # With 16 characteristics or fewer, the largest has three layers of 18: 18 * (8 + 18 + 18 + 1).
    "max_network_weights": 810,
    "max_queued_jobs": 2,
}
SPARE_BYTES, SPARE_SECONDS = 768 * 2**20, 120


@pytest.fixture(scope="module")
def tight(column, frame, tmp_path_factory):
    with servers.start(
        column, tmp_path_factory.mktemp("tight"), workers=1, worker_memory_bytes=500_000, **LIMITS
    ) as api:
        api.upload("stocks", frame)
        api.fit("ols", "stocks", kind="premia", estimator="ols")
        for process in psutil.Process(api.processes[0].pid).children(recursive=True):
            process.rlimit(resource.RLIMIT_DATA, [process.memory_info().data + SPARE_BYTES] * 2)
            process.rlimit(resource.RLIMIT_CPU, [int(sum(process.cpu_times()[:2])) + SPARE_SECONDS] * 2)
        yield api


def table(rows=1, columns=4, size=0):
    header = ",".join(["date", "asset", "ret_next", *(f"x{n}" for n in range(columns - 3))])
    text = header + "".join(f"\n2020-01,{n},0.01{',1' * (columns - 3)}" for n in range(rows))
    return text.ljust(size).encode()


def check(api, file):
    return api.send_panel("checked", file, dry_run=True)


def multipart(api, size):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'
    body = head + table(size=size - len(head) - 9) + b"\r\n--b--\r\n"
    return api.post(f"/v1/panels/p{size}", content=body, headers={"Content-Type": "multipart/form-data; boundary=b"})


def padded_workbook(size):
    buffer = BytesIO(workbook({"panel": [["date", "asset", "ret_next"], ["2020-01", "a", 0.01]]}))
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("padding", bytes(size - sum(member.file_size for member in archive.infolist())))
    return buffer.getvalue()


def json_of(api, path, text, size):
    return api.post(path, content=text.ljust(size), headers={"Content-Type": "application/json"})


def network(api, frame, size):
    name = f"n{size}"
    api.upload(name, frame[frame.date < "2011-01"].assign(**{f"x{n}": frame.mktcap % 1 for n in range(size - 810)}))
    return api.submit(name, name, kind="premia", screen=False, search={"draws": 1})


def queued(api, frame, size):
    slow = {"kind": "premia", "refit": "month", "search": {"draws": 30}}
    replies = [api.submit(f"q{size}-{n}", "stocks", **slow) for n in range(size)]
    for job in api.get("/v1/jobs?limit=3").json()["data"]:
        api.post(f"/v1/jobs/{job['id']}/cancel")
    return replies[-1]


ATTEMPTS = {
    "max_upload_bytes": lambda api, _, n: multipart(api, n),
    "max_unpacked_bytes": lambda api, _, n: check(api, gzip.compress(table(size=n))),
    "max_workbook_bytes": lambda api, _, n: check(api, padded_workbook(n)),
    "max_factor_bytes": lambda api, _, n: api.post(
        f"/v1/factors/f{n}", files={"file": b"date,a\n2020-01,0.01".ljust(n)}
    ),
    "max_score_bytes": lambda api, _, n: json_of(api, "/v1/models/ols/score", "[]", n),
    "max_json_bytes": lambda api, _, n: json_of(api, "/v1/models/ols/analyses", '{"kind": "correlations"}', n),
    "max_rows": lambda api, _, n: check(api, table(rows=n)),
    "max_columns": lambda api, _, n: check(api, table(columns=n)),
    "max_cells": lambda api, _, n: check(api, table(rows=-(-n // 40), columns=40)),
    "max_page_rows": lambda api, _, n: api.get(f"/v1/models/ols/premia?limit={n}"),
    "max_draws": lambda api, _, n: api.submit(f"d{n}", "stocks", kind="premia", estimator="lasso", search={"draws": n}),
    "max_resamples": lambda api, _, n: api.post("/v1/models/ols/analyses", json={"kind": "bootstrap", "resamples": n}),
    "max_network_weights": network,
    "max_queued_jobs": queued,
}


def refusal(api, reply):
    problem = (
        api.get(f"/v1/jobs/{reply.json()['id']}?wait=60").json()["error"] if reply.status_code == 202 else reply.json()
    )
    assert (problem or {}).get("status", 200) < 500
    return (problem or {}).get("detail", "")


@pytest.mark.parametrize("limit", Limits.model_fields)
def test_a_limit_is_named_with_its_setting_only_once_it_is_passed(tight, frame, limit):
    at, past = (refusal(tight, ATTEMPTS[limit](tight, frame, LIMITS[limit] + more)) for more in (0, 1))
    assert "past the limit" not in at
    assert f"past the limit of {LIMITS[limit]:,} " in past
    assert f"CROSSCUT_{limit.upper()}" in past


def test_a_file_that_would_unpack_past_the_memory_is_refused(tight):
    assert "CROSSCUT_MAX_UNPACKED_BYTES" in refusal(tight, check(tight, gzip.compress(bytes(2**24)) * 100))


def test_a_fit_that_cannot_fit_in_memory_fails_once_with_its_cause(tight):
    job = tight.finish(tight.submit("long", "stocks", kind="premia", estimator="ols", window_months=60), "failed")
    assert "to 2015-11 needs at least 691,200 bytes of memory" in job["error"]["detail"]
    assert tight.query(f"SELECT max(attempt) FROM units WHERE job_id = '{job['id']}'") == 1
