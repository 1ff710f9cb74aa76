from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from crosscut.problems import ProblemError
from crosscut.store.database import Store
from crosscut.store.schema import migrate, require_current
from crosscut.store.space import shrink
from crosscut.store.tables import Base


def test_the_migrations_match_the_models(store):
    with store.reader.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_migrating_makes_the_schema_current_and_can_be_repeated(database_url):
    store = Store(database_url)
    with pytest.raises(ProblemError, match="crosscut migrate"):
        require_current(store)
    migrate(store)
    migrate(store)
    require_current(store)
    store.close()


def test_sqlite_is_in_wal_mode_with_foreign_keys_and_incremental_vacuum(tmp_path):
    store = Store(f"sqlite:///{tmp_path}/store.db")
    migrate(store)
    with store.reader.connect() as connection:
        pragmas = ("journal_mode", "foreign_keys", "auto_vacuum")
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas] == ["wal", 1, 2]


@pytest.mark.parametrize("step", [migrate, require_current])
def test_a_store_from_a_newer_release_is_refused(store, step):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ProblemError, match=r"schema 9999, from a newer release.*Upgrade Crosscut"):
        step(store)


def test_sqlite_lets_no_checkpoint_overlap_a_write(tmp_path):
    store, order = Store(f"sqlite:///{tmp_path}/store.db"), []
    migrate(store)
    with ThreadPoolExecutor(1) as other:
        with store.turn():
            checkpoint = other.submit(lambda: order.append(shrink(store)))
            assert not wait([checkpoint], 0.2).done
            order.append("write")
        checkpoint.result()
    assert order == ["write", None]
