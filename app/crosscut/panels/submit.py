"""Queue a panel's first upload, or an append."""

from crosscut.factors.store import load_risk_free
from crosscut.ingest.append import following
from crosscut.ingest.schemas import Shape
from crosscut.jobs.broker import Queue
from crosscut.jobs.lifecycle import Work
from crosscut.jobs.schemas import JobReply
from crosscut.jobs.submit import Order, Submitter
from crosscut.panels.schemas import AppendForm, IngestWork, UploadForm
from crosscut.problems import ProblemError
from crosscut.store.resources import FACTORS, PANELS
from crosscut.store.tables import Panel, PanelVersion

# A larger file takes its turn with training, so that it cannot hold up another panel's month-end append.
SHORT_UPLOAD_BYTES = 2 * 2**20
# Room for one month of 10,000 assets and 500 characteristics, as text.
SHORT_APPEND_BYTES = 64 * 2**20


def submit_upload(submitter: Submitter, name: str, form: UploadForm) -> JobReply:
    with submitter.service.store.read() as session:
        load_risk_free(session, form.risk_free)
    uses = [FACTORS.path(form.risk_free)] if form.risk_free else []
    return _submit(submitter, name, form, Panel(name=name, uses=uses))


def submit_append(submitter: Submitter, name: str, form: AppendForm) -> JobReply:
    with submitter.service.store.read() as session:
        version = PANELS.version(session, name)
        # Looking the risk-free rate up binds the job to it.
        if not version.betas and (rates := Shape.model_validate(version.shape).fields.risk_free):
            FACTORS.find(session, rates)
    if version.betas:
        remedy = f"Append to {PANELS.path(version.betas['panel'])}, then POST {PANELS.path(name)}/refits."
        raise ProblemError(409, f"This is a panel of betas, which are estimated and not uploaded. {remedy}")
    following(Shape.model_validate(version.shape), form.upload_fields)
    return _submit(submitter, name, form, None)


def _submit(submitter: Submitter, name: str, form: UploadForm, new: Panel | None) -> JobReply:
    files = {field: file.file for field, file in (("file", form.file), ("returns", form.returns)) if file}
    options = form.model_dump(include={"dry_run", "restate", "allow_gap"})
    work = IngestWork(fields=form.upload_fields, files=list(files), append_to=None if new else name, **options)
    size = sum(file.size or 0 for file in (form.file, form.returns) if file)
    queue: Queue = "short" if size <= (SHORT_UPLOAD_BYTES if new else SHORT_APPEND_BYTES) else "long"
    stages = [[Work("ingest", queue, work.model_dump(by_alias=True), lane=PANELS.path(name))]]
    order = Order("upload", PANELS, name, stages, files=files, noted={name: True for name, on in options.items() if on})
    return submitter.submit(order) if form.dry_run else submitter.submit_version(order, PanelVersion(), new)
