"""Apply a model to a posted cross-section. This is the one route that loads PyTorch."""

from dataclasses import replace
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from numpy.typing import NDArray

from crosscut.ingest.breaks import Breaks
from crosscut.ingest.months import MonthData
from crosscut.models.export import bundle
from crosscut.models.month import ModelMonth
from crosscut.models.outputs import AssetRows, stored_outputs
from crosscut.models.plan import Plan, plan_of
from crosscut.models.served import Served, find_served
from crosscut.panels.store import read_month
from crosscut.problems import ProblemError
from crosscut.results.assets import UNITS, asset_frame
from crosscut.results.benchmark import benchmark_warnings
from crosscut.results.posted import BODY, ScoreFile, ScoreRows, read_posted
from crosscut.results.rows import ScoreRow
from crosscut.service import Service
from crosscut.web.dependencies import NO_REPEATED_FIELDS, NameInPath, ServiceDep
from crosscut.web.queries import WholeQuery
from crosscut.web.replies import table_of
from crosscut.web.tables import frame, whole_reply
from crosscut_engine.arrays import Floats
from crosscut_engine.errors import InputError
from crosscut_engine.months import format_month
from crosscut_engine.names import quote
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_engine.windows import serving

# A cross-section with less than this share of the nearest stored month's assets is a fragment.
FRAGMENT = 0.5
COMPARED_MONTHS = 3

router = APIRouter(prefix="/models/{name}", tags=["models"])


@router.post("/score", responses=table_of(ScoreRow), dependencies=[NO_REPEATED_FIELDS], openapi_extra=BODY.openapi)
def score(
    request: Request,
    service: ServiceDep,
    name: NameInPath,
    body: Annotated[ScoreRows | ScoreFile, Depends(BODY)],
    query: Annotated[WholeQuery, Query()],
) -> Response:
    """Weights, or forecasts and sensitivities, for one whole month of raw rows, as the panel's own files have them."""
    with service.store.read() as session:
        served = find_served(session, name, query.version, PremiaSpec, PolicySpec)
    plan = plan_of(service.store, served.version.job_id)
    month = read_posted(body, plan, service.settings)
    warnings = _compare(service, plan, month)
    with service.store.read() as session:
        warnings += benchmark_warnings(session, served, [month.month])
    prediction = _predict(service, served, plan, month)

    role = "weights" if prediction.forecasts is None else "forecasts"
    values, ids = getattr(prediction, role)[:, None], month.ids[prediction.assets]
    rows = AssetRows(np.full(len(ids), month.month), ids, values)
    table = asset_frame(rows, [role.removesuffix("s")], holding_month=role == "weights")
    if role == "forecasts":
        names = _sensitivity_columns(served.characteristics, table.columns)
        table = table.hstack(frame(dict(zip(names, prediction.sensitivities.T.copy(), strict=True))))
    meta = served.meta(units=UNITS[role], known_at=prediction.known_at, warnings=warnings)
    return whole_reply(request, query, table, meta)


def _sensitivity_columns(characteristics: list[str], others: list[str]) -> list[str]:
    """Each characteristic's own name, with `_sensitivity` added for as long as another column has that name."""
    names, taken = [], {*characteristics, *others}
    for name in characteristics:
        if name in others:
            while name in taken:
                name += "_sensitivity"
            taken.add(name)
        names.append(name)
    return names


def _compare(service: Service, plan: Plan, month: MonthData) -> list[str]:
    """Refuse a fragment, and flag what breaks with the nearest stored months."""
    nearest = sorted(plan.panel.months.values(), key=lambda stored: abs(stored.month - month.month))[:COMPARED_MONTHS]
    if len(month.ids) < FRAGMENT * nearest[0].assets:
        raise ProblemError(
            422,
            f"{len(month.ids)} assets are a fragment: the panel has {nearest[0].assets} in "
            f"{format_month(nearest[0].month)}. Ranks depend on every asset, so send the whole cross-section.",
        )
    earlier = (read_month(service.store, stored).with_columns(plan.columns) for stored in reversed(nearest))
    breaks = Breaks(plan.characteristics, earlier, market=["market_cap"] * plan.spec.needs_market_caps)
    breaks.see(month)
    return breaks.warnings


def _predict(service: Service, served: Served[Any], plan: Plan, month: MonthData) -> Any:
    import torch

    from crosscut_engine.model import Model

    # The workers' thread count, so that the numbers are the served ones to the last bit.
    torch.set_num_threads(service.settings.threads)
    known_at = (serving(plan.windows, month.month) or plan.windows[0]).known_at
    with service.store.read() as session:
        window = stored_outputs(session, served.version, "window", (known_at, known_at))
        model = Model.from_arrays(*bundle(session, served, window))
    if plan.spec.reads_history:
        model = replace(model, memory=replace(model.memory, months=_remembered(service, plan, month.month)))
    try:
        market = month.market["market_cap"], month.market["nyse"]
        return model.predict(month.characteristics, format_month(month.month), *market, assets=_text(month.ids))
    except InputError as error:
        raise ProblemError(422, f"Model {quote(served.name)} cannot score these rows. {error}") from None


def _remembered(service: Service, plan: Plan, month: int) -> dict[int, tuple[NDArray[np.str_], Floats]]:
    """The stored months that give the assets' histories, and the month itself if it is stored."""
    remembered = {}
    for stored in plan.past(month) + [month] * (month in plan.panel.months):
        ids, scores = ModelMonth(service.store, plan, stored).ids_and_scores()
        remembered[stored] = _text(ids), scores
    return remembered


def _text(ids: NDArray[np.bytes_]) -> NDArray[np.str_]:
    return np.array([asset.decode() for asset in ids.tolist()], dtype=str)
