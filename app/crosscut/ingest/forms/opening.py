"""Choose a file's reader by its first bytes. Its name plays no part."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from crosscut.ahead import ahead
from crosscut.ingest.forms.containers import Upload, unpack
from crosscut.ingest.forms.text import open_text
from crosscut.ingest.forms.typed import open_parquet, open_sas, open_stata
from crosscut.ingest.source import Batch, IsHeader, Source
from crosscut.jobs.leases import INTERRUPTIONS
from crosscut.problems import ProblemError
from crosscut.store.failures import disk_full

STATA = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
SAS = bytes(12) + bytes.fromhex("c2ea8160")
SAS_TRANSPORT = b"HEADER RECORD***"


def open_source(upload: Upload, is_header: IsHeader) -> Source:
    with parsing():
        unpack(upload, is_header)
        source = _open(upload, is_header)
    limits = upload.limits
    limits.check("max_columns", len(source.header), "Remove some")

    def batches(positions: list[int], plain: set[int]) -> Iterator[Batch]:
        rows = 0
        with parsing():
            for batch in ahead(source.batches(positions, plain)):
                rows += len(batch[0])
                limits.check("max_rows", rows, "Append the later months separately")
                limits.check("max_cells", rows * len(positions), "Append the later months separately, `ignore` columns")
                yield batch

    return replace(source, batches=batches)


@contextmanager
def parsing() -> Iterator[None]:
    """The readers raise errors of many kinds for a file that is not what it seems. A full disk is not one of them."""
    try:
        yield
    except (ProblemError, MemoryError, *INTERRUPTIONS):
        raise
    except Exception as error:
        if disk_full(error):
            raise
        cause = "it is not UTF-8 text" if isinstance(error, UnicodeDecodeError) else str(error)[:200]
        detail = f"The file cannot be read: {cause}. Save it again as UTF-8 CSV, or as Parquet."
        raise ProblemError(422, detail) from None


def _open(upload: Upload, is_header: IsHeader) -> Source:
    start = upload.start(16)
    if start.startswith(b"PAR1"):
        return open_parquet(upload.path)
    if STATA.match(start):
        return open_stata(upload.path)
    if start in (SAS, SAS_TRANSPORT):
        return open_sas(upload.path, transport=start == SAS_TRANSPORT)
    return open_text(upload.path, is_header)
