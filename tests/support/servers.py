"""The real service, as processes on loopback, for the tests and the benchmarks."""

import io
import itertools
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

import httpx
import pandas as pd
from sqlalchemy import NullPool, create_engine, make_url, text

from crosscut.commands.embedded import free_port
from crosscut.store.database import Store
from crosscut.store.schema import migrate
from tests.support.files import as_bytes

KEY = "test-key"
CROSSCUT = str(Path(sys.executable).with_name("crosscut"))
PIPED = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
POSTGRES_URL = os.environ.get("CROSSCUT_TEST_POSTGRES_URL")
REDIS_URL = os.environ.get("CROSSCUT_TEST_REDIS_URL")
# Services that run at the same time must not take each other's wake-up calls.
_redis_databases = itertools.cycle(range(16))


def read_until(process, last):
    lines = []
    for line in process.stdout:
        lines.append(line)
        if last in line:
            return "".join(lines)
    raise AssertionError("".join(lines))


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def clean_environment(**settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("CROSSCUT_")}
    return inherited | {f"CROSSCUT_{name.upper()}": str(value) for name, value in settings.items()}


@contextmanager
def postgres_database():
    """The URL of a new, empty database."""
    name = f"crosscut_test_{uuid.uuid4().hex}"
    engine = create_engine(POSTGRES_URL, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
        try:
            yield make_url(POSTGRES_URL).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(text(f"DROP DATABASE {name} WITH (FORCE)"))
    engine.dispose()


def migrated(url):
    with closing(Store(url)) as store:
        migrate(store)
    return url


def redis_database():
    return f"{REDIS_URL}/{next(_redis_databases)}"


@contextmanager
def running(*arguments, environment, folder, **options):
    """A `crosscut` command in a process group of its own, which is gone afterwards."""
    command = [CROSSCUT, *map(str, arguments)]
    with subprocess.Popen(command, env=environment, cwd=folder, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def start(column, folder, workers=2, url=None, **settings):
    """`column` is `embedded`, or `deployed` for Redis and the Postgres database at `url`, by default a new one."""
    port = free_port()
    settings = {"api_key": KEY, "device": "cpu"} | settings
    if column == "embedded":
        arguments = "serve", "--data-dir", folder, "--port", port, "--workers", workers
        with running(*arguments, environment=clean_environment(**settings), folder=folder) as serve:
            urls = {"database_url": f"sqlite:///{folder}/store.db", "broker_url": f"sqla+sqlite:///{folder}/broker.db"}
            yield Api(port, urls, [serve]).once_ready()
        return
    with nullcontext(url) if url else postgres_database() as url:
        urls = {"database_url": migrated(url), "broker_url": redis_database()}
        place = {"environment": clean_environment(**urls, **{"log_level": "warning"} | settings), "folder": folder}
        with running("api", "--port", port, **place) as api, running("worker", "--workers", workers, **place) as worker:
            yield Api(port, urls, [api, worker]).once_ready()


@contextmanager
def api_alone(url, folder, **settings):
    """In this process, with no workers."""
    from fastapi.testclient import TestClient

    from crosscut.access.keys import set_first_key
    from crosscut.service import Service
    from crosscut.settings import Settings
    from crosscut.web.app import create_app

    service = Service(Settings(database_url=migrated(url), broker_url=f"sqla+sqlite:///{folder}/broker.db", **settings))
    with closing(service.store):
        set_first_key(service.store, KEY)
        yield TestClient(create_app(service), headers={"Authorization": f"Bearer {KEY}"})


class Api(httpx.Client):
    def __init__(self, port, settings=None, processes=(), key=KEY):
        super().__init__(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"}, timeout=700)
        self.port, self.settings, self.processes, self.key = port, settings or {}, processes, key
        self.database_url = self.settings.get("database_url")

    def once_ready(self):
        def ready():
            assert all(process.poll() is None for process in self.processes)
            with suppress(httpx.TransportError):
                return self.get("/health/ready").is_success

        until(ready)
        return self

    def finish(self, response, state="succeeded"):
        assert response.status_code in (200, 202), response.text
        job = self.get(f"/v1/jobs/{response.json()['id']}", params={"wait": 600}).json()
        assert job["state"] == state, job
        return job

    def send_panel(self, name, panel, returns=None, headers=None, **fields):
        files = {field: as_bytes(file) for field, file in (("file", panel), ("returns", returns)) if file is not None}
        return self.post(f"/v1/panels/{name}", files=files, data=fields, headers=headers)

    def append(self, name, panel, **fields):
        return self.finish(self.send_panel(f"{name}/months", panel, **fields))["result"]

    def refit(self, *names):
        return [self.finish(job)["result"] for job in [self.post(f"/v1/models/{name}/refits") for name in names]]

    def upload(self, name, panel, **fields):
        self.finish(self.send_panel(name, panel, **fields))
        return self.get(f"/v1/panels/{name}").json()

    def upload_factors(self, name, file, **fields):
        self.finish(self.post(f"/v1/factors/{name}", files={"file": file}, data=fields))
        return self.get(f"/v1/factors/{name}").json()

    def analyse(self, model, **request):
        """The analysis's path, as `table` takes it."""
        job = self.finish(self.post(f"/v1/models/{model}/analyses", json=request))
        return job["result"]["url"].removeprefix("/v1/models/")

    def submit(self, name, panel, **spec):
        return self.post("/v1/models", json={"name": name, "panel": panel, "spec": spec})

    def fit(self, name, panel, **spec):
        return self.finish(self.submit(name, panel, **spec))

    def fit_all(self, panel, specs):
        for submitted in [self.submit(name, panel, **spec) for name, spec in specs.items()]:
            self.finish(submitted)

    def wipe(self):
        """Delete everything, newest first, and check that no output is left for a later fit to reuse."""
        for folder in ("models", "panels", "factors"):
            for item in sorted(self.get(f"/v1/{folder}").json()["data"], key=lambda item: item["created_at"])[::-1]:
                self.delete(item["url"]).raise_for_status()
        assert self.count("outputs") == self.count("blocks") == 0

    def count(self, table):
        return self.query(f"SELECT count(*) FROM {table}")

    def query(self, sql):
        with create_engine(self.database_url, poolclass=NullPool).connect() as connection:
            return connection.scalar(text(sql))

    def table(self, path, **parameters):
        """A whole result, such as `ols/premia`."""
        response = self.get(f"/v1/models/{path}", params=parameters | {"format": "parquet"})
        assert response.status_code == 200, response.text
        return pd.read_parquet(io.BytesIO(response.content))

    def history(self, path):
        return self.table(path, **{"from": "1900-01"})
