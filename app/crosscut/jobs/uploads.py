"""Files pass from the API to a worker through the database, because the two share no disk."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import count
from typing import BinaryIO

import pyarrow as pa
from sqlalchemy import delete, exists, insert, select
from sqlalchemy.orm import Session

from crosscut.ahead import ahead
from crosscut.store.clock import Now
from crosscut.store.database import BINARY, Store
from crosscut.store.tables import Job, UploadPart

PART_BYTES = 8 * 2**20
# This halves a CSV file, in less time than the database takes to write the other half.
CODEC = pa.Codec("zstd", compression_level=1)


def save_upload(store: Store, job_id: str, files: Mapping[str, BinaryIO]) -> None:
    for field, file in files.items():
        pieces = iter(partial(file.read, PART_BYTES), b"")
        for part, (size, data) in enumerate(
            ahead((len(piece), CODEC.compress(piece, asbytes=True)) for piece in pieces)
        ):
            with store.write(bulk=True) as session:
                session.execute(insert(UploadPart).values(job_id=job_id, field=field, part=part, size=size, data=data))


def read_upload(store: Store, job_id: str, field: str) -> Iterator[bytes]:
    def parts() -> Iterator[bytes]:
        for part in count():
            query = select(UploadPart.data, UploadPart.size).filter_by(job_id=job_id, field=field, part=part)
            with store.read() as session:
                row = session.execute(query, execution_options=BINARY).first()
            if row is None:
                return
            yield CODEC.decompress(row.data, row.size)

    return ahead(parts())


def discard_upload(session: Session, job_id: str) -> None:
    session.execute(delete(UploadPart).filter_by(job_id=job_id))


def collect_uploads(session: Session, older_than: float) -> None:
    """Delete files whose API process died before it could create their job."""
    orphaned = ~exists().where(Job.id == UploadPart.job_id)
    session.execute(delete(UploadPart).where(UploadPart.created_at < Now() - older_than, orphaned))
