"""Resolve a spec against its panel, and queue the fit."""

from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import submit_new
from crosscut.models.checks import check_plan
from crosscut.models.plan import Plan
from crosscut.models.schemas import ModelRequest
from crosscut.panels.store import find_panel
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut.store.tables import Model, ModelVersion
from crosscut_engine.errors import UnfittableError
from crosscut_engine.specs import PremiaSpec
from crosscut_engine.windows import resolve

# Claiming and committing a unit costs more than scoring a month or one month's linear fit, so those go in runs.
MONTHS_PER_UNIT = 12


def submit_model(service: Service, request: ModelRequest) -> JobReply:
    with service.store.read() as session:
        panel = find_panel(session, request.panel)
    spec = resolve(request.spec, len(panel.closed))
    if panel.version.betas and isinstance(spec, PremiaSpec) and "transform" not in request.spec.model_fields_set:
        # A premium per unit of beta is the factor's price of risk.
        spec = spec.model_copy(update={"transform": "none"})
    try:
        plan = Plan(spec, panel)
    except UnfittableError as error:
        raise ProblemError(422, str(error)) from None
    check_plan(plan)
    return submit_new(
        service,
        "fit",
        Model(name=request.name, panel_id=panel.version.panel_id, spec=spec.model_dump()),
        lambda model_id, job_id: ModelVersion(
            model_id=model_id, number=1, panel_version_id=panel.version.id, job_id=job_id
        ),
        [
            # Expanding windows are longest last. Starting with those leaves no worker waiting for one at the end.
            [Work("train", "long", {"months": run}) for run in reversed(window_runs(plan))],
            [Work("score", "long", {"months": run}) for run in _runs(list(plan.scores), MONTHS_PER_UNIT)],
            [Work("publish", "short", {})],
        ],
    )


def window_runs(plan: Plan) -> list[list[int]]:
    """The windows of each unit, by the month they are known at."""
    cheap = isinstance(plan.spec, PremiaSpec) and not plan.spec.method.neural
    return _runs(list(plan.fits), max(MONTHS_PER_UNIT // len(plan.windows[0].months), 1) if cheap else 1)


def _runs(months: list[int], length: int) -> list[list[int]]:
    return [months[start : start + length] for start in range(0, len(months), length)]
