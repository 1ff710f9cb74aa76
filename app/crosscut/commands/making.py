"""The commands that upload, fit and refit."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

import typer

from crosscut.client import Client
from crosscut.client.jobs import Document
from crosscut.client.transport import fields_of
from crosscut.commands.calling import Fields, File, Name, Returns, document_of, remote
from crosscut.commands.parameters import UPLOAD, adding, taking
from crosscut.commands.readable import outline

COLUMNS = "date", "asset", "return_", "market_cap", "half_spread", "nyse"
OPENING = "encoding", "sheet"
APPENDING = "restate", "allow_gap"
OPTIONS = {
    "no_wait": Annotated[bool | None, typer.Option("--no-wait", help="Print the job's id, and do not wait for it.")],
    "as_json": Annotated[bool | None, typer.Option("--json", help="Print the whole job as JSON.")],
}

app = typer.Typer()


def following(command: Callable[..., Document]) -> Callable[..., None]:
    """The command gives a job. This waits for it, and prints what it made."""

    @wraps(command)
    def run(api: Client, no_wait: bool | None, as_json: bool | None, **arguments: Any) -> None:
        job = command(api, **arguments)
        try:
            job = job if no_wait else api.wait(job)
        except KeyboardInterrupt:
            typer.echo(f"The job goes on. To stop it: crosscut cancel {job['id']}", err=True)
            raise
        print(json.dumps(job) if as_json else job["id"] if no_wait else "\n".join(outline(job["result"])))

    return adding(OPTIONS)(run)


@app.command()
@remote
@following
@taking(UPLOAD, "risk_free", "dry_run", "idempotency_key")
def upload(api: Client, panel: Name, file: File, returns: Returns = None, **fields: Any) -> Document:
    """Upload a panel, with a row for each asset and month."""
    return api.upload(panel, file, returns=returns, wait=False, **fields)


@app.command()
@remote
@following
@taking(*COLUMNS, "ignore", "unit", *OPENING, *APPENDING, "dry_run", "idempotency_key")
def append(api: Client, panel: Name, file: File, returns: Returns = None, **fields: Any) -> Document:
    """Add months to a panel, or the returns of its open ones."""
    return api.append(panel, file, returns=returns, wait=False, **fields)


@app.command()
@remote
@following
@taking("idempotency_key")
def fit(
    api: Client,
    model: Name,
    panel: Name,
    kind: Annotated[Literal["premia", "policy"], typer.Option(show_default=False)],
    spec: Fields = None,
    **options: Any,
) -> Document:
    """Fit a model. Give the rest of its spec as, for example, `estimator=ols` or `utility.gamma=10`."""
    return api.fit(model, panel, spec=document_of([f"kind={kind}", *(spec or ())]), wait=False, **options)


@app.command()
@remote
@following
@taking("retrain", "idempotency_key")
def refit(api: Client, model: Name, **options: Any) -> Document:
    """Make a model's next version, on its panel's newest."""
    return api.refit(model, wait=False, **options)


@app.command()
@remote
@following
@taking("date", "ignore", "unit", *OPENING, "idempotency_key")
def upload_factors(api: Client, factors: Name, file: File, **fields: Any) -> Document:
    """Upload monthly factor returns, such as one of Kenneth French's files."""
    return api.upload_factors(factors, file, wait=False, **fields)


@app.command()
@remote
@following
@taking("date", "ignore", "unit", *OPENING, *APPENDING, "idempotency_key")
def append_factors(api: Client, factors: Name, file: File, **fields: Any) -> Document:
    """Add months to uploaded factors."""
    return api.append_factors(factors, file, wait=False, **fields)


@app.command()
@remote
@following
@taking("factors", "idempotency_key")
def betas(api: Client, name: Name, panel: Name, fields: Fields = None, **options: Any) -> Document:
    """Make a panel of another's betas on factors. Fields are, for example, `window_months=36`."""
    request = document_of(fields) | fields_of({"name": name, "factors": options["factors"]})
    return api.submit(["panels", panel, "betas"], options["idempotency_key"], json=request)


@app.command()
@remote
@following
@taking("idempotency_key")
def refit_betas(api: Client, panel: Name, **options: Any) -> Document:
    """Bring a panel of betas up to date."""
    return api.refit_betas(panel, wait=False, **options)
