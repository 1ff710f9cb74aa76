"""What the commands that call a service share: a client, the fields that users type, and the exit codes."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import IntEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from crosscut.client import Client, CrosscutError, JobError, RequestError, UnreachableError
from crosscut.commands.parameters import adding

Name = Annotated[str, typer.Argument(show_default=False)]
File = Annotated[Path, typer.Argument(exists=True, dir_okay=False, show_default=False)]
Fields = Annotated[
    list[str] | None, typer.Argument(metavar="FIELD=VALUE", help="A value is JSON, or else text.", show_default=False)
]
Returns = Annotated[
    Path | None, typer.Option(exists=True, dir_okay=False, help="A second file, of returns.", show_default=False)
]
Url = Annotated[str | None, typer.Option(help="The service.", show_default="CROSSCUT_URL, or that of `serve`")]


class Exit(IntEnum):
    """Typer itself exits with 2 for a mistyped command, and with 130 on Ctrl-C."""

    JOB_FAILED = 1
    USAGE = 2
    REFUSED = 3
    UNAVAILABLE = 4


def remote(command: Callable[..., None]) -> Callable[..., None]:
    """The command's `api` is a client of the service at `--url`."""

    @wraps(command)
    def run(url: str | None, **arguments: Any) -> None:

        with reporting(), Client(url, frames="polars") as api:
            command(api, **arguments)

    return adding({"url": Url}, instead_of=("api",))(run)


@contextmanager
def reporting() -> Iterator[None]:
    """Errors and warnings are a line each on standard error."""

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
            yield
    except BrokenPipeError:
        raise
    except (CrosscutError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        match error:
            case JobError():
                raise typer.Exit(Exit.JOB_FAILED) from None
            case RequestError() if error.status < 500:
                raise typer.Exit(Exit.REFUSED) from None
            case RequestError() | UnreachableError():
                raise typer.Exit(Exit.UNAVAILABLE) from None
        raise typer.Exit(Exit.USAGE) from None


def document_of(fields: Sequence[str] | None) -> dict[str, Any]:
    """`search.draws=16` is {"search": {"draws": 16}}. A value that is not JSON is text."""
    document: dict[str, Any] = {}
    for field in fields or ():
        path, equals, value = field.partition("=")
        if not (path and equals):
            raise typer.BadParameter(f"write {field!r} as FIELD=VALUE, with no spaces around the sign.")
        *parents, name = path.split(".")
        place: Any = document
        for parent in parents:
            place = place.setdefault(parent, {}) if isinstance(place, dict) else None
        if not isinstance(place, dict) or name in place:
            raise typer.BadParameter(f"{path!r} is given twice.")
        place[name] = value
        with suppress(ValueError):
            place[name] = json.loads(value, parse_constant=str)
    return document
