"""The commands that list, wait for, cancel and retry jobs."""

from itertools import islice
from typing import Annotated, Any, Literal

import typer

from crosscut.client import Client
from crosscut.client.jobs import Document
from crosscut.commands.calling import Name, remote
from crosscut.commands.making import following
from crosscut.commands.output import Output, printing

State = Literal["queued", "running", "succeeded", "failed", "cancelled"]

app = typer.Typer()


@app.command()
@remote
@printing
def jobs(
    api: Client,
    out: Output,
    state: Annotated[State | None, typer.Option()] = None,
    last: Annotated[int, typer.Option(min=1, help="How many to list.")] = 20,
) -> None:
    """List the newest jobs."""
    out.records(list(islice(api.transport.rows(["jobs"], state=state), last)), _brief)


@app.command()
@remote
@following
def wait(api: Client, job: Name) -> Document:
    """Wait for a job, and print what it made or why it failed."""
    return api.job(job)


@app.command()
@remote
def cancel(api: Client, job: Name) -> None:
    """Stop a job. Its finished windows are kept for a retry."""
    api.cancel(job)


@app.command()
@remote
@following
def retry(api: Client, job: Name) -> Document:
    """Run the rest of a failed or cancelled job."""
    return api.retry(job, wait=False)


def _brief(job: Document) -> dict[str, Any]:
    return {
        **{name: job[name] for name in ("id", "kind", "state")},
        "subject": job["subject"].removeprefix("/v1/"),
        **job["progress"],
        "created_at": job["created_at"][:19],
        "note": job["notice"] or (job["error"] or {}).get("detail"),
    }
