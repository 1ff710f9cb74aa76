"""A small disk of the test's own fills up. Mounting one needs root."""

import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.support import servers
from tests.support.panels import simulated_frame
from tests.support.postgres import USER, own_postgres
from tests.support.results import same

OLS = {"kind": "premia", "estimator": "ols"}


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", "size=96m,mode=700", "none", folder], capture_output=True
        ).returncode:
            pytest.skip("a tmpfs cannot be mounted")
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def full(disk, but):
    filler = disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(disk).free - but))
    yield
    filler.unlink()


def failure(api, reply):
    """The API meets a full disk itself, or a worker does."""
    problem = api.finish(reply, "failed")["error"] if reply.status_code == 202 else reply.json()
    assert problem["status"] == 507, problem
    return problem["detail"]


def test_a_full_disk_gives_a_clear_error_and_harms_nothing(column, frame, tmp_path, monkeypatch):
    with ExitStack() as stack:
        disk, scratch, url = stack.enter_context(small_disk()), stack.enter_context(small_disk()), None
        if column == "deployed":
            # Postgres stops if its write-ahead log fills, which the fault suite covers. Here its tables do.
            postgres = stack.enter_context(own_postgres())
            shutil.chown(disk, USER)
            postgres.execute(f"CREATE TABLESPACE small LOCATION '{disk}'")
            postgres.execute("CREATE DATABASE small TABLESPACE small")
            url = postgres.url.removesuffix("postgres") + "small"
        monkeypatch.setenv("TMPDIR", str(scratch))
        api = stack.enter_context(servers.start(column, tmp_path if url else disk, workers=1, url=url))
        api.upload("stocks", frame)
        api.fit("ols", "stocks", **OLS)
        before = api.history("ols/sensitivities")
        # Its blocks are several times its file, so there is room for the upload, and not for what a worker makes of it.
        large = simulated_frame(months=26, assets=2500).assign(**{f"x{n}": 1 for n in range(80)}).to_parquet()

        for room in (len(large) // 2, len(large) + 2**21):
            with full(disk, but=room):
                assert "disk that holds the database is full" in failure(api, api.send_panel("large", large))
                same(api.history("ols/sensitivities"), before)
        with full(scratch, but=2**20):
            assert "TMPDIR" in failure(api, api.send_panel("large", large))
        api.upload("large", large)

        # Deleting something gives back the room that SQLite's log has grown into.
        api.upload("spare", frame[:100])
        api.delete("/v1/panels/spare")
        with full(disk, but=2**19):
            submitted = api.submit("large", "large", kind="premia", search={"draws": 1})
            assert "disk that holds the database is full" in failure(api, submitted)
            same(api.history("ols/sensitivities"), before)
        api.finish(api.post(f"/v1/jobs/{submitted.json()['id']}/retry"))
        assert len(api.table("large/forecasts")) == 2500
        assert column == "deployed" or api.query("PRAGMA integrity_check") == "ok"
