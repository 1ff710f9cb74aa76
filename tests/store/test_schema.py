from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from crosscut.store.database import Store
from crosscut.store.schema import is_current, migrate
from crosscut.store.tables import Base


def test_the_migrations_match_the_models(store):
    with store.reader.connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        assert compare_metadata(context, Base.metadata) == []


def test_migrating_makes_the_schema_current_and_can_be_repeated(database_url):
    store = Store(database_url)
    assert not is_current(store)
    migrate(store)
    migrate(store)
    assert is_current(store)
    store.close()


def test_sqlite_is_in_wal_mode_with_foreign_keys_and_incremental_vacuum(tmp_path):
    store = Store(f"sqlite:///{tmp_path}/store.db")
    migrate(store)
    with store.reader.connect() as connection:
        pragmas = ("journal_mode", "foreign_keys", "auto_vacuum")
        assert [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in pragmas] == ["wal", 1, 2]
