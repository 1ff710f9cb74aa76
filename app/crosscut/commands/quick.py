"""The first commands to try: a panel file in, and premia or weights out."""

import hashlib
import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crosscut.client import Client
from crosscut.client.transport import fields_of
from crosscut.commands.calling import Fields, File, Returns, document_of, reporting
from crosscut.commands.options import DataDir, Workers
from crosscut.commands.output import Output, printing
from crosscut.commands.parameters import MONTHS, UPLOAD, taking
from crosscut.defaults import PORT
from crosscut_engine import METHOD_VERSION

KINDS = {"premia": "premia", "weights": "policy"}

app = typer.Typer()


@app.command()
@printing
@taking(UPLOAD, MONTHS, "band")
def quick(
    out: Output,
    result: Annotated[Literal["premia", "weights"], typer.Argument(show_default=False)],
    file: File,
    spec: Fields = None,
    returns: Returns = None,
    risk_free: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A file of factors, whose RF is subtracted.")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then keep serving, for the dashboard.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="With --serve.")] = PORT,
    data_dir: DataDir = Path("crosscut-quick"),
    workers: Workers = None,
    **fields: Any,
) -> None:
    """Fit a panel file and print the newest month's premia or weights, with no server to start.

    The fit is kept, so the same file and spec are not fitted again.
    """
    from crosscut.commands.embedded import embedded_service, free_port

    model_spec = document_of([f"kind={KINDS[result]}", *(spec or ())])
    query = {name: fields.pop(name) for name in (*MONTHS, "band")}
    _check(result, model_spec, query)
    with reporting():
        factors = risk_free and content_name(risk_free)
        panel = content_name(file, returns and content_name(returns), fields | {"risk_free": factors})
        model = f"{panel}-{KINDS[result]}-{_digest(model_spec, METHOD_VERSION)}"
        with (
            embedded_service(data_dir, port if serve else free_port(), workers, passing=True) as service,
            service.client() as api,
        ):
            if factors:
                api.ensure("factors", factors, lambda: api.upload_factors(factors, risk_free))
            api.ensure("panels", panel, lambda: api.upload(panel, file, returns=returns, risk_free=factors, **fields))
            api.ensure("models", model, lambda: api.fit(model, panel, spec=model_spec))
            _print(api, out, model, result, query)
            if serve:
                service.start_workers()
                service.announce(f"#/models/{model}/{result}", sys.stderr)
                service.processes.wait()


@app.command()
def sample() -> None:
    """Write a small simulated panel, and its next month, to try the commands on."""
    from crosscut.commands.sample import write_samples

    with reporting():
        write_samples()


def _check(result: str, spec: dict[str, Any], query: dict[str, Any]) -> None:
    """So that a typing error does not wait for the upload and the fit."""
    from pydantic import ValidationError

    from crosscut.results.assets import AssetQuery
    from crosscut.results.bands import PremiaQuery
    from crosscut_engine.specs import SPECS

    try:
        SPECS.validate_python(spec)
        (PremiaQuery if result == "premia" else AssetQuery).model_validate(fields_of(query))
    except ValidationError as error:
        cause = error.errors()[0]
        place = ".".join(str(part) for part in cause["loc"] if part not in KINDS.values())
        unknown = cause["type"] == "extra_forbidden"
        message = f"`quick {result}` takes no such field" if unknown else cause["msg"]
        raise typer.BadParameter(f"{message}.", param_hint=place or None) from None


def _print(api: Client, out: Output, model: str, result: str, query: dict[str, Any]) -> None:
    """The first version is the file's own, whatever has been appended to it since."""
    if not any(query[name] for name in MONTHS):
        panel = api.describe("models", model, version=1)["panel"]
        query = query | {"month": api.describe("panels", panel, version=1)["last_month"]}
    out.result(api, ["models", model, result], query | {"version": 1})


def content_name(file: Path, *settings: object) -> str:
    """It changes with the content, so an edited file never gets the old one's results."""
    if not file.is_file():
        raise typer.BadParameter(f"{file} is read twice, so it cannot be a pipe. Save it first.")
    with file.open("rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    stem = re.sub(r"[^A-Za-z0-9]+", "-", file.name.partition(".")[0]).strip("-")[:40] or "file"
    return f"{stem}-{_digest(digest, *settings)}"


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:10]
