"""The API's fields and query parameters, as options. One that is not given is not sent, so the defaults are its own."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple, TypeVar

import typer

F = TypeVar("F", bound=Callable[..., Any])


class Field(NamedTuple):
    kind: Any
    help: str
    metavar: str | None = None


UPLOAD = {
    "date": Field(str, "The column of dates, or two as in year,month.", "COLUMN"),
    "asset": Field(str, "The column of ids.", "COLUMN"),
    "return_": Field(str, "The column of returns.", "COLUMN"),
    "market_cap": Field(str, "The column of market caps.", "COLUMN"),
    "half_spread": Field(str, "The column of half-spreads.", "COLUMN"),
    "nyse": Field(str, "The column that marks NYSE stocks.", "COLUMN"),
    "labels": Field(str, "Columns of groups, such as industries.", "A,B"),
    "characteristics": Field(str, "By default, every other numeric column.", "A,B"),
    "ignore": Field(str, "Columns to pass over.", "A,B"),
    "where": Field(str, "The rows to keep, such as 'shrcd in (10, 11)'."),
    "timing": Field(str, "Which month a row's return is from: next, same or lagged."),
    "unit": Field(str, "Of the returns: decimal, percent or none."),
    "encoding": Field(str, "Of a text file that is not UTF-8, such as cp1252 or gbk."),
    "sheet": Field(str, "Of a workbook that has several."),
}
MONTHS = {
    "month": Field(str, "One month.", "YYYY-MM"),
    "from_": Field(str, "The first month.", "YYYY-MM"),
    "to": Field(str, "The last month.", "YYYY-MM"),
}
OTHERS = {
    "risk_free": Field(str, "Uploaded factors, whose RF is subtracted from the returns.", "FACTORS"),
    "dry_run": Field(bool, "Report how the file is read, and store nothing."),
    "restate": Field(bool, "Let the file change stored months."),
    "allow_gap": Field(bool, "Accept a file that skips a month."),
    "idempotency_key": Field(str, "Running the command again with the same key gives the same job."),
    "retrain": Field(bool, "Also fit again the windows that an earlier release's method fitted."),
    "version": Field(int, "By default, the pinned or else the newest one."),
    "characteristic": Field(list[str], "Repeat it for several. By default, all."),
    "by": Field(str, "size, or one of the panel's labels."),
    "as_of": Field(str, "Use only what was known at the end of this month.", "YYYY-MM"),
    "aggregate": Field(str, "Of a month's sensitivities: median or mean."),
    "smoothing": Field(str, "rolling, over 60 months, or expanding."),
    "band": Field(str, "calibrated, rolling, newey_west, bootstrap, resample or percentile."),
    "multiplier": Field(float, "The band's half-width, in standard deviations."),
    "lags": Field(int, "Newey-West lags."),
    "count": Field(int, "Assets for each characteristic."),
    "cost": Field(float, "Per unit traded, as a decimal."),
    "compare": Field(list[str], "Another policy. Repeat it for several.", "MODEL"),
    "factors": Field(list[str], "Uploaded factors. Repeat it for several."),
    "factor": Field(list[str], "One of their columns. By default, all but RF."),
    "base": Field(int, "The version to compare with. By default, the one before."),
    "newest": Field(bool, "Compare each version's own newest month."),
    "table": Field(str, "By default, the analysis's first."),
}
ONE_ASSET = {"asset": Field(str, "One asset's history.", "ID")}


def taking(*wanted: str | dict[str, Field]) -> Callable[[F], F]:
    """Give a command these options in place of its `**keywords`."""
    options: dict[str, Field] = {}
    for each in wanted:
        options |= each if isinstance(each, dict) else {each: (UPLOAD | MONTHS | OTHERS)[each]}
    return adding(
        {
            name: Annotated[kind | None, typer.Option(flag_of(name), help=text, metavar=metavar, show_default=False)]
            for name, (kind, text, metavar) in options.items()
        }
    )


def flag_of(name: str) -> str:
    return "--" + name.removesuffix("_").replace("_", "-")


def adding(annotations: dict[str, Any], instead_of: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Typer makes a command's options from its signature."""

    def decorate(command: F) -> F:
        own = inspect.signature(command).parameters.values()
        kept = [each for each in own if each.kind != each.VAR_KEYWORD and each.name not in instead_of]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        command.__signature__ = inspect.Signature(kept + added)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in kept + added}
        return command

    return decorate
