"""Whether a panel version is still the newest, and so are the panel and the factors that its betas came from."""

from typing import NamedTuple

from sqlalchemy import exists, or_, select
from sqlalchemy.orm import Session, aliased

from crosscut.jobs.lifecycle import active_jobs, require_idle
from crosscut.jobs.schemas import ACTIVE
from crosscut.problems import ProblemError
from crosscut.store.resources import FACTORS, PANELS, find_path
from crosscut.store.tables import Job, ModelVersion, Panel, PanelVersion

_later = aliased(PanelVersion)
# A condition on a row of `PanelVersion`. Where it is false, `newer_data` would find nothing.
MAY_BE_BEHIND = PanelVersion.betas.is_not(None) | exists().where(
    _later.panel_id == PanelVersion.panel_id, _later.number > PanelVersion.number, _later.published_at.is_not(None)
)


class Source(NamedTuple):
    """A panel, or some factors, that numbers were made from."""

    path: str
    used: int  # the version that they were made from
    newest: int
    betas: str | None  # the path of the panel of betas that reads it, if one does

    @property
    def advice(self) -> str:
        """What has changed under a model, and how to catch up with it."""
        moved = f"version {self.used} of {self.path}, which is now at version {self.newest}"
        if self.betas:
            return f"The betas come from {moved}. First POST {self.betas}/refits, and then fit the model on them."
        return f"It was fitted on {moved}. Refit the model, and read it with no pin and no `version`."


def sources(session: Session, panel: str, used: int, betas: str | None = None) -> list[Source]:
    """The panel itself, and then whatever its newest version was estimated from, however far back."""
    newest = PANELS.version(session, panel)
    found = [Source(PANELS.path(panel), used, newest.number, betas)]
    if newest.betas:
        for name, number in newest.betas["factors"]["versions"].items():
            found.append(Source(FACTORS.path(name), number, FACTORS.version(session, name).number, PANELS.path(panel)))
        found += sources(session, newest.betas["panel"], newest.betas["panel_version"], PANELS.path(panel))
    return found


def newer_data(session: Session, panel: str, used: int) -> list[Source]:
    """The sources that have moved on since version `used` of the panel."""
    return [source for source in sources(session, panel, used) if source.newest > source.used]


def require_newest(session: Session, panel: str, used: int) -> None:
    """Refuse to build on data that has been superseded, or is about to be. The result would pass for current."""
    # A job may end between the two checks. In this order, the second then sees what it made.
    require_idle(session, *(source.path for source in sources(session, panel, used)))
    for source in reversed(newer_data(session, panel, used)):
        raise ProblemError(409, source.advice if source.betas else f"{source.path} has just changed. Try again.")


def is_overtaken(session: Session, job: Job) -> bool:
    """Whether the job is a refit whose data has changed since, or is changing, and no later refit has caught up."""
    if job.kind not in ("fit", "betas") or (job.result or {}).get("version") == 1:
        return False
    resource, name = find_path(job.subject)
    if job.kind == "betas":
        if job.state in ACTIVE:
            return False
        # The first source is the panel of betas itself.
        read = sources(session, name, PANELS.version(session, name).number)[1:]
    else:
        read = sources(session, *_newest_fit_input(session, resource.find(session, name).id, job))
    return bool(active_jobs(session, *(source.path for source in read))) or any(s.newest > s.used for s in read)


def _newest_fit_input(session: Session, model_id: int, job: Job) -> tuple[str, int]:
    """The panel and its version that the model's latest fit reads, leaving out later ones that came to nothing."""
    running = exists().where(Job.id == ModelVersion.job_id, Job.state.in_(ACTIVE))
    counts = or_(ModelVersion.published_at.is_not(None), running, ModelVersion.job_id == job.id)
    query = select(Panel.name, PanelVersion.number).join_from(ModelVersion, PanelVersion).join(Panel)
    query = query.where(ModelVersion.model_id == model_id, counts).order_by(ModelVersion.number.desc()).limit(1)
    panel, number = session.execute(query).one()
    return panel, number
