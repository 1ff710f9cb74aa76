"""Cut a text file of factors down to its first table. Kenneth French's have several, and then a copyright line."""

import csv
import re
from dataclasses import dataclass, replace

from crosscut.ingest.dates import is_date
from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.forms.text import find_header, read_lines
from crosscut.ingest.numbers import LOOKS_NUMERIC
from crosscut.ingest.source import HeaderScore
from crosscut_engine.names import quote

YEAR = re.compile(r"\d{4}")


@dataclass(frozen=True)
class FirstTable:
    upload: Upload
    preamble: str
    warnings: list[str]


def first_table(upload: Upload, score: HeaderScore) -> FirstTable:
    """Rewrite the file in UTF-8, with each row on the line that it had."""
    lines = list(read_lines(upload.path, upload.encoding))
    header = find_header(lines, score)
    names, above = _trimmed(header.cells), lines[: header.line - 1]
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines[header.line :], delimiter=header.separator)]
    end, warnings = _end(list(map(_trimmed, rows))), []
    if any(row and is_date(row[0]) for row in rows[end:]):
        title = next(filter(None, (line.strip(" \t\n,;") for line in reversed(above))), "")
        warnings.append(f"The file has several monthly tables. Only the first was read, under {quote(title)}.")
    with upload.path.open("w", encoding="utf-8", newline="") as text:
        text.write("\n" * len(above))
        # Empty cells at the end of a row are dropped where the header has no column for them.
        kept = (row[: max(len(names), len(_trimmed(row)))] if any(row) else [] for row in rows[:end])
        csv.writer(text, delimiter=header.separator).writerows([names, *kept])
    return FirstTable(replace(upload, encoding=None), "".join(above), warnings)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _end(rows: list[list[str]]) -> int:
    """Where a title or the annual returns start. Nothing is cut that may be more months of the same table."""
    first = next((at for at, row in enumerate(rows) if _has_numbers(row)), len(rows))

    def is_annual(row: list[str]) -> bool:
        return bool(YEAR.fullmatch(row[0])) and not YEAR.fullmatch(rows[first][0]) and is_date(rows[first][0])

    for at, row in enumerate(rows[first:], start=first):
        if row and (not _has_numbers(row) or (is_annual(row) and not rows[at - 1])):
            later = {other[0] for other in rows[at:] if _has_numbers(other) and not is_annual(other)}
            repeats = not later.isdisjoint(other[0] for other in rows[:at] if other)
            return at if repeats or not later else len(rows)
    return len(rows)


def _has_numbers(row: list[str]) -> bool:
    return any(re.match(LOOKS_NUMERIC, cell) or is_date(cell) for cell in row)
