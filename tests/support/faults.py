"""A service whose processes are killed, paused and fed stray messages while it works. All are started here."""

import os
import signal
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import redis

from crosscut.jobs.broker import DRAIN_TASK, QUEUES, Broker
from tests.support.panels import simulated_frame
from tests.support.postgres import own_postgres
from tests.support.servers import KEY, Api, clean_environment, free_port, migrated, running, until

LEASE_SECONDS = 3
FAULTS = {
    "deployed": [
        "kill child",
        "kill worker",
        "kill api",
        "kill redis",
        "kill postgres",
        "flush redis",
        "repeat",
        "pause",
    ],
    "embedded": ["kill child", "kill worker", "kill api", "kill everything", "repeat", "pause"],
}
PHASES = ["upload", "fit"]
SPEC = {"kind": "premia", "search": {"draws": 1}}
RESULTS = ["panels/p/coverage", *(f"models/m/{path}" for path in ("premia", "forecasts?from=1900-01", "sensitivities"))]


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def family(popen):
    return [parent := psutil.Process(popen.pid), *parent.children(recursive=True)]


class Cluster:
    def __init__(self, column, folder, stack):
        self.column, self.folder, self.stack, self.port, self.running = column, folder, stack, free_port(), {}
        if column == "deployed":
            self.postgres, self.redis_port = stack.enter_context(own_postgres()), free_port()
            self._start_redis()
            self.urls = {
                "database_url": migrated(self.postgres.url),
                "broker_url": f"redis://127.0.0.1:{self.redis_port}",
            }
            self.commands = {"api": ["--port", self.port], "worker": ["--workers", 2]}
        else:
            self.urls = {
                "database_url": f"sqlite:///{folder}/store.db",
                "broker_url": f"sqla+sqlite:///{folder}/broker.db",
            }
            self.commands = {"serve": ["--data-dir", folder, "--port", self.port, "--workers", 2]}
        self.log = stack.enter_context((folder / "log").open("a"))
        for name in self.commands:
            self.start(name)
        self.api = Api(self.port, self.urls).once_ready()
        self.file = simulated_frame(months=26, assets=1500).to_csv().encode()

    def start(self, name):
        environment = clean_environment(
            **self.urls, api_key=KEY, device="cpu", lease_seconds=LEASE_SECONDS, log_level="info"
        )
        command = running(
            name, *self.commands[name], environment=environment, folder=self.folder, stdout=self.log, stderr=self.log
        )
        self.running[name] = self.stack.enter_context(command)

    def run(self, fault=None, phase=None, share=0.0, random=None):
        """Upload and fit, with the fault `share` of the way through the phase's usual time. A run with no fault comes
        first, and gives the usual times and the results.

        Returns whether the phase's job was still unfinished when the fault struck.
        """
        self._settle()
        self.api.wipe()
        requests = {
            "upload": ("/v1/panels/p", {"files": {"file": self.file}}),
            "fit": ("/v1/models", {"json": {"name": "m", "panel": "p", "spec": SPEC}}),
        }
        seconds, struck = {}, False
        with ThreadPoolExecutor(1) as client:
            for name, request in requests.items():
                start, job = time.monotonic(), client.submit(self._see_through, *request)
                if name == phase:
                    time.sleep(share * self.usual[name])
                    struck = not job.done()
                    self._inject(fault, "short" if name == "upload" else "long", random)
                while not job.done():
                    assert time.monotonic() - start < 150, f"The {name} never ended."
                    self._check_whole_or_absent(fault)
                    time.sleep(0.1)
                assert job.result()["state"] == "succeeded", job.result()
                seconds[name] = time.monotonic() - start
        results = {path: self._persist("GET", f"/v1/{path}").raise_for_status().json()["data"] for path in RESULTS}
        if not fault:
            self.usual, self.results = seconds, results
        assert results == self.results
        assert (self.api.count("jobs"), self.api.count("model_versions")) == (2, 1)
        return struck

    def _see_through(self, path, body):
        """As a scheduler would."""
        job = (
            self._persist("POST", path, headers={"Idempotency-Key": uuid.uuid4().hex}, **body).raise_for_status().json()
        )
        deadline = time.monotonic() + 150
        while job["state"] in ("queued", "running") and time.monotonic() < deadline:
            job = self._persist("GET", f"/v1/jobs/{job['id']}?wait=5").raise_for_status().json()
        return job

    def _persist(self, method, path, **options):
        def answered():
            with suppress(httpx.TransportError):
                reply = self.api.request(method, path, **options)
                return reply if reply.status_code != 503 or "retry-after" not in reply.headers else None

        return until(answered)

    def _check_whole_or_absent(self, fault):
        for path in RESULTS[:2] if fault else ():
            reply = self._persist("GET", f"/v1/{path}")
            assert reply.status_code in (404, 409) or reply.json()["data"] == self.results[path], reply.text[:300]

    def _settle(self):
        """Until three live processes have loaded their libraries."""
        until(lambda: len({w["pid"] for w in self._persist("GET", "/v1/workers").json()["data"]} & self._pids()) == 3)

    def _pids(self):
        return {process.pid for popen in self.running.values() for process in family(popen)}

    def _child(self, word):
        """The supervisor's child that has this word in its command."""
        supervisor = psutil.Process(self.running.get("serve", self.running.get("worker")).pid)
        return next(child for child in supervisor.children() if word in child.cmdline())

    def _pool(self, queue):
        return [child for child in self._child(queue).children() if any("-fork" in word for word in child.cmdline())]

    def _inject(self, fault, queue, random):
        embedded = self.column == "embedded"
        match fault:
            case "kill child":
                kill(random.choice(self._pool(queue)))
            case "kill worker" | "kill api" if embedded:
                kill(self._child(queue if fault == "kill worker" else "api"))
            case "kill worker" | "kill api" | "kill everything":
                name = "serve" if embedded else fault.split()[1]
                os.killpg(self.running[name].pid, signal.SIGKILL)
                self.running[name].wait()
                time.sleep(0.2)
                self.start(name)
            case "kill redis":
                self.redis.kill()
                self.redis.wait()
                time.sleep(random.uniform(0, 2))
                self._start_redis()
            case "kill postgres":
                kill(*family(self.postgres.process))
                self.postgres.process.wait()
                for path in ("/v1/panels", "/health/ready"):
                    reply = self.api.get(path)
                    assert (reply.status_code, reply.headers["retry-after"]) == (503, "5")
                time.sleep(random.uniform(0, 2))
                self.postgres.start()
            case "flush redis":
                with redis.Redis("127.0.0.1", self.redis_port) as connection:
                    for _ in range(20):
                        connection.flushall()
                        time.sleep(0.02)
            case "repeat":
                with Broker(self.urls["broker_url"]).celery as celery:
                    for name in QUEUES * 5:
                        celery.send_task(DRAIN_TASK, [name], queue=name)
            case "pause":
                paused = random.choice(self._pool(queue))
                paused.suspend()
                time.sleep(LEASE_SECONDS + 2)
                paused.resume()

    def _start_redis(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--save", ""]
        self.redis = self.stack.enter_context(subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL))
        self.stack.callback(self.redis.kill)

        def answers():
            with suppress(redis.ConnectionError), redis.Redis("127.0.0.1", self.redis_port) as connection:
                return connection.ping()

        until(answers)


@contextmanager
def cluster(column, folder):
    """After its undisturbed run."""
    with ExitStack() as stack:
        started = Cluster(column, folder, stack)
        started.run()
        yield started
