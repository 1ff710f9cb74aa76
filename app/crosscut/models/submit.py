"""Resolve a spec against its panel, and queue whatever the version needs that is not stored yet."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from crosscut.catalogue.freshness import require_newest
from crosscut.jobs.broker import Queue
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order, Submitter
from crosscut.models.checks import check_plan
from crosscut.models.plan import Plan, continued_plan
from crosscut.models.schemas import ModelRequest
from crosscut.models.sharing import link_outputs, made_keys
from crosscut.panels.store import StoredPanel, find_panel
from crosscut.store.resources import MODELS
from crosscut.store.tables import Model, ModelVersion, Panel
from crosscut_engine.specs import PremiaSpec
from crosscut_engine.specs.stored import SPEC_FORMAT, read_spec
from crosscut_engine.windows import resolve

# Claiming and committing a unit costs more than scoring a month or one month's linear fit, so those go in runs.
MONTHS_PER_UNIT = 12


def submit_model(submitter: Submitter, request: ModelRequest) -> JobReply:
    with submitter.service.store.read() as session:
        panel = _newest_panel(session, request.panel)
    spec = resolve(request.spec, list(panel.months.values()))
    if panel.version.betas and isinstance(spec, PremiaSpec) and "transform" not in request.spec.model_fields_set:
        # A premium per unit of beta is the factor's price of risk.
        spec = spec.model_copy(update={"transform": "none"})
    new = Model(name=request.name, panel_id=panel.version.panel_id, spec=spec.model_dump(), spec_format=SPEC_FORMAT)
    return _submit(submitter, request.name, request.panel, Plan(spec, panel), new)


def submit_refit(submitter: Submitter, name: str, retrain: bool) -> JobReply:
    """With `retrain`, nothing that an earlier method made is kept."""
    with submitter.service.store.read() as session:
        model = MODELS.find(session, name)
        panel_name = session.get_one(Panel, model.panel_id).name
        panel = _newest_panel(session, panel_name)
        spec = read_spec(model.spec, model.spec_format)
        finished = select(ModelVersion).where(ModelVersion.model_id == model.id, ModelVersion.published_at.is_not(None))
        last = None if retrain else session.scalar(finished.order_by(ModelVersion.number.desc()).limit(1))
        plan = continued_plan(session, spec, panel, last) if last else Plan(spec, panel)
    return _submit(submitter, name, panel_name, plan, None)


def window_runs(plan: Plan, windows: list[int]) -> list[list[int]]:
    """The windows of each unit, by the month they are known at."""
    cheap = isinstance(plan.spec, PremiaSpec) and not plan.spec.method.neural
    return _runs(windows, max(MONTHS_PER_UNIT // len(plan.windows[0].months), 1) if cheap else 1)


def _newest_panel(session: Session, name: str) -> StoredPanel:
    panel = find_panel(session, name)
    require_newest(session, name, panel.version.number)
    return panel


def _submit(submitter: Submitter, name: str, panel_name: str, plan: Plan, new: Model | None) -> JobReply:
    panel = plan.panel
    check_plan(submitter.service.store, plan, submitter.service.settings)
    with submitter.service.store.read() as session:
        made = made_keys(session, plan.parts())
    windows = [month for month, part in plan.fits.items() if part.key not in made]
    months = [month for month, parts in plan.scores.items() if any(part.key not in made for part in parts)]
    # An appended month is scored and published without waiting behind anyone's training.
    queue: Queue = "short" if not windows and len(months) <= MONTHS_PER_UNIT else "long"
    stages = [
        # Expanding windows are longest last. Starting with those leaves no worker waiting for one at the end.
        [Work("train", "long", {"months": run}) for run in reversed(window_runs(plan, windows))],
        [Work("score", queue, {"months": run}) for run in _runs(months, MONTHS_PER_UNIT)],
        [Work("publish", queue, {})],
    ]
    counts = {"trained_windows": len(windows), "reused_windows": len(plan.fits) - len(windows)}
    # An upgrade would work out other keys, and then not find what the job had made before it.
    planned = {part.slot: part.key for part in plan.parts() if part.key not in made}
    version = ModelVersion(panel_version_id=panel.version.id, planned_keys=planned, **counts)

    def register(session: Session) -> None:
        # The panel is locked now. Without this, a slow request could put older data in a newer version.
        require_newest(session, panel_name, panel.version.number)
        link_outputs(session, version.id, [part for part in plan.parts() if part.key in made])

    order = Order("fit", MODELS, name, stages, {"panel_version": panel.version.number, **counts})
    return submitter.submit_version(order, version, new, register)


def _runs(months: list[int], length: int) -> list[list[int]]:
    return [months[start : start + length] for start in range(0, len(months), length)]
