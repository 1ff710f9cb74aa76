"""Files that hold a table inside them: gzip, zip and Excel. Each is written out as a plain file."""

import csv
import gzip
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO

from python_calamine import CalamineSheet, CalamineWorkbook

from crosscut.ingest.forms.text import HEADER_LINES
from crosscut.ingest.schemas import FileFields
from crosscut.ingest.source import HEADER, HeaderScore
from crosscut.limits import Limits
from crosscut.problems import ProblemError
from crosscut_engine.names import listing, quote

GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PIECE_BYTES = 8 * 2**20


@dataclass(frozen=True)
class Upload:
    """A file in a scratch folder, which its reader may write to."""

    path: Path
    limits: Limits = field(default_factory=Limits)
    tick: Callable[[], None] = lambda: None
    encoding: str | None = None
    sheet: str | None = None

    def opened_with(self, fields: FileFields) -> "Upload":
        return replace(self, encoding=fields.encoding, sheet=fields.sheet)

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as file:
            return file.read(size)


def unpack(upload: Upload, score: HeaderScore) -> Upload:
    """Replace the file with the table that is in it, if it is a container."""
    if upload.start(2) == GZIP:
        with gzip.open(upload.path) as packed:
            _write_out(upload, packed)  # type: ignore[arg-type]
    if upload.start(4) == ZIP and not _is_workbook(upload):
        with zipfile.ZipFile(upload.path) as archive, archive.open(_only_table(archive)) as member:
            _write_out(upload, member)
    if upload.start(4) == OLD_EXCEL or (upload.start(4) == ZIP and _is_workbook(upload)):
        _write_sheet(upload, score)
        return replace(upload, encoding=None)
    return upload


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


def _write_sheet(upload: Upload, score: HeaderScore) -> None:
    """As CSV, so that title lines, empty rows and stray words are met as they are there."""
    with upload.path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    names = workbook.sheet_names
    if upload.sheet and not (names := [name for name in names if name.casefold() == upload.sheet.casefold()]):
        detail = (
            f"The workbook has no sheet {quote(upload.sheet)}. Set `sheet` to one of {listing(workbook.sheet_names)}."
        )
        raise ProblemError(422, detail)
    every = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    sheets = [sheet for sheet in every if sheet.start]
    tables = [sheet for sheet in sheets if max(map(score, islice(_rows(sheet), HEADER_LINES))) >= HEADER]
    if len(tables) > 1:
        found = listing([sheet.name for sheet in tables])
        raise ProblemError(422, f"The workbook has {len(tables)} sheets of data: {found}. Choose one with `sheet`.")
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
