"""Applying the migrations, and checking that they have been applied."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from crosscut.store.database import Store


def migrate(store: Store) -> None:
    with store.writer.begin() as connection:
        config = alembic_config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def is_current(store: Store) -> bool:
    with store.reader.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision() == _head()


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "crosscut_migrations:.")
    return config


@cache
def _head() -> str | None:
    return ScriptDirectory.from_config(alembic_config()).get_current_head()
