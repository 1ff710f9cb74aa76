"""Private folders for uploaded files. A process that is killed leaves its own behind, for the next one to remove."""

import os
import shutil
import socket
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

PREFIX = f"crosscut-{socket.gethostname()}-"


def scratch_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=f"{PREFIX}{os.getpid()}.")


def remove_abandoned_folders() -> None:
    for folder in Path(gettempdir()).glob(f"{PREFIX}*.*"):
        try:
            os.kill(int(folder.stem.removeprefix(PREFIX)), 0)
        except ProcessLookupError:
            shutil.rmtree(folder, ignore_errors=True)
        except (PermissionError, ValueError):
            continue
