"""Applying the migrations, and checking that they have been applied."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from crosscut.problems import ProblemError
from crosscut.store.database import Store


def migrate(store: Store) -> None:
    _revision(store)
    with store.write() as session:
        config = alembic_config()
        config.attributes["connection"] = session.connection()
        command.upgrade(config, "head")


def require_current(store: Store) -> None:
    if _revision(store) != _revisions()[0]:
        raise ProblemError(503, "The database's schema is older than this release. Run `crosscut migrate`.")


def alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "crosscut_migrations:.")
    return config


def _revision(store: Store) -> str | None:
    with store.reader.connect() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in (None, *_revisions()):
        found = f"The store has schema {revision}, from a newer release, and this one knows up to {_revisions()[0]}."
        raise ProblemError(503, f"{found} Upgrade Crosscut. The store has not been changed.")
    return revision


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(alembic_config()).walk_revisions()]
