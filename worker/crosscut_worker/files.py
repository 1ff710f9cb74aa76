from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from crosscut.ingest.forms.containers import Upload
from crosscut.jobs.leases import Lease
from crosscut.jobs.uploads import read_upload
from crosscut.scratch import scratch_folder
from crosscut.settings import Settings


@contextmanager
def uploaded_files(settings: Settings, lease: Lease, fields: Sequence[str]) -> Iterator[dict[str, Upload]]:
    """Private copies of the job's files, on this machine's disk."""
    with scratch_folder() as folder:
        for field in fields:
            with Path(folder, field).open("wb") as file:
                file.writelines(lease.each(read_upload(lease.store, lease.job_id, field)))
        yield {field: Upload(Path(folder, field), settings, lease.tick) for field in fields}
