import numpy as np
import polars as pl

from crosscut.analyses.schemas import Universe
from crosscut.models.month import ModelMonth
from crosscut_engine.months import format_month
from crosscut_worker.analyses.context import Context, Tables


def analyse(context: Context, request: Universe) -> Tables:
    """Kapetanios and Kempf, table 1 and figures 4 and 6."""
    by, before = context.grouping(request.by), None
    groups, changes = [], [pl.DataFrame(schema={"month": str, "characteristic": str, "mean_change": float})]
    for month in context.months(request.span):
        groups.append(_groups(month, by))
        if before and before.month == month.month - 1:
            _, earlier, later = np.intersect1d(before.ids, month.ids, assume_unique=True, return_indices=True)
            change = np.abs(month.scores()[later] - before.scores()[earlier]).sum(axis=0, dtype=float) / (
                len(later) or np.nan
            )
            changes.append(
                pl.DataFrame(
                    {"month": format_month(month.month), "characteristic": context.names, "mean_change": change}
                )
            )
        before = month
    return [pl.concat(groups), pl.concat(changes)]


def _groups(month: ModelMonth, by: str | None) -> pl.DataFrame:
    """A row for each group, after one for all assets, whose `group` is null."""
    assets = pl.DataFrame(
        {"group": month.group_names(by), "ret": month.returns, "cap": month.market_cap}, nan_to_null=True
    )
    rows = [assets.with_columns(group=pl.lit(None, pl.String)), assets.filter(pl.col("group") != "", by is not None)]
    ret, cap = pl.col("ret"), pl.col("cap")
    table = (
        pl.concat(rows)
        .group_by("group")
        .agg(
            assets=pl.len(),
            market_share=cap.sum() / assets["cap"].sum(),
            smallest_cap=cap.min(),
            equal_return=ret.mean(),
            value_return=(ret * cap).sum() / cap.filter(ret.is_not_null()).sum(),
            dispersion=ret.std(),
        )
    )
    return table.sort("group").insert_column(0, pl.lit(format_month(month.month)).alias("month"))
