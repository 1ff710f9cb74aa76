"""Files that hold a table inside them: gzip, zip and Excel. Each is written out as a plain file."""

import csv
import gzip
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook

from crosscut.ingest.forms.text import HEADER_LINES
from crosscut.ingest.source import IsHeader
from crosscut.limits import Limits
from crosscut.problems import ProblemError
from crosscut_engine.names import listing

GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PIECE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Upload:
    """A file in a scratch folder, which its reader may write to."""

    path: Path
    limits: Limits = field(default_factory=Limits)
    tick: Callable[[], None] = lambda: None

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)


def unpack(upload: Upload, is_header: IsHeader) -> None:
    """Replace the file with the table that is in it, if it is a container."""
    if upload.start(2) == GZIP:
        with gzip.open(upload.path) as packed:
            _write_out(upload, packed)  # type: ignore[arg-type]
    if upload.start(4) == ZIP and not _is_workbook(upload):
        with zipfile.ZipFile(upload.path) as archive, archive.open(_only_table(archive)) as member:
            _write_out(upload, member)
    if upload.start(4) == OLD_EXCEL or (upload.start(4) == ZIP and _is_workbook(upload)):
        _write_sheet(upload, is_header)


def _write_out(upload: Upload, packed: IO[bytes]) -> None:
    upload.path.unlink()
    with upload.path.open("wb") as plain:
        while piece := packed.read(PIECE_BYTES):
            upload.limits.check("max_unpacked_bytes", plain.tell() + len(piece), "Split the file")
            plain.write(piece)
            upload.tick()


def _only_table(archive: zipfile.ZipFile) -> str:
    """Passes over what macOS adds, and a read-me."""
    names = [
        member.filename
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.lower().startswith((".", "readme"))
    ]
    if len(names) != 1:
        held = f"{len(names)} files: {listing(names)}" if names else "no table"
        raise ProblemError(422, f"The zip archive holds {held}. Send one table to an upload.")
    return names[0]


def _is_workbook(upload: Upload) -> bool:
    with zipfile.ZipFile(upload.path) as archive:
        if not any(name.startswith("xl/workbook.") for name in archive.namelist()):
            return False
        # A workbook is read whole, into memory.
        size = sum(member.file_size for member in archive.infolist())
        upload.limits.check("max_workbook_bytes", size, "Save it as CSV")
    return True


def _write_sheet(upload: Upload, is_header: IsHeader) -> None:
    """As CSV, so that title lines, empty rows and stray words are met as they are there."""
    with upload.path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    every = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
    sheets = [sheet for sheet in every if sheet.start]
    tables = [sheet for sheet in sheets if any(map(is_header, islice(_rows(sheet), HEADER_LINES)))]
    if len(tables) > 1:
        names = listing([sheet.name for sheet in tables])
        raise ProblemError(422, f"The workbook has {len(tables)} sheets of data: {names}. Save one of them alone.")
    with upload.path.open("w", encoding="utf-8", newline="") as text:
        writer = csv.writer(text)
        for sheet in (tables or sheets)[:1]:
            for row in _rows(sheet):
                writer.writerow(row)
                upload.tick()


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    """Excel keeps every number as a float, ids among them."""
    for row in sheet.iter_rows():
        yield [repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell).strip() for cell in row]
