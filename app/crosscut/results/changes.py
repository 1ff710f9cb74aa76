"""What differs between two versions of a model."""

from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import func, select

from crosscut.models.outputs import AssetRows, StoredOutput, stored_outputs, whole_month
from crosscut.models.served import Served, find_served
from crosscut.problems import ProblemError
from crosscut.results.assets import UNITS, asset_frame
from crosscut.results.bands import Bands, PremiaQuery
from crosscut.results.reading import Reading
from crosscut.results.rows import ChangeRow
from crosscut.store.database import Store
from crosscut.store.tables import ModelVersion
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.queries import TableQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import frame, month_column, table_reply
from crosscut_engine.specs import PolicySpec, PremiaSpec

router = APIRouter(prefix="/models/{name}", tags=["models"])


class ChangesQuery(TableQuery):
    base: int | None = Field(None, ge=1, lt=2**31, description="By default, the finished version before `version`.")
    newest: bool = Field(False, description="Compare each version's own newest month, not the months that they share.")
    limit: int = Field(100, ge=1, description="Rows in a JSON page.")


@router.get("/changes", responses=table_of(ChangeRow))
def compare_versions(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[ChangesQuery, Query()]
) -> Response:
    """The premia or weights that differ between `base` and `version`, largest change first."""
    if query.newest and query.names_months:
        raise ProblemError(422, "`newest` chooses the months itself. Remove it, or `month`, `from` and `to`.")
    with service.store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
        earlier = select(func.max(ModelVersion.number)).where(
            ModelVersion.model_id == served.version.model_id,
            ModelVersion.number < served.version.number,
            ModelVersion.published_at.is_not(None),
        )
        if not (number := query.base or session.scalar(earlier)):
            raise ProblemError(422, f"There is no version before {served.version.number}. Refit, or give `base`.")
        base = find_served(session, name, number, PremiaSpec, PolicySpec)
    policy = isinstance(served.spec, PolicySpec)
    before, after = (_weights if policy else _premia)(service.store, base, served, query)

    key = "asset" if policy else "characteristic"
    months = [set(side["month"].unique()) for side in (before, after)]
    if query.newest:
        before, after = (side.filter(pl.col("month") == pl.col("month").max()) for side in (before, after))
        before = before.with_columns(month=pl.lit(after["month"].max(), pl.String))
    else:
        before, after = (side.filter(pl.col("month").is_in(months[0] & months[1])) for side in (before, after))
    table = before.rename({"value": "before"}).join(
        after.rename({"value": "after"}), ["month", key], "full", coalesce=True
    )
    # An asset that one version lacks has no weight in it. A premium that it lacks is unknown.
    table = (table.fill_null(0.0) if policy else table).filter(pl.col("before").ne_missing(pl.col("after")))
    table = table.with_columns(change=pl.col("after") - pl.col("before"))
    table = table.sort(-pl.col("change").abs(), "month", key, nulls_last=True)
    meta = served.meta(
        base=number,
        base_panel_version=base.panel_version.number,
        units=UNITS["weights"] if policy else served.sensitivity_units,
        added_months=[] if query.newest else sorted(months[1] - months[0]),
    )
    return table_reply(request, query, table, meta)


def _premia(store: Store, base: Served[Any], served: Served[Any], query: ChangesQuery) -> list[pl.DataFrame]:
    sides = []
    for side in (base, served):
        wanted = PremiaQuery.model_validate(query.model_dump(include={"month", "from_", "to"}, by_alias=True))
        reading = Reading(store, side.name, wanted.model_copy(update={"version": side.version.number}))
        months = reading.months("all")
        columns = {
            "month": month_column(months.repeat(len(reading.names))),
            "characteristic": reading.names.gather(np.tile(np.arange(len(reading.names)), len(months))),
            "value": Bands(reading, wanted).columns("all")["premium"].ravel(),
        }
        sides.append(frame(columns))
    return sides


def _weights(store: Store, base: Served[Any], served: Served[Any], query: ChangesQuery) -> list[pl.DataFrame]:
    with store.read() as session:
        before, after = (stored_outputs(session, side.version, "weights", query.span) for side in (base, served))

        def read(side: list[StoredOutput], other: list[StoredOutput]) -> pl.DataFrame:
            """Months that are the same blocks in both are not read."""
            same = {(stored.month, stored.block, stored.ids) for stored in other}
            wanted = [s for s in side if (s.month, s.block, s.ids) not in same or (query.newest and s is side[-1])]
            none = AssetRows(np.zeros(0, dtype=int), np.zeros(0, dtype="S1"), np.zeros((0, 1)))
            return pl.concat(
                asset_frame(rows, ["value"]) for rows in (none, *(whole_month(session, s) for s in wanted))
            )

        return [read(before, after), read(after, before)]
