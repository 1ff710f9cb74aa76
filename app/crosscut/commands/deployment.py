"""The parts of a deployment, each configured by `CROSSCUT_*` settings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from kombu.exceptions import OperationalError as BrokerError
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from crosscut.access.keys import has_keys, set_first_key
from crosscut.commands.processes import supervised
from crosscut.service import Service
from crosscut.settings import Settings, StoreSettings
from crosscut.store.database import Store
from crosscut.store.schema import is_current, migrate

S = TypeVar("S", bound=StoreSettings)


def run_migrate() -> None:
    with starting(Store(load_settings(StoreSettings).database_url.get_secret_value())) as store:
        migrate(store)
    print("The schema is up to date.")


def run_check() -> None:
    with _migrated_service() as service:
        service.broker.check()


def run_api(host: str, port: int) -> None:
    import uvicorn

    from crosscut.web.app import create_app

    with _migrated_service() as service:
        if service.settings.api_key:
            set_first_key(service.store, service.settings.api_key.get_secret_value())
        if not has_keys(service.store):
            sys.exit("The store has no keys, so nobody could use the API. Set CROSSCUT_API_KEY to the first admin key.")
    uvicorn.run(create_app(service), host=host, port=port, log_level="warning", timeout_graceful_shutdown=3)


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
    except BrokerError as error:
        sys.exit(f"The broker is not available: {error}")
    finally:
        store.close()


@contextmanager
def _migrated_service() -> Iterator[Service]:
    service = Service(load_settings(Settings))
    with starting(service.store):
        if not is_current(service.store):
            sys.exit("The database's schema is not this release's. Run `crosscut migrate`.")
        yield service
