"""Turn an uploaded file into a panel version."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from crosscut.ingest.panel import read_panel
from crosscut.ingest.schemas import UploadFields
from crosscut.jobs.leases import Commit, Lease
from crosscut.panels.store import write_panel
from crosscut.panels.uploads import read_upload
from crosscut.service import Service


def run(service: Service, lease: Lease) -> Commit:
    with NamedTemporaryFile(prefix="crosscut-") as file:
        for part in read_upload(service.store, lease.job_id):
            file.write(part)
            lease.tick()
        file.flush()
        panel = read_panel(Path(file.name), UploadFields.model_validate(lease.payload), lease.tick)
    return write_panel(service.store, lease.job_id, panel, lease.tick)
