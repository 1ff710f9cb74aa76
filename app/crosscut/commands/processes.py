"""Child processes that stop together. One that dies is started again, unless it could not start at all."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

START_SECONDS, STOP_SECONDS = 60, 8
MAX_DEFAULT_WORKERS = 8
SUPERVISOR = "CROSSCUT_SUPERVISOR"


class Processes:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = {**os.environ, **environment, SUPERVISOR: str(os.getpid())}
        self._children: dict[str, subprocess.Popen[bytes]] = {}
        self._started: dict[str, float] = {}

    def start(self, name: str, module: str, *arguments: object) -> None:
        # -P keeps a file in the working directory from shadowing a library.
        self._run(name, [sys.executable, "-P", "-m", module, *map(str, arguments)])

    def _run(self, name: str, command: Any) -> None:
        # Logs go to standard error. Standard output is kept for results, and Celery writes its farewells there.
        self._children[name] = subprocess.Popen(command, env=self._environment, stdout=subprocess.DEVNULL)
        self._started[name] = time.monotonic()

    def start_workers(self, workers: int | None, threads: int) -> None:
        """The app cannot import the worker package, so it starts it by name. A second call does nothing."""
        if "training worker" in self._children:
            return
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        workers = workers or min(max(cores // threads, 1), MAX_DEFAULT_WORKERS)
        self.start("training worker", "crosscut_worker", "long", workers)
        self.start("short-work worker", "crosscut_worker", "short", 1)

    def check(self) -> None:
        for name, child in self._children.items():
            if (status := child.poll()) is None:
                continue
            if status > 0 and time.monotonic() - self._started[name] < START_SECONDS:
                sys.exit(f"The {name} stopped with status {status}, so the rest is stopping too.")
            print(f"The {name} stopped with status {status}, and is starting again.", file=sys.stderr, flush=True)
            self._run(name, child.args)

    def wait(self) -> None:
        """Until a child cannot start, or a signal asks to stop."""
        while True:
            time.sleep(0.2)
            self.check()

    def stop(self) -> None:
        for child in self._children.values():
            child.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        for child in self._children.values():
            with suppress(subprocess.TimeoutExpired):
                child.wait(max(deadline - time.monotonic(), 0))
            child.kill()
            child.wait()


def stop_with_supervisor() -> None:
    """A process whose parent is killed would otherwise keep its port, and its work, for ever."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(STOP_SECONDS)
        os._exit(1)

    if supervisor := os.environ.pop(SUPERVISOR, None):
        threading.Thread(target=watch, args=(int(supervisor),), name="parent", daemon=True).start()


@contextmanager
def supervised(environment: Mapping[str, str], interrupted: int = 0) -> Iterator[Processes]:
    """Leaving the block, SIGTERM and Ctrl-C each stop every child."""

    def on_signals(handler: object) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, handler)  # type: ignore[arg-type]

    processes = Processes(environment)
    on_signals(lambda *_: sys.exit(interrupted))
    try:
        yield processes
    finally:
        on_signals(signal.SIG_IGN)
        processes.stop()
