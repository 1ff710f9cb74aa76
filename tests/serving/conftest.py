from contextlib import ExitStack
from functools import cache

import pytest

from tests.support import servers
from tests.support.inline import inline_service


@pytest.fixture(scope="package")
def service_on(tmp_path_factory):
    """Gives the one service on a kind of store, and starts it if need be."""

    @cache
    def start(store):
        folder = tmp_path_factory.mktemp(store)
        url = stack.enter_context(servers.postgres_database()) if store == "postgres" else f"sqlite:///{folder}/s.db"
        return stack.enter_context(inline_service(url, folder))

    with ExitStack() as stack:
        yield start


@pytest.fixture
def api(request, service_on):
    """An empty service in this process: on SQLite, unless the test asks for "postgres" as an indirect parameter."""
    store = getattr(request, "param", "sqlite")
    if store == "postgres" and not servers.POSTGRES_URL:
        pytest.skip("no Postgres: CROSSCUT_TEST_POSTGRES_URL is not set")
    service_on(store).reset()
    return service_on(store)
