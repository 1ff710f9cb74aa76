"""A command for each result."""

from typing import Annotated, Any, NamedTuple

import typer

from crosscut.client import Client
from crosscut.client.files import form
from crosscut.client.transport import fields_of
from crosscut.commands.calling import Fields, File, Name, Returns, document_of, remote
from crosscut.commands.output import Output, printing
from crosscut.commands.parameters import MONTHS, ONE_ASSET, Field, taking


class Result(NamedTuple):
    route: str
    help: str
    options: tuple[str | dict[str, Field], ...]


GROUPED = MONTHS, "characteristic", "by", "as_of"
PER_ASSET = MONTHS, ONE_ASSET
RESULTS = {
    "premia": Result(
        "premia", "Risk premia and their bands.", (*GROUPED, "band", "multiplier", "lags", "aggregate", "smoothing")
    ),
    "summary": Result("premia/summary", "Each mean premium, with its test.", (*GROUPED, "lags", "aggregate")),
    "explain": Result(
        "premia/explain",
        "The monthly values behind one premium.",
        ("month", "characteristic", "by", "as_of", "aggregate", "smoothing"),
    ),
    "importance": Result("importance", "Each characteristic's importance, by month.", GROUPED),
    "mean-importance": Result("importance/summary", "Importance averaged over the months.", GROUPED),
    "spread": Result("spread", "How sensitivities vary across assets.", GROUPED),
    "forecasts": Result("forecasts", "Expected returns: by default, the newest month's.", PER_ASSET),
    "sensitivities": Result("sensitivities", "Each asset's sensitivities, likewise.", PER_ASSET),
    "inputs": Result("sensitivities/inputs", "Sensitivities beside their inputs.", ("month", "characteristic", "by")),
    "extremes": Result(
        "sensitivities/extremes", "The most unusual sensitivities.", ("month", "characteristic", "by", "count")
    ),
    "weights": Result("weights", "Portfolio weights: by default, the newest month's.", PER_ASSET),
    "returns": Result("returns", "What a policy earned each month.", (MONTHS, "cost")),
    "performance": Result("performance", "A policy's statistics.", (MONTHS, "cost", "compare", "factors", "factor")),
    "changes": Result("changes", "What differs between two versions.", (MONTHS, "base", "newest")),
}

app = typer.Typer()


def _register(name: str, result: Result) -> None:
    @app.command(name, help=result.help)
    @remote
    @printing
    @taking(*result.options, "version")
    def read(api: Client, out: Output, model: Name, **query: Any) -> None:
        out.result(api, ["models", model, *result.route.split("/")], query)


for each in RESULTS.items():
    _register(*each)


@app.command()
@remote
@printing
@taking(MONTHS, "version")
def coverage(api: Client, out: Output, panel: Name, **query: Any) -> None:
    """How many of a panel's assets have each characteristic, by month."""
    out.result(api, ["panels", panel, "coverage"], query)


@app.command()
@remote
@printing
@taking("table", "version")
def analyse(api: Client, out: Output, model: Name, kind: Name, fields: Fields = None, **query: Any) -> None:
    """Run an analysis, such as `sorts characteristic=value`, and print one of its tables."""
    request, version = document_of([f"kind={kind}", *(fields or ())]), fields_of({"version": query["version"]})
    job = api.wait(api.submit(["models", model, "analyses"], None, json=request, params=version))
    typer.echo(f"Stored. To read it again: crosscut analyses {model} {job['id']}", err=True)
    out.result(api, ["models", model, "analyses", job["id"]], query)


@app.command()
@remote
@printing
@taking("table", "version")
def analyses(
    api: Client, out: Output, model: Name, id: Annotated[str | None, typer.Argument()] = None, **query: Any
) -> None:
    """List a model's stored analyses, or print a table of one."""
    if id:
        return out.result(api, ["models", model, "analyses", id], query)
    listed = api.transport.rows(["models", model, "analyses"], **query)
    return out.records(list(listed), lambda row: {"id": row["id"], "state": row["state"], "request": row["request"]})


@app.command()
@remote
@printing
@taking("month", "ignore", "encoding", "sheet", "version")
def score(api: Client, out: Output, model: Name, file: File, returns: Returns = None, **fields: Any) -> None:
    """Weights, or forecasts and sensitivities, for a file of one whole month. Nothing is stored."""

    query = {"version": fields.pop("version")}
    with form({"file": file, "returns": returns}, fields, api.progress) as parts:
        out.result(api, ["models", model, "score"], query, "POST", **parts)


@app.command()
@remote
@printing
@taking("month", "cost", "encoding", "sheet", "version")
def trades(api: Client, out: Output, model: Name, holdings: File, **fields: Any) -> None:
    """The trades from a file of holdings, with the columns `asset` and `weight`, to the served weights."""

    query = {"version": fields.pop("version")}
    with form({"file": holdings}, fields, api.progress) as parts:
        out.result(api, ["models", model, "trades"], query, "POST", **parts)
