"""Choose a file's reader by its first bytes. Its name plays no part."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from polars.exceptions import PanicException

from crosscut.ahead import ahead
from crosscut.ingest.forms.containers import Upload, unpack
from crosscut.ingest.forms.text import open_text
from crosscut.ingest.forms.typed import open_parquet, open_sas, open_stata
from crosscut.ingest.source import Batch, HeaderScore, Source
from crosscut.jobs.leases import INTERRUPTIONS
from crosscut.problems import ProblemError
from crosscut.store.failures import disk_full

STATA = re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01")
SAS = bytes(12) + bytes.fromhex("c2ea8160")
SAS_TRANSPORT = b"HEADER RECORD***"
NOT_READ = {
    "R data files": rb"RD[ABX]\d\n|[ABX]\n\0\0\0",
    "Feather and Arrow files": rb"ARROW1|FEA1",
    "Python pickles": rb"\x80[\x02-\x05]",
    "HDF5 files": rb"\x89HDF",
    "MATLAB files": rb"MATLAB \d",
    "SPSS files": rb"\$FL[23]",
    "SQLite databases": rb"SQLite format",
    "PDF files": rb"%PDF-",
    "Archives other than zip and gzip": rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd|Rar!",
}


def open_source(upload: Upload, score: HeaderScore) -> Source:
    with parsing():
        upload = unpack(upload, score)
        source = open_typed(upload) or open_text(upload.path, upload.encoding, score)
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
    except (Exception, PanicException) as error:
        if isinstance(error, Exception) and disk_full(error):
            raise
        if isinstance(error, UnicodeError) or "invalid UTF8" in str(error):
            raise ProblemError(
                422,
                "The file is not UTF-8 text, or not in the `encoding` that was given. Set `encoding` to its own, such "
                "as cp1252, gbk or utf-16, or save it again as UTF-8.",
            ) from None
        detail = f"The file cannot be read: {str(error)[:200]}. Save it again as UTF-8 CSV, or as Parquet."
        raise ProblemError(422, detail) from None


def open_typed(upload: Upload) -> Source | None:
    """None for a file that can only be text."""
    start = upload.start(16)
    if start.startswith(b"PAR1"):
        return open_parquet(upload.path)
    if STATA.match(start):
        return open_stata(upload.path)
    if start in (SAS, SAS_TRANSPORT):
        return open_sas(upload.path, upload.encoding, transport=start == SAS_TRANSPORT)
    for kind, pattern in NOT_READ.items():
        if re.match(pattern, start):
            raise ProblemError(422, f"{kind} are not read. Save the table as CSV or Parquet.")
    return None
