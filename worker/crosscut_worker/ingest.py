"""Turn an uploaded file into a panel version."""

from crosscut.ingest.panel import read_panel
from crosscut.ingest.schemas import UploadFields
from crosscut.jobs.leases import Commit, Lease
from crosscut.panels.store import write_panel
from crosscut.service import Service
from crosscut_worker.files import uploaded_file


def run(service: Service, lease: Lease) -> Commit:
    with uploaded_file(lease) as path:
        panel = read_panel(path, UploadFields.model_validate(lease.payload), lease.tick)
    description = {
        "characteristics": panel.characteristics,
        "labels": panel.labels,
        "report": panel.report.model_dump(),
    }
    return write_panel(service.store, lease.job_id, lease.each(panel.months()), description)
