import numpy as np
import polars as pl

from crosscut.analyses.schemas import Evaluation
from crosscut.models.month import ModelMonth
from crosscut.models.summaries import read_summary
from crosscut_engine.arrays import Floats, demean
from crosscut_engine.premia.evaluation import cross_sectional_r2, predictive_r2
from crosscut_engine.premia.statistics import smooth
from crosscut_worker.analyses.context import Context, Tables, return_year


def analyse(context: Context, request: Evaluation) -> Tables:
    by = context.grouping(request.by)
    overall, own = (_KnownPremia(context, request, grouping) for grouping in (None, by))
    parts = []
    for month, forecasts in context.served("forecasts", request.span):
        x = demean(month.scores()) if context.spec.intercept else month.scores()
        premia, groups = np.nan_to_num(overall.at(month)[0]), month.groups(by)
        # A group that has no premium of its own yet, and an asset in no group, go by the overall one.
        by_group = np.vstack([np.where(np.isnan(known := own.at(month)), premia, known), premia])
        columns = {
            "year": return_year(month.month),
            "month": month.month,
            "group": pl.Series([*groups.names, None], dtype=pl.Categorical).gather(groups.codes),
            "asset": month.ids.tolist(),
            "ret": month.returns,
            "forecast": forecasts[:, 0],
            "priced": x @ premia,
            "own": np.einsum("ak,ak->a", x, by_group[groups.codes]),
        }
        parts.append(pl.DataFrame(columns).filter(np.isfinite(month.returns)))
    rows = pl.concat(parts).with_columns(pl.col("asset").rank("dense").cast(pl.Int64), pl.col("group").cast(pl.String))
    return [_cells(context, rows, keys) for keys in ([], ["year"], ["group"], ["group", "year"])]


class _KnownPremia:
    """The smoothed premia as they stood at the end of each month."""

    def __init__(self, context: Context, request: Evaluation, by: str | None) -> None:
        self.by, count = by, len(context.names)
        self.summary = read_summary(context.store, context.model.version, request.aggregate, by, count)
        everything = list(range(count))
        self.premia = {g: smooth(self.summary.series(g, everything), request.smoothing) for g in self.summary.groups}
        self.unknown = np.full(count, np.nan)

    def at(self, month: ModelMonth) -> Floats:
        """(the month's groups, characteristics)"""
        row = np.searchsorted(self.summary.known_at, month.month, side="right") - 1
        known = [self.premia[g][row] if g in self.premia else self.unknown for g in month.groups(self.by).names]
        return np.reshape(known, (-1, len(self.unknown)))


def _cells(context: Context, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    context.lease.tick()
    rows = rows.with_columns(model=pl.lit(context.model.name), version=pl.lit(context.model.version.number))
    keys, rows = ["model", "version", *keys], rows.drop_nulls(keys)
    table = rows.group_by(keys).agg(months=pl.col("month").n_unique(), rows=pl.len()).sort(keys).with_row_index("cell")
    rows = rows.join(table.select("cell", *keys), on=keys, maintain_order="left")
    cells, (assets, returns) = rows["cell"].to_numpy().astype(int), (rows[name].to_numpy() for name in ("asset", "ret"))
    table = table.drop("cell").with_columns(
        cross_sectional_r2=cross_sectional_r2(cells, assets, returns, rows["forecast"].to_numpy()),
        predictive_r2=predictive_r2(cells, returns, rows["priced"].to_numpy()),
    )
    return (
        table.with_columns(own_predictive_r2=predictive_r2(cells, returns, rows["own"].to_numpy()))
        if "group" in keys
        else table
    )
