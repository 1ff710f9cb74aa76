"""The parts of a deployment, each configured by `CROSSCUT_*` settings."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from kombu.exceptions import OperationalError as BrokerError
from pydantic import ValidationError
from sqlalchemy.exc import OperationalError

from crosscut.access.keys import has_keys, set_first_key
from crosscut.commands.processes import supervised
from crosscut.service import Service
from crosscut.settings import Settings
from crosscut.store.schema import is_current, migrate


def run_migrate() -> None:
    with opened(load_settings()) as service:
        prepare(service)
    print("The schema is up to date.")


def run_check() -> None:
    with opened(load_settings()) as service:
        _require_schema(service)
        service.broker.declare()


def run_api(host: str, port: int) -> None:
    import uvicorn

    from crosscut.web.app import create_app

    with opened(load_settings()) as service:
        _require_schema(service)
        if service.settings.api_key:
            set_first_key(service.store, service.settings.api_key.get_secret_value())
        if not has_keys(service.store):
            sys.exit("The store has no keys, so nobody could use the API. Set CROSSCUT_API_KEY to the first admin key.")
    uvicorn.run(create_app(service), host=host, port=port, log_level="warning", timeout_graceful_shutdown=3)


def run_workers(workers: int | None) -> None:
    with opened(load_settings()) as service:
        _require_schema(service)
    with supervised({}) as processes:
        processes.start_workers(workers, service.settings.threads)
        processes.wait()


def prepare(service: Service) -> None:
    migrate(service.store)
    service.broker.declare()


def load_settings(**given: str) -> Settings:
    try:
        return Settings(**given)  # type: ignore[arg-type]
    except ValidationError as error:
        sys.exit("\n".join(f"CROSSCUT_{str(cause['loc'][0]).upper()}: {cause['msg']}" for cause in error.errors()))


@contextmanager
def opened(settings: Settings) -> Iterator[Service]:
    service = Service(settings)
    try:
        yield service
    except OperationalError as error:
        sys.exit(f"The database is not available: {error.orig}")
    except BrokerError as error:
        sys.exit(f"The broker is not available: {error}")
    finally:
        service.store.close()


def _require_schema(service: Service) -> None:
    if not is_current(service.store):
        sys.exit("The database's schema is not this release's. Run `crosscut migrate`.")
