import pytest

from tests.support import servers
from tests.support.inline import inline_service


@pytest.fixture
def api(request, tmp_path):
    """An empty service in this process: on SQLite, unless the test asks for "postgres" as an indirect parameter."""
    if getattr(request, "param", "sqlite") == "sqlite":
        with inline_service(f"sqlite:///{tmp_path}/store.db", tmp_path) as api:
            yield api
    elif not servers.POSTGRES_URL:
        pytest.skip("no Postgres: CROSSCUT_TEST_POSTGRES_URL is not set")
    else:
        with servers.postgres_database() as url, inline_service(url, tmp_path) as api:
            yield api
