from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

from crosscut.jobs.leases import Lease
from crosscut.jobs.uploads import read_upload


@contextmanager
def uploaded_file(lease: Lease) -> Iterator[Path]:
    """A private copy of the job's upload, on this machine's disk."""
    with NamedTemporaryFile(prefix="crosscut-") as file:
        file.writelines(lease.each(read_upload(lease.store, lease.job_id)))
        file.flush()
        yield Path(file.name)
