from pathlib import Path
from typing import Annotated

import typer

from crosscut.defaults import DATA_DIR

DEFAULT_DATA_DIR = Path(DATA_DIR)

Port = Annotated[int, typer.Option(min=1, max=65535)]
DataDir = Annotated[Path, typer.Option(file_okay=False, help="Where the store, the broker and the key are kept.")]
StoreDir = Annotated[
    Path | None,
    typer.Option(
        file_okay=False, help="That of `serve`.", show_default=f"CROSSCUT_DATABASE_URL, or {DEFAULT_DATA_DIR}"
    ),
]
Workers = Annotated[
    int | None, typer.Option(min=1, help="Training processes.", show_default="one for each core, up to 8")
]
