"""Metrics, workers, CORS, backups and users' text."""

import csv
import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from crosscut_worker.memory import out_of_memory
from tests.support import servers
from tests.support.manual import blocks
from tests.support.postgres import program
from tests.support.results import EVERYTHING

TINY = b"date,asset,ret_next,x\n2020-01,a,0.01,1\n"


def test_metrics_count_requests_units_and_workers(api):
    def samples():
        families = text_string_to_metric_families(api.get("/v1/metrics").text)
        return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}

    api.get("/v1/models/ols/premia")
    before = samples()
    api.get("/v1/models/ols/premia")
    api.finish(api.send_panel("counted", TINY, dry_run=True))
    after = samples()
    for name in (("crosscut_request_seconds_count", "read_premia", "200"), ("crosscut_unit_seconds_count", "ingest")):
        assert after[name] == before[name] + 1
    assert (after["crosscut_queued_units", "short"], after["crosscut_workers", "long"]) == (0, 2)


def test_live_workers_are_listed_with_their_devices(api):
    workers = api.get("/v1/workers").json()["data"]
    assert sorted((each["queue"], each["device"]) for each in workers) == [("long", "cpu")] * 2 + [("short", "cpu")]


def test_a_queued_job_says_so_when_no_worker_is_alive(tmp_path):
    with servers.api_alone(f"sqlite:///{tmp_path}/store.db", tmp_path) as client:
        job = client.post("/v1/panels/p", files={"file": TINY}).json()
        assert "No worker is alive" in client.get(f"/v1/jobs/{job['id']}").json()["notice"]
        assert 'crosscut_queued_units{queue="short"} 1.0' in client.get("/v1/metrics").text


@pytest.mark.parametrize(
    ("origins", "allowed"), [("", None), ("https://a.example, https://b.example", "https://b.example")]
)
def test_cors_is_off_unless_origins_are_set(tmp_path, origins, allowed):
    with servers.api_alone(f"sqlite:///{tmp_path}/store.db", tmp_path, cors_origins=origins) as client:
        for origin, expected in (("https://b.example", allowed), ("https://c.example", None)):
            asking = {"Origin": origin, "Access-Control-Request-Method": "GET"}
            for reply in (
                TestClient(client.app).options("/v1/panels", headers=asking),
                client.get("/v1/panels", headers=asking),
            ):
                assert reply.headers.get("access-control-allow-origin") == expected


def test_a_backup_of_a_running_service_restores_whole(api, column, tmp_path):
    def check(url):
        with servers.api_alone(url, tmp_path) as restored:
            for path in (f"/v1/models/{path}?from=1900-01&format=csv" for path in EVERYTHING):
                assert restored.get(path).raise_for_status().text == api.get(path).text

    if column == "embedded":
        data_dir = api.database_url.removeprefix("sqlite:///").removesuffix("/store.db")
        subprocess.run([servers.CROSSCUT, "backup", tmp_path / "copy", "--data-dir", data_dir], check=True)
        return check(f"sqlite:///{tmp_path}/copy/store.db")
    with servers.postgres_database() as url:
        old, new = (each.replace("+psycopg", "") for each in (api.database_url, url))
        path = f"{Path(program('pg_dump')).parent}:{os.defpath}"
        documented = next(code for _, code in blocks("docs/operations.md") if code.startswith("pg_dump"))
        environment = {"PATH": path, "DATABASE": old, "EMPTY_DATABASE": new}
        subprocess.run(["sh", "-ec", documented], env=environment, cwd=tmp_path, check=True)
        return check(url)


def test_users_text_stays_text(api, frame):
    texts = ['=HYPERLINK("x")', "'; DROP TABLE keys; --", "@SUM(1)", "-2+3", "a\r\nSet-Cookie: x", "<b>%s\\", "^.*$"]
    rows = frame[frame.date < "2011-02"].rename(columns={"value": texts[0], "size": texts[-1], "industry": texts[1]})
    rows["asset"] = rows.asset.replace(dict(zip(rows.asset[-len(texts) :], texts, strict=True)))
    rows[texts[1]] = rows[texts[1]].replace(dict(zip("ABC", texts[2:], strict=False)))
    api.finish(api.post("/v1/panels/texts", files={"file": ("../../x\r\n.csv", rows.to_csv(index=False))}))
    api.fit("texts", "texts", kind="premia", estimator="ols")
    for text in texts:
        (row,) = api.get("/v1/models/texts/sensitivities", params={"asset": text, "month": "2011-01"}).json()["data"]
        assert (row["asset"], np.isfinite([row[texts[0]], row[texts[-1]]]).all()) == (text, True)
    assert set(api.table("texts/premia", by=texts[1]).group) == set(texts[2:5])
    for path, query in (("sensitivities", {}), ("premia", {"by": texts[1]})):
        exported = api.get(f"/v1/models/texts/{path}", params=query | {"format": "csv"}).text
        cells = {cell for line in csv.reader(io.StringIO(exported, newline="")) for cell in line}
        assert {f"'{texts[at]}" for at in (0, 2, 3)} <= cells
        assert not {texts[at] for at in (0, 2, 3)} & cells
    assert api.get("/v1/models/a%0D%0ASet-Cookie:x/export").status_code == 422


@pytest.mark.parametrize("allocate", [np.empty, torch.empty])
def test_a_failed_allocation_is_recognised(allocate):
    with pytest.raises((MemoryError, RuntimeError)) as raised:
        allocate(2**55)
    assert "ran out of memory" in str(out_of_memory(raised.value))
