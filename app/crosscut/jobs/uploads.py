"""Files pass from the API to a worker through the database, because the two share no disk."""

from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from crosscut.store.clock import Now
from crosscut.store.database import Store
from crosscut.store.tables import Factors, FactorVersion, Job, Panel, PanelVersion, UploadPart

PART_BYTES = 8 * 2**20


def save_upload(store: Store, job_id: str, file: BinaryIO) -> None:
    for part, data in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
        with store.write() as session:
            session.execute(insert(UploadPart).values(job_id=job_id, part=part, data=data))


def read_upload(store: Store, job_id: str) -> Iterator[bytes]:
    for part in count():
        with store.read() as session:
            data = session.scalar(select(UploadPart.data).filter_by(job_id=job_id, part=part))
        if data is None:
            return
        yield data


def discard_upload(session: Session, job_id: str) -> None:
    """Delete the file and, unless it was published, its version. An owner left with no version frees its name."""
    session.execute(delete(UploadPart).filter_by(job_id=job_id))
    for owner, owner_id in ((Panel, PanelVersion.panel_id), (Factors, FactorVersion.factors_id)):
        unpublished = delete(owner_id.class_).filter_by(job_id=job_id, published_at=None)
        emptied = session.scalar(unpublished.returning(owner_id))
        session.execute(delete(owner).where(owner.id == emptied, ~exists().where(owner_id == owner.id)))


def collect_uploads(session: Session, older_than: float) -> None:
    """Delete files whose API process died before it could create their job."""
    orphaned = ~exists().where(Job.id == UploadPart.job_id)
    session.execute(delete(UploadPart).where(UploadPart.created_at < Now() - older_than, orphaned))
