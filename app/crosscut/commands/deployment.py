"""The parts of a deployment, each configured by `CROSSCUT_*` settings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from kombu.exceptions import OperationalError as BrokerError
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from crosscut.access.keys import has_keys, set_first_key
from crosscut.commands.options import DEFAULT_DATA_DIR
from crosscut.commands.processes import stop_with_supervisor, supervised
from crosscut.defaults import STORE_FILE
from crosscut.logs import configure_logs
from crosscut.operations.heap import keep_heap_trimmed
from crosscut.problems import ProblemError
from crosscut.scratch import remove_abandoned_folders
from crosscut.service import Service
from crosscut.settings import Settings, StoreSettings
from crosscut.store.database import Store
from crosscut.store.schema import migrate, require_current

S = TypeVar("S", bound=StoreSettings)


def run_migrate() -> None:
    with starting(Store(load_settings(StoreSettings).database_url.get_secret_value())) as store:
        migrate(store)
    print("The schema is up to date.")


def run_check() -> None:
    with _migrated_service() as service:
        service.broker.check()


def run_api(host: str, port: int) -> None:
    keep_heap_trimmed()
    import uvicorn

    from crosscut.web.app import create_app

    with _migrated_service() as service:
        if service.settings.api_key:
            set_first_key(service.store, service.settings.api_key.get_secret_value())
        if not has_keys(service.store):
            sys.exit("The store has no keys, so nobody could use the API. Set CROSSCUT_API_KEY to the first admin key.")
    configure_logs(service.settings)
    stop_with_supervisor()
    remove_abandoned_folders()
    uvicorn.run(
        create_app(service), host=host, port=port, log_config=None, access_log=False, timeout_graceful_shutdown=3
    )


def run_workers(workers: int | None) -> None:
    with _migrated_service() as service:
        service.broker.declare()
    with supervised({}) as processes:
        processes.start_workers(workers, service.settings.threads)
        processes.wait()


def load_settings(kind: type[S], **given: str) -> S:
    try:
        return kind(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        sys.exit("\n".join(f"CROSSCUT_{str(cause['loc'][0]).upper()}: {cause['msg']}" for cause in error.errors()))


@contextmanager
def starting(store: Store) -> Iterator[Store]:
    """For the steps before a command gets going: a server that is away ends it with a message, not a traceback."""
    try:
        yield store
    except OperationalError as error:
        sys.exit(f"The database is not available: {error.orig}")
    except ProblemError as error:
        sys.exit(str(error))
    except ValidationError as error:
        sys.exit("\n".join(f"{cause['loc'][0]}: {cause['msg']}" for cause in error.errors()))
    except BrokerError as error:
        sys.exit(f"The broker is not available: {error}")
    finally:
        store.close()


def store_url(data_dir: Path) -> str:
    return f"sqlite:///{quote(str(data_dir.resolve() / STORE_FILE))}"


@contextmanager
def opened_store(data_dir: Path | None) -> Iterator[Store]:
    """That in `data_dir`, or else at CROSSCUT_DATABASE_URL, or else in the folder that `serve` uses by default."""
    if data_dir is None and (DEFAULT_DATA_DIR / STORE_FILE).exists():
        try:
            StoreSettings()
        except ValidationError as error:
            data_dir = DEFAULT_DATA_DIR if error.errors()[0]["type"] == "missing" else None
    if data_dir and not (data_dir / STORE_FILE).exists():
        sys.exit(f"There is no store in {data_dir}. Give the --data-dir that `crosscut serve` has.")
    url = store_url(data_dir) if data_dir else load_settings(StoreSettings).database_url.get_secret_value()
    with starting(Store(url)) as store:
        require_current(store)
        yield store


@contextmanager
def _migrated_service() -> Iterator[Service]:
    service = Service(load_settings(Settings))
    with starting(service.store):
        require_current(service.store)
        yield service
