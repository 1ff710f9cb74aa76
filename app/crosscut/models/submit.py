"""Check a spec against its panel, and queue the fit."""

import math

from sqlalchemy.exc import IntegrityError

from crosscut.jobs.lifecycle import Work, create_job, describe_job, new_job_id
from crosscut.jobs.schemas import JobReply
from crosscut.models.plan import Plan
from crosscut.models.schemas import ModelRequest
from crosscut.panels.store import find_panel
from crosscut.problems import ProblemError, quote
from crosscut.service import Service
from crosscut.store.tables import Model, ModelVersion
from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_engine.windows import resolve

# Claiming and committing a unit costs more than scoring a month or one month's least squares, so those go in runs.
MONTHS_PER_UNIT = 12


def submit_model(service: Service, request: ModelRequest) -> JobReply:
    with service.store.read() as session:
        panel = find_panel(session, request.panel)
    try:
        plan = Plan(resolve(request.spec, len(panel.closed)), panel)
    except UnfittableError as error:
        raise ProblemError(422, str(error)) from None
    if isinstance(plan.spec, PolicySpec):
        _check_policy(plan.spec, plan)

    job_id, name = new_job_id(), request.name
    try:
        with service.store.write() as session:
            result = {"model": name, "version": 1, "url": f"/v1/models/{name}"}
            queues = create_job(session, job_id, "fit", result, _stages(plan))
            session.add(model := Model(name=name, panel_id=panel.version.panel_id, spec=plan.spec.model_dump()))
            session.flush()
            session.add(ModelVersion(model_id=model.id, number=1, panel_version_id=panel.version.id, job_id=job_id))
            job = describe_job(session, job_id)
    except IntegrityError:
        raise ProblemError(409, f"A model named {quote(name)} already exists. Choose another name.") from None
    service.broker.wake_all(queues)
    return job


def _stages(plan: Plan) -> list[list[Work]]:
    spec = plan.spec
    cheap = isinstance(spec, PremiaSpec) and spec.estimator == "ols"
    per_unit = max(MONTHS_PER_UNIT // len(plan.windows[0].months), 1) if cheap else 1
    return [
        # Expanding windows are longest last. Starting with those leaves no worker waiting for one at the end.
        [Work("train", "long", {"months": run}) for run in reversed(_runs(list(plan.fits), per_unit))],
        [Work("score", "long", {"months": run}) for run in _runs(list(plan.scores), MONTHS_PER_UNIT)],
        [Work("publish", "short", {})],
    ]


def _runs(months: list[int], length: int) -> list[list[int]]:
    return [months[start : start + length] for start in range(0, len(months), length)]


def _check_policy(spec: PolicySpec, plan: Plan) -> None:
    months = [plan.panel.months[month] for month in sorted({*plan.windows[-1].months, *plan.scores})]
    smallest = min(months, key=lambda month: month.assets)
    if spec.max_weight is not None and spec.max_weight < 1 / smallest.assets:
        detail = (
            f"Weights cannot sum to one with max_weight={spec.max_weight:g}: {format_month(smallest.month)} has "
            f"{smallest.assets} assets. The smallest cap that works is {math.ceil(1e6 / smallest.assets) / 1e6:g}."
        )
        raise ProblemError(422, detail)
    if spec.benchmark == "value" and (bare := [month for month in months if not month.with_market_cap]):
        detail = (
            f"The value benchmark needs market caps, and {format_month(bare[0].month)} has none. "
            "Upload the panel with a `market_cap` column, or use the equal benchmark."
        )
        raise ProblemError(422, detail)
