"""One month's out-of-sample sensitivities beside the inputs they belong to: Kapetanios and Kempf, section 4.12."""

from typing import Annotated, Self

import numpy as np
import polars as pl
from fastapi import APIRouter, Query, Request, Response
from pydantic import Field, model_validator

from crosscut.models.month import SIZE, ModelMonth, find_grouping
from crosscut.models.outputs import stored_outputs, whole_month
from crosscut.models.plan import plan_of
from crosscut.models.served import find_served
from crosscut.problems import ProblemError
from crosscut.results.rows import InputRow
from crosscut.store.database import Store
from crosscut.store.tables import Document
from crosscut.web.dependencies import NameInPath, ServiceDep
from crosscut.web.queries import TableQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import asset_column, frame, month_column, table_reply
from crosscut_engine.names import positions_of
from crosscut_engine.specs import PolicySpec, PremiaSpec

router = APIRouter(prefix="/models/{name}/sensitivities", tags=["interpretation"])


class ScatterQuery(TableQuery):
    characteristic: list[str] = Field([], description="Repeat it for several. By default, all.")
    by: str = Field(SIZE, description="What the `group` column holds: `size`, or one of the panel's labels.")

    @model_validator(mode="after")
    def _one_month(self) -> Self:
        if self.from_ or self.to:
            raise ValueError("this route reads one month. Give `month`, or nothing for the newest")
        return self


class ExtremesQuery(ScatterQuery):
    count: int = Field(10, ge=1, le=1000, description="Assets for each characteristic.")


@router.get("/inputs", responses=table_of(InputRow))
def read_sensitivity_inputs(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[ScatterQuery, Query()]
) -> Response:
    """A row for each characteristic and asset, with its transformed `input` and its `sensitivity`."""
    return table_reply(request, query, *_scatter(service.store, name, query, None), fixed=True)


@router.get("/extremes", responses=table_of(InputRow))
def read_extreme_sensitivities(
    request: Request, service: ServiceDep, name: NameInPath, query: Annotated[ExtremesQuery, Query()]
) -> Response:
    """For each characteristic, the assets whose sensitivities are farthest from the median, farthest first."""
    return table_reply(request, query, *_scatter(service.store, name, query, query.count), fixed=True)


def _scatter(store: Store, name: str, query: ScatterQuery, extremes: int | None) -> tuple[pl.DataFrame, Document]:
    with store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
        stored = stored_outputs(session, served.version, "sensitivities", query.span if query.month else None)
        if not stored:
            raise ProblemError(
                404, f"The model serves no sensitivities for {query.month or 'any month'}. Choose another."
            )
        rows = whole_month(session, stored[0])
    columns = np.array(positions_of(query.characteristic, served.characteristics))
    by = find_grouping(query.by, served.panel_version.labels)
    month = ModelMonth(store, plan_of(store, served.version.job_id), stored[0].month)
    values = rows.values.T[columns]
    assets = np.broadcast_to(np.arange(len(rows.ids)), values.shape)
    if extremes:
        distance = np.abs(values - np.median(values, axis=1, keepdims=True))
        assets = np.argsort(-distance, axis=1, kind="stable")[:, :extremes]
    across, assets = columns.repeat(assets.shape[1]), assets.ravel()
    table = frame(
        {
            "month": month_column(rows.months).gather(assets),
            "characteristic": pl.Series(served.characteristics).gather(across),
            "asset": asset_column(rows.ids).gather(assets),
            "group": pl.Series(month.group_names(by)).replace("", None).gather(assets),
            "input": month.scores()[assets, across],
            "sensitivity": rows.values[assets, across],
        }
    )
    return table, served.meta(units=served.sensitivity_units, by=by)
