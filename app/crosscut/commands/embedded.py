"""The whole service on one machine, with SQLite as both store and broker."""

import shlex
import shutil
import socket
import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

from crosscut.access.keys import new_key
from crosscut.commands.deployment import STORE_FILE, load_settings, opened_store, starting, store_url
from crosscut.commands.processes import Processes, supervised
from crosscut.service import Service
from crosscut.settings import Settings
from crosscut.store.schema import migrate

HOST, KEY_FILE = "127.0.0.1", "api-key"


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
    _private(data_dir / STORE_FILE)
    urls = {
        "database_url": store_url(data_dir),
        "broker_url": f"sqla+sqlite:///{quote(str(_private(data_dir / 'broker.db')))}",
    }
    settings = load_settings(Settings, **urls)
    service = Service(settings)
    with starting(service.store):
        migrate(service.store)
        service.broker.declare()
    key_file = data_dir / KEY_FILE
    # A key is printed only when it is made, so that it does not end up in every log of the service.
    made = not settings.api_key and not _private(key_file).read_text().strip()
    if made:
        key_file.write_text(new_key() + "\n")
    key = settings.api_key.get_secret_value() if settings.api_key else key_file.read_text().strip()

    quiet = {} if "log_level" in settings.model_fields_set else {"log_level": "warning"}
    environment = {f"CROSSCUT_{name.upper()}": value for name, value in (urls | quiet | {"api_key": key}).items()}
    with supervised(environment) as processes:
        processes.start("API", "crosscut", "api", "--host", HOST, "--port", port)
        processes.start_workers(workers, settings.threads)
        while not _listening(port):
            processes.check()
            time.sleep(0.05)
        url = f"http://{HOST}:{port}"
        print(f"Crosscut is serving at {url}, with its data in {data_dir}. Ctrl-C stops it.", flush=True)
        if not settings.api_key:
            print(f"API key: {key} (saved in {key_file})" if made else f"The API key is in {key_file}.", flush=True)
        in_shell = "$CROSSCUT_API_KEY" if settings.api_key else key if made else f"$(cat {shlex.quote(str(key_file))})"
        yield Embedded(url, key, in_shell, processes)


def back_up(data_dir: Path, folder: Path) -> None:
    if folder.exists():
        sys.exit(f"{folder} exists already. Choose a new folder.")
    with (
        opened_store(data_dir) as store,
        store.reader.connect() as connection,
        TemporaryDirectory(dir=folder.parent) as scratch,
    ):
        # The folder appears only once the copy is whole.
        (draft := Path(scratch, "backup")).mkdir(mode=0o700)
        with closing(sqlite3.connect(_private(draft / STORE_FILE))) as copy:
            connection.connection.backup(copy)
        if (data_dir / KEY_FILE).exists():
            shutil.copy(data_dir / KEY_FILE, draft)
        draft.rename(folder)
    print(f"Backed up. To restore: crosscut serve --data-dir {shlex.quote(str(folder))}")


def _private(path: Path) -> Path:
    path.touch(mode=0o600)
    return path


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
