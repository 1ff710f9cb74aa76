"""Turn an uploaded file into a panel version."""

from collections import deque

from sqlalchemy.orm import Session

from crosscut.ahead import ahead
from crosscut.factors.store import load_risk_free
from crosscut.ingest.append import Stored, read_append
from crosscut.ingest.panel import Delivery, read_panel
from crosscut.jobs.leases import Commit, Lease
from crosscut.panels.schemas import IngestWork
from crosscut.panels.store import StoredPanel, find_panel, read_month, write_panel
from crosscut.service import Service
from crosscut_worker.files import uploaded_files

IN_RESULT = {"warnings", "closed_months", "restated_months", "open_months"}


def run(service: Service, lease: Lease) -> Commit:
    work = IngestWork.model_validate(lease.payload)
    with service.store.read() as session:
        base = find_panel(session, work.append_to) if work.append_to else None
        risk_free = load_risk_free(session, (base.shape.fields if base else work.fields).risk_free)
    with uploaded_files(service.settings, lease, work.files) as files:
        delivery = Delivery(files["file"], work.fields, files.get("returns"), risk_free)
        ingest = (
            read_append(delivery, _stored(lease, base), work.restate, work.allow_gap) if base else read_panel(delivery)
        )

    months = lease.each(ahead(ingest.months))
    if work.dry_run:
        deque(months, maxlen=0)
        report = ingest.tally.report.model_dump()
        return lambda session: lease.add_result(session, dry_run=True, report=report)
    publish = write_panel(
        service.store, lease.job_id, ingest.shape, months, lambda: {"report": ingest.tally.report.model_dump()}, base
    )

    def commit(session: Session) -> None:
        publish(session)
        lease.add_result(session, **ingest.tally.report.model_dump(include=IN_RESULT))

    return commit


def _stored(lease: Lease, base: StoredPanel) -> Stored:
    closed = {month: bool(stored.with_return) for month, stored in base.months.items()}
    return Stored(base.shape, closed, lambda month: read_month(lease.store, base.months[month]))
