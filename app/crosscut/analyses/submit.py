"""Resolve an analysis against its model, and queue it."""

from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from crosscut.analyses import schemas
from crosscut.analyses.schemas import AnalysisRequest, Piece
from crosscut.factors.schemas import FactorChoice
from crosscut.factors.store import choose_factors
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order, Submitter
from crosscut.models.checks import require_size_classes
from crosscut.models.month import find_grouping, is_size_class
from crosscut.models.outputs import stored_outputs
from crosscut.models.plan import plan_of
from crosscut.models.served import Served, find_served
from crosscut.models.submit import window_runs
from crosscut.models.summaries import read_summary
from crosscut.problems import ProblemError
from crosscut.store.database import Store
from crosscut.store.resources import MODELS
from crosscut.store.tables import Analysis, Document
from crosscut_engine.arrays import mean_of_known
from crosscut_engine.months import format_month
from crosscut_engine.names import position_of, quote
from crosscut_engine.specs import PremiaSpec

MOST_IMPORTANT = 5
# The analysis of a larger model takes its turn with training, so that it cannot hold up a month-end append.
SHORT_CELLS = 1_000_000


def submit_analysis(submitter: Submitter, name: str, version: int | None, request: AnalysisRequest) -> JobReply:
    store = submitter.service.store
    with store.read() as session:
        served = find_served(session, name, version, *request.models_it_suits)
        others = request.compare if isinstance(request, schemas.Evaluation) else []
        models: list[Served[Any]] = [
            served,
            *(find_served(session, other, None, PremiaSpec) for other in dict.fromkeys(others) if other != name),
        ]
        request = _with_months(session, models, request)
        compared = [(model.name, model.version.number) for model in models[1:]]
        pieces = [Piece(model=name, version=served.version.number, compared=compared)]
        if isinstance(request, schemas.Sorts) and request.factors:
            pieces[0].factors = choose_factors(session, FactorChoice(factors=request.factors))
    request = _with_names(store, served, request)
    for model in models:
        _check_groups(store, model, request)
    if isinstance(request, schemas.Bootstrap):
        submitter.service.settings.check("max_resamples", request.resamples, "Lower `resamples`", 422)
        plan = plan_of(store, served.version.job_id)
        pieces = [pieces[0].model_copy(update={"windows": run}) for run in window_runs(plan, list(plan.fits))]

    stored = request.model_dump(by_alias=True)
    queue = "long" if any(_cells(store, model) > SHORT_CELLS for model in models) else request.queue
    work = [
        Work("analyse", queue, {**piece.model_dump(), "number": number, "request": stored})
        for number, piece in enumerate(pieces)
    ]
    order = Order("analysis", MODELS, name, [work])

    def register(session: Session) -> Document:
        session.add(Analysis(job_id=order.id, version_id=served.version.id, kind=request.kind, request=stored))
        return {"model": name, "version": served.version.number, "url": f"{MODELS.path(name)}/analyses/{order.id}"}

    return submitter.submit(order, register)


def _cells(store: Store, served: Served[Any]) -> int:
    months = plan_of(store, served.version.job_id).panel.months.values()
    return sum(month.assets for month in months) * len(served.characteristics)


def _with_months(session: Session, models: list[Served[Any]], request: AnalysisRequest) -> AnalysisRequest:
    """Narrow the months to those that every model serves."""
    if not request.out_of_sample:
        return request
    outputs = (stored_outputs(session, model.version, "sensitivities", request.span) for model in models)
    served = ({output.month for output in each} for each in outputs)
    if not (months := set.intersection(*served)):
        raise ProblemError(
            422, "No month that was asked for is served out of sample by every model. Choose other months."
        )
    return request.within(format_month(min(months)), format_month(max(months)))


def _with_names(store: Store, served: Served[Any], request: AnalysisRequest) -> AnalysisRequest:
    def stored(name: str) -> str:
        return served.characteristics[position_of(name, served.characteristics)]

    given, names = request.model_dump(), dict[str, Any]()
    names |= {field: stored(given[field]) for field in ("characteristic", "given") if given.get(field)}
    if "characteristics" in given:
        chosen = list(dict.fromkeys(map(stored, given["characteristics"])))
        names["characteristics"] = chosen or _most_important(store, served, request.span)
        if names.get("given") in chosen:
            raise ProblemError(422, f"{quote(names['given'])} is both `given` and in `characteristics`. Choose one.")
    return request.model_copy(update=names)


def _most_important(store: Store, served: Served[Any], span: tuple[int, int]) -> list[str]:
    medians = read_summary(store, served, "median", None)
    importance = mean_of_known(np.abs(medians.values[(span[0] <= medians.months) & (medians.months <= span[1])]))
    return [served.characteristics[at] for at in np.argsort(-importance, kind="stable")[:MOST_IMPORTANT]]


def _check_groups(store: Store, served: Served[Any], request: AnalysisRequest) -> None:
    """Refuse an unknown label, and size classes without market caps."""
    by, labels = getattr(request, "by", None), served.panel_version.labels
    by_size = is_size_class(by and find_grouping(by, labels), labels)
    if by_size or getattr(request, "exclude_microcaps", False):
        require_size_classes(plan_of(store, served.version.job_id))
