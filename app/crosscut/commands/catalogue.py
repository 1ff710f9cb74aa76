"""The commands that list, describe, pin, export and delete."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crosscut.client import Client
from crosscut.commands.calling import Name, remote
from crosscut.commands.output import Output, printing
from crosscut.commands.parameters import taking
from crosscut.commands.readable import outline

Folder = Annotated[Literal["panels", "factors", "models"], typer.Argument(show_default=False)]
TOO_WIDE = "url", "spec", "libraries"

app = typer.Typer()


@app.command("list")
@remote
@printing
def list_names(api: Client, out: Output, folder: Folder, name: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the panels, factors or models, or the versions of one."""
    rows = api.transport.rows([folder, name, "versions"] if name else [folder])
    out.records(list(rows), lambda row: {field: value for field, value in row.items() if field not in TOO_WIDE})


@app.command()
@remote
@taking("version")
def describe(
    api: Client, folder: Folder, name: Name, as_json: Annotated[bool, typer.Option("--json")] = False, **query: Any
) -> None:
    """A panel and its ingest report, a set of factors, or a model and its spec."""
    document = api.describe(folder, name, **query)
    print(json.dumps(document) if as_json else "\n".join(outline(document)))


@app.command()
@remote
def pin(api: Client, model: Name, version: int) -> None:
    """Serve one version of a model, whatever is fitted later."""
    api.pin(model, version)


@app.command()
@remote
def unpin(api: Client, model: Name) -> None:
    """Serve a model's newest version again."""
    api.unpin(model)


@app.command()
@remote
@taking("version")
def export(api: Client, model: Name, file: Annotated[Path, typer.Argument(dir_okay=False)], **query: Any) -> None:
    """Save a model as a zip archive of safetensors and JSON."""
    api.export(model, file, **query)


@app.command()
@remote
def delete(api: Client, folder: Folder, name: Name, yes: Annotated[bool, typer.Option("--yes")] = False) -> None:
    """Delete a panel, factors or a model, with all its versions."""
    if not yes:
        typer.confirm(f"Delete {folder}/{name} for good?", abort=True)
    api.delete(folder, name)
