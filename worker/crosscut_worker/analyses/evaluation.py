"""Score a model's forecasts, and those of any others, on the same rows, with the first model's returns and groups."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crosscut.analyses.schemas import Evaluation, Piece
from crosscut.models.month import ModelMonth
from crosscut.models.premium import calibrated_by_default, calibration
from crosscut.models.served import Served
from crosscut.models.summaries import read_summary
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats, demean, places
from crosscut_engine.groups import Groups
from crosscut_engine.premia.evaluation import cross_sectional_r2, month_fit, predictive_r2, skill
from crosscut_engine.premia.statistics import smooth
from crosscut_worker.analyses.context import Context, Tables, return_year

CELLS: list[list[str]] = [[], ["year"], ["group"], ["group", "year"]]
# Each month's fit, by group, with None for all the assets together.
Fits = dict[str | None, dict[int, tuple[float, ...]]]


@dataclass(frozen=True)
class SharedRows:
    """One month's assets that have a return, and a forecast from every model."""

    ids: NDArray[np.bytes_]
    returns: Floats
    groups: Groups


def analyse(context: Context, request: Evaluation) -> Tables:
    others = [Piece(model=name, version=version) for name, version in context.piece.compared]
    models = [context, *(Context(context.service, context.lease, piece) for piece in others)]
    shared = _shared_rows(models, request)
    tables, reference = [], None
    for model in models:
        rows, fits = _scored(model, request, shared)
        reference = reference or fits
        tables.append([_cells(model, rows, keys, fits, reference) for keys in CELLS])
    return [pl.concat(each, how="vertical_relaxed") for each in zip(*tables, strict=True)]


def _shared_rows(models: list[Context], request: Evaluation) -> dict[int, SharedRows]:
    first, shared = models[0], {}
    served = [{output.month for output in model.outputs("forecasts", request.span)} for model in models]
    for number in first.lease.each(sorted(set.intersection(*served))):
        month = ModelMonth(first.store, first.plan, number)
        kept = np.isfinite(month.returns)
        for model in models[1:]:
            kept &= places(month.ids, ModelMonth(model.store, model.plan, number).ids) >= 0
        if kept.any():
            groups = month.groups(first.grouping(request.by))
            shared[number] = SharedRows(month.ids[kept], month.returns[kept], Groups(groups.names, groups.codes[kept]))
    if not shared:
        cause = "No asset in the months that were asked for has both a return and a forecast from every model."
        raise ProblemError(422, f"{cause} Choose earlier months, or models of the same assets.")
    return shared


def _scored(model: Context, request: Evaluation, shared: dict[int, SharedRows]) -> tuple[pl.DataFrame, Fits]:
    """A row for each asset and month, and each month's fits."""
    months_of = defaultdict[str, list[int]](list)
    for number, each in shared.items():
        for name in each.groups.names:
            months_of[name].append(number)
    overall = _KnownPremia(model, request, None, {"all": list(shared)})
    own = _KnownPremia(model, request, model.grouping(request.by), months_of) if request.by else overall
    parts, fits = [], defaultdict[str | None, dict[int, tuple[float, ...]]](dict)
    for month, values in model.served("forecasts", request.span, closed=False):
        if not (rows := shared.get(month.month)):
            continue
        at, groups = places(rows.ids, month.ids), rows.groups
        forecasts, x = values[at, 0], (demean(month.scores()) if model.spec.intercept else month.scores())[at]
        fits[None][month.month] = month_fit(rows.returns, forecasts)
        for name, members in zip(groups.names, np.split(groups.order(), groups.counts().cumsum()), strict=False):
            if len(members):
                fits[name][month.month] = month_fit(rows.returns[members], forecasts[members])

        premia = np.nan_to_num(overall.at(month.month, ["all"])[0])
        # A group that has no premium of its own yet, and an asset in no group, go by the overall one.
        known = own.at(month.month, groups.names)
        by_group = np.vstack([np.where(np.isnan(known), premia, known), premia])
        columns = {
            "year": return_year(month.month),
            "month": month.month,
            "group": pl.Series([*groups.names, None], dtype=pl.Categorical).gather(groups.codes),
            "asset": rows.ids.tolist(),
            "ret": rows.returns,
            "forecast": forecasts,
            "level": forecasts.mean(),
            "priced": x @ premia,
            "own": np.einsum("ak,ak->a", x, by_group[groups.codes]),
        }
        parts.append(pl.DataFrame(columns))
    table = pl.concat(parts).with_columns(pl.col("asset").rank("dense").cast(pl.Int64), pl.col("group").cast(pl.String))
    return table, fits


class _KnownPremia:
    """Each group's `premium` as it stood at the end of each month that is scored."""

    def __init__(self, context: Context, request: Evaluation, by: str | None, months_of: dict[str, list[int]]) -> None:
        store = context.store
        model: Served[Any] = context.model
        summary = read_summary(store, model, request.aggregate, by)
        self.unknown, self.premia = np.full(len(context.names), np.nan), {}
        for group, months in context.lease.each(months_of.items()):
            if calibrated_by_default(model, by):
                premia = calibration(store, model, by, group, request.smoothing).at(np.array(months)).mean
            else:
                raw = summary.series(group)
                premia = raw.when_known().carried(smooth(raw, request.smoothing), np.array(months))
            self.premia[group] = dict(zip(months, premia, strict=True))

    def at(self, month: int, groups: list[str]) -> Floats:
        """The premia (groups, characteristics), with NaN where there is none."""
        known = [self.premia.get(group, {}).get(month, self.unknown) for group in groups]
        return np.reshape(known, (-1, len(self.unknown)))


def _cells(model: Context, rows: pl.DataFrame, keys: list[str], fits: Fits, reference: Fits) -> pl.DataFrame:
    model.lease.tick()
    rows = rows.with_columns(model=pl.lit(model.model.name), version=pl.lit(model.model.version.number))
    keys = ["model", "version", *keys]
    rows = rows.drop_nulls(keys)
    table = rows.group_by(keys).agg(months=pl.col("month").unique().sort(), rows=pl.len()).sort(keys)
    skills = [_skill(cell, fits, reference) for cell in table.iter_rows(named=True)]
    table = table.with_columns(pl.col("months").list.len()).hstack(pl.DataFrame(skills)).with_row_index("cell")

    rows = rows.join(table.select("cell", *keys), on=keys, maintain_order="left")
    cells, assets, returns = rows["cell"].to_numpy().astype(int), rows["asset"].to_numpy(), rows["ret"].to_numpy()
    papers = {
        "cross_sectional_r2": cross_sectional_r2(cells, assets, returns, rows["forecast"].to_numpy()),
        "no_signal_r2": cross_sectional_r2(cells, assets, returns, rows["level"].to_numpy()),
        "predictive_r2": predictive_r2(cells, returns, rows["priced"].to_numpy()),
    }
    if "group" in keys:
        papers["own_predictive_r2"] = predictive_r2(cells, returns, rows["own"].to_numpy())
    return table.drop("cell").with_columns(**papers)


def _skill(cell: dict[str, Any], fits: Fits, reference: Fits) -> dict[str, float]:
    own, other = (np.array([each[cell.get("group")][month] for month in cell["months"]]) for each in (fits, reference))
    return skill(own, other)
