"""The whole service on one machine, with SQLite as both store and broker."""

import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from crosscut.access.keys import new_key
from crosscut.commands.deployment import load_settings, starting
from crosscut.commands.processes import Processes, supervised
from crosscut.service import Service
from crosscut.settings import Settings
from crosscut.store.schema import migrate

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Embedded:
    url: str
    key: str
    key_in_shell: str  # how to write the key in a command, without showing one that the user set
    processes: Processes


@contextmanager
def embedded_service(data_dir: Path, port: int, workers: int | None) -> Iterator[Embedded]:
    """Yields once the API answers."""
    if _listening(port):
        sys.exit(f"Port {port} is in use. Choose another with --port.")
    data_dir = data_dir.resolve()
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    files = {"database_url": ("sqlite", "store.db"), "broker_url": ("sqla+sqlite", "broker.db")}
    urls = {name: f"{scheme}:///{quote(str(_private(data_dir / file)))}" for name, (scheme, file) in files.items()}
    settings = load_settings(Settings, **urls)
    service = Service(settings)
    with starting(service.store):
        migrate(service.store)
        service.broker.declare()
    key = settings.api_key.get_secret_value() if settings.api_key else _saved_key(data_dir / "api-key")

    environment = {f"CROSSCUT_{name.upper()}": value for name, value in (urls | {"api_key": key}).items()}
    with supervised(environment) as processes:
        processes.start("API", "crosscut", "api", "--host", HOST, "--port", port)
        processes.start_workers(workers, settings.threads)
        while not _listening(port):
            processes.check()
            time.sleep(0.05)
        url = f"http://{HOST}:{port}"
        print(f"Crosscut is serving at {url}, with its data in {data_dir}. Ctrl-C stops it.", flush=True)
        if not settings.api_key:
            print(f"API key: {key} (saved in {data_dir / 'api-key'})", flush=True)
        yield Embedded(url, key, "$CROSSCUT_API_KEY" if settings.api_key else key, processes)


def _private(path: Path) -> Path:
    path.touch(mode=0o600)
    return path


def _saved_key(path: Path) -> str:
    if not _private(path).read_text().strip():
        path.write_text(new_key() + "\n")
    return path.read_text().strip()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
