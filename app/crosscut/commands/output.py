"""Write a result as a readable table, CSV, JSON or Parquet."""

import io
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from crosscut.client import Client
from crosscut.client.progress import counted
from crosscut.client.transport import fields_of
from crosscut.commands.parameters import adding
from crosscut.commands.readable import readable

if TYPE_CHECKING:
    import polars as pl


Format = Literal["table", "csv", "json", "parquet"]
SUFFIXES: dict[str, Format] = {".csv": "csv", ".json": "json", ".parquet": "parquet"}
SHOWN_ROWS = 40
PANEL = "Output"
OPTIONS = {
    "format": Annotated[
        Format | None,
        typer.Option("--format", "-f", show_default="table on a terminal, or else csv", rich_help_panel=PANEL),
    ],
    "output": Annotated[
        Path | None,
        typer.Option("--output", "-o", dir_okay=False, help="A .csv, .json or .parquet file.", rich_help_panel=PANEL),
    ],
    "rows": Annotated[
        int | None, typer.Option(min=2, help="How many a table shows.", show_default="40", rich_help_panel=PANEL)
    ],
}


@dataclass(frozen=True)
class Output:
    format: Format
    file: Path | None = None
    rows: int = SHOWN_ROWS

    def result(self, api: Client, path: list[str], query: Mapping[str, Any], method: str = "GET", **parts: Any) -> None:
        """Any format but a readable table passes through as the service wrote it."""
        if self.format == "table":
            table = api.fetch(method, path, query, **parts)
            return self._show(table.frame("polars"), table.meta)
        read = api.transport.joined_pages if self.format == "json" else api.transport.pieces
        pieces = read(method, path, safe=True, params=fields_of(query) | {"format": self.format}, **parts)
        return self._write(counted(pieces) if api.progress and (self.file or not sys.stdout.isatty()) else pieces)

    def records(self, rows: list[dict[str, Any]], shown: Callable[[dict[str, Any]], dict[str, Any]] = dict) -> None:
        """A list. JSON has every field, and the other formats those that are `shown`."""
        if self.format == "json":
            return self._write([json.dumps({"data": rows}).encode(), b"\n"])
        import polars as pl

        flat = [{name: _flat(value) for name, value in shown(row).items()} for row in rows]
        frame = pl.DataFrame(flat, infer_schema_length=None)
        if self.format == "table":
            return self._show(frame, {})
        getattr(frame, f"write_{self.format}")(buffer := io.BytesIO())
        return self._write([buffer.getvalue()])

    def _show(self, frame: "pl.DataFrame", meta: Mapping[str, Any]) -> None:
        self._write([readable(frame, meta, self.rows, shutil.get_terminal_size((200, 0)).columns).encode()])

    def _write(self, pieces: Iterable[bytes]) -> None:
        if self.file is None:
            sys.stdout.flush()
            sys.stdout.buffer.writelines(pieces)
            sys.stdout.buffer.flush()
        elif self.file.exists() and not self.file.is_file():
            with self.file.open("wb") as device:
                device.writelines(pieces)
        else:
            _replace(self.file.resolve(), pieces)


def printing(command: Callable[..., None]) -> Callable[..., None]:
    """The command's `out` is where its options say that the result goes."""

    @wraps(command)
    def run(*arguments: Any, format: Format | None, output: Path | None, rows: int | None, **others: Any) -> None:
        terminal = output is None and sys.stdout.isatty()
        if output and not output.parent.is_dir():
            raise typer.BadParameter(f"there is no folder {output.parent}.", param_hint="--output")
        if output and not format and output.suffix.lower() not in SUFFIXES:
            raise typer.BadParameter("end it in .csv, .json or .parquet, or give --format.", param_hint="--output")
        if terminal and format == "parquet":
            raise typer.BadParameter("Parquet is not text. Give --output.", param_hint="--format")
        format = format or (SUFFIXES[output.suffix.lower()] if output else "table" if terminal or rows else "csv")
        command(*arguments, out=Output(format, output, rows or SHOWN_ROWS), **others)

    return adding(OPTIONS, instead_of=("out",))(run)


def _flat(value: object) -> object:
    return json.dumps(value) if isinstance(value, dict | list) else value


def _replace(file: Path, pieces: Iterable[bytes]) -> None:
    """It appears whole or not at all, so that whatever trades on it never reads half."""
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        with draft.open("wb") as sink:
            if file.exists():
                shutil.copymode(file, draft)
            sink.writelines(pieces)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
