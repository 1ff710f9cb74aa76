import pytest

from crosscut.store.database import Store
from crosscut.store.schema import migrate
from tests.support import servers


@pytest.fixture(params=["sqlite", "postgres"])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/store.db"
    elif not servers.POSTGRES_URL:
        pytest.skip("no Postgres: CROSSCUT_TEST_POSTGRES_URL is not set")
    else:
        with servers.postgres_database() as url:
            yield url


@pytest.fixture
def store(database_url):
    store = Store(database_url)
    migrate(store)
    yield store
    store.close()
