"""The whole service on one machine, with SQLite as both store and broker."""

import shlex
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TextIO
from urllib.parse import quote

from crosscut.access.keys import new_key
from crosscut.commands.deployment import load_settings, starting, store_url
from crosscut.commands.processes import Processes, supervised
from crosscut.commands.supervising import SupervisingClient
from crosscut.defaults import HOST, KEY_FILE, STORE_FILE
from crosscut.service import Service
from crosscut.settings import Settings
from crosscut.store.schema import migrate

INTERRUPTED = 130


@dataclass(frozen=True)
class Embedded:
    url: str
    data_dir: Path
    key: str = field(repr=False)
    key_origin: Literal["set", "made", "saved"]
    processes: Processes
    start_workers: Callable[[], None]

    @property
    def key_in_shell(self) -> str:
        """How to write the key in a command, without showing one that is not new."""
        saved = f"$(cat {shlex.quote(str(self.data_dir / KEY_FILE))})"
        return {"set": "$CROSSCUT_API_KEY", "made": self.key, "saved": saved}[self.key_origin]

    def announce(self, view: str = "", stream: TextIO | None = None) -> None:
        """A saved key is printed only to a terminal, so that it does not end up in every log of the service."""
        stream, file = stream or sys.stdout, self.data_dir / KEY_FILE
        print(f"Crosscut is serving at {self.url}, with its data in {self.data_dir}. Ctrl-C stops it.", file=stream)
        print(f"Dashboard: {self.url}/dashboard/{view}", file=stream, flush=True)
        if self.key_origin != "set":
            shown = self.key_origin == "made" or stream.isatty()
            line = f"API key: {self.key} (saved in {file})" if shown else f"The API key is in {file}."
            print(line, file=stream, flush=True)

    def client(self) -> SupervisingClient:
        return SupervisingClient(self.url, self.key, self.processes, self.start_workers)


@contextmanager
def embedded_service(data_dir: Path, port: int, workers: int | None, passing: bool = False) -> Iterator[Embedded]:
    """Yields once the API answers.

    A `passing` service is for one command: it starts its workers only if there is work, and a signal is a failure.
    """
    if _listening(port):
        sys.exit(f"Port {port} is in use. Choose another with --port.")
    data_dir = data_dir.resolve()
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    private_file(data_dir / STORE_FILE)
    urls = {
        "database_url": store_url(data_dir),
        "broker_url": f"sqla+sqlite:///{quote(str(private_file(data_dir / 'broker.db')))}",
    }
    settings = load_settings(Settings, **urls)
    service = Service(settings)
    with starting(service.store):
        migrate(service.store)
        service.broker.declare()
    key_file = data_dir / KEY_FILE
    made = not settings.api_key and not private_file(key_file).read_text().strip()
    if made:
        key_file.write_text(new_key() + "\n")
    key = settings.api_key.get_secret_value() if settings.api_key else key_file.read_text().strip()

    quiet = {} if "log_level" in settings.model_fields_set else {"log_level": "warning"}
    environment = {f"CROSSCUT_{name.upper()}": value for name, value in (urls | quiet | {"api_key": key}).items()}
    with supervised(environment, INTERRUPTED if passing else 0) as processes:
        processes.start("API", "crosscut", "api", "--host", HOST, "--port", port)
        start_workers = partial(processes.start_workers, workers, settings.threads)
        if not passing:
            start_workers()
        while not _listening(port):
            processes.check()
            time.sleep(0.05)
        origin: Literal["set", "made", "saved"] = "set" if settings.api_key else "made" if made else "saved"
        yield Embedded(f"http://{HOST}:{port}", data_dir, key, origin, processes, start_workers)


def free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def private_file(path: Path) -> Path:
    path.touch(mode=0o600)
    return path


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
