"""A copy of the embedded store."""

import shlex
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from crosscut.commands.deployment import opened_store
from crosscut.commands.embedded import private_file
from crosscut.defaults import KEY_FILE, STORE_FILE


def back_up(data_dir: Path, folder: Path) -> None:
    if folder.exists():
        sys.exit(f"{folder} exists already. Choose a new folder.")
    with (
        opened_store(data_dir) as store,
        store.reader.connect() as connection,
        TemporaryDirectory(dir=folder.parent) as scratch,
    ):
        # The folder appears only once the copy is whole.
        (draft := Path(scratch, "backup")).mkdir(mode=0o700)
        with closing(sqlite3.connect(private_file(draft / STORE_FILE))) as copy:
            connection.connection.backup(copy)
        if (data_dir / KEY_FILE).exists():
            shutil.copy(data_dir / KEY_FILE, draft)
        draft.rename(folder)
    print(f"Backed up. To restore: crosscut serve --data-dir {shlex.quote(str(folder))}")
