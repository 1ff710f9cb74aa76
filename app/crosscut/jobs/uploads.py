"""Files pass from the API to a worker through the database, because the two share no disk."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import BinaryIO

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.tables import Job, UploadPart

PART_BYTES = 8 * 2**20


def save_upload(store: Store, job_id: str, files: Mapping[str, BinaryIO]) -> None:
    for field, file in files.items():
        for part in count():
            if not (data := file.read(PART_BYTES)):
                break
            with store.write() as session:
                session.execute(insert(UploadPart).values(job_id=job_id, field=field, part=part, data=data))


def read_upload(store: Store, job_id: str, field: str) -> Iterator[bytes]:
    for part in count():
        with store.read() as session:
            data = session.scalar(select(UploadPart.data).filter_by(job_id=job_id, field=field, part=part))
        if data is None:
            return
        yield data


def discard_upload(session: Session, job_id: str) -> None:
    session.execute(delete(UploadPart).filter_by(job_id=job_id))


def collect_uploads(session: Session, older_than: float) -> None:
    """Delete files whose API process died before it could create their job."""
    orphaned = ~exists().where(Job.id == UploadPart.job_id)
    session.execute(delete(UploadPart).where(UploadPart.created_at < Now() - older_than, orphaned))
