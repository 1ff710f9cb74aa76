"""Deleting is refused while anything uses the thing, and frees its space before it answers."""

from typing import Any

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from crosscut.access.audit import Act
from crosscut.jobs.lifecycle import active_jobs, active_readers, find_job
from crosscut.jobs.schemas import ACTIVE
from crosscut.problems import ProblemError
from crosscut.store.database import Store
from crosscut.store.resources import MODELS, PANELS, Resource, find_path
from crosscut.store.space import collect, shrink
from crosscut.store.tables import Job, Model, Panel
from crosscut_engine.names import LISTED


def delete_owner(store: Store, act: Act, resource: Resource[Any, Any], name: str) -> None:
    """With all its versions, analyses and jobs."""
    path = resource.path(name)
    try:
        with store.write() as session:
            owner = resource.find(session, name, lock=True)
            # Locking the jobs keeps a failed one from being retried meanwhile. A worker may hold an active one's lock.
            ended = select(Job.id).where(Job.subject == path, Job.state.not_in(ACTIVE))
            session.execute(ended.with_for_update(key_share=True))
            if users := _users(session, resource, owner, path):
                named = ", ".join(users[:LISTED]) + " and more" * (len(users) > LISTED)
                raise ProblemError(409, f"{path} is in use by {named}. Delete those first, or cancel them if jobs.")
            session.execute(delete(Job).filter_by(subject=path))
            session.delete(owner)
            act.record(session, path)
    except IntegrityError:
        raise ProblemError(409, f"{path} has just come into use. Try again, to see by what.") from None
    _free_space(store)


def delete_job(store: Store, act: Act, job_id: str, with_analysis: bool = False) -> None:
    """What a job made stays. What it left unfinished goes with it."""
    with store.write() as session:
        # Its subject may go with it, and a subject is always locked before its jobs.
        resource, name = find_path(find_job(session, job_id).subject)
        session.execute(select(resource.owners.id).filter_by(name=name).with_for_update(key_share=True))
        session.expire_all()
        job = find_job(session, job_id, lock=True)
        if job.state in ACTIVE:
            raise ProblemError(409, f"The job is {job.state}. Cancel it first, with POST /v1/jobs/{job_id}/cancel.")
        if job.kind == "analysis" and job.state == "succeeded" and not with_analysis:
            raise ProblemError(409, f"The job is in use by {job.subject}/analyses/{job_id}. Delete that, and both go.")
        resource.discard_unpublished(session, job_id)
        session.delete(job)
        act.record(session, job.subject, job=job_id)
    if with_analysis or job.state != "succeeded":
        _free_space(store)


def _users(session: Session, resource: Resource[Any, Any], owner: Any, path: str) -> list[str]:
    models = session.scalars(select(Model.name).filter_by(panel_id=owner.id)) if resource is PANELS else ()
    panels = [name for name, uses in session.execute(select(Panel.name, Panel.uses)) if path in uses]
    return [
        *map(MODELS.path, models),
        *map(PANELS.path, panels),
        *(f"/v1/jobs/{id}" for id in active_jobs(session, path) + active_readers(session, path)),
    ]


def _free_space(store: Store) -> None:
    if collect(store):
        shrink(store)
