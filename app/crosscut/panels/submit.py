"""Queue a panel's first upload, or an append."""

from crosscut.factors.store import load_risk_free
from crosscut.ingest.append import following
from crosscut.ingest.schemas import Shape
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order, Submitter
from crosscut.panels.schemas import AppendForm, IngestWork, UploadForm
from crosscut.problems import ProblemError
from crosscut.store.resources import FACTORS, PANELS
from crosscut.store.tables import Panel, PanelVersion


def submit_upload(submitter: Submitter, name: str, form: UploadForm) -> JobReply:
    with submitter.service.store.read() as session:
        load_risk_free(session, form.risk_free)
    uses = [FACTORS.path(form.risk_free)] if form.risk_free else []
    return _submit(submitter, name, form, Panel(name=name, uses=uses))


def submit_append(submitter: Submitter, name: str, form: AppendForm) -> JobReply:
    with submitter.service.store.read() as session:
        version = PANELS.version(session, name)
    if version.betas:
        remedy = f"Append to {PANELS.path(version.betas['panel'])}, then POST {PANELS.path(name)}/refits."
        raise ProblemError(409, f"This is a panel of betas, which are estimated and not uploaded. {remedy}")
    following(Shape.model_validate(version.shape), form.upload_fields)
    return _submit(submitter, name, form, None)


def _submit(submitter: Submitter, name: str, form: UploadForm, new: Panel | None) -> JobReply:
    files = {field: file.file for field, file in (("file", form.file), ("returns", form.returns)) if file}
    options = form.model_dump(include={"dry_run", "restate", "allow_gap"})
    work = IngestWork(fields=form.upload_fields, files=list(files), append_to=None if new else name, **options)
    stages = [[Work("ingest", "short", work.model_dump(by_alias=True), lane=PANELS.path(name))]]
    order = Order("upload", PANELS, name, stages, files=files, noted={name: True for name, on in options.items() if on})
    return submitter.submit(order) if form.dry_run else submitter.submit_version(order, PanelVersion(), new)
