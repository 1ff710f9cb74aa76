"""Draft a migration from the difference between the tables and the migrations so far."""

import sys
from tempfile import TemporaryDirectory

from alembic import command
from alembic.script import ScriptDirectory

from crosscut.store.database import Store
from crosscut.store.schema import alembic_config, migrate

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        store, config = Store(f"sqlite:///{folder}/store.db"), alembic_config()
        migrate(store)
        number = len(list(ScriptDirectory.from_config(config).walk_revisions())) + 1
        with store.writer.begin() as config.attributes["connection"]:
            command.revision(config, " ".join(sys.argv[1:]), autogenerate=True, rev_id=f"{number:04d}")
