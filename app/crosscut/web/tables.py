"""A table as a page of JSON, or whole as CSV or Parquet."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray
from pyarrow import parquet

from crosscut.store.database import dump_json
from crosscut.store.tables import Document
from crosscut.web.caching import FIXED_BY, edition
from crosscut.web.queries import PAGE_ROWS, TableQuery, WholeQuery
from crosscut.web.replies import PARQUET
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.months import format_month

# A spreadsheet runs a cell that starts like this, unless it is just a number.
FORMULA = r"^([=@\t\r]|[-+].*[^\d.])"
# Dictionaries and compression gain nothing on floats, and cost most of the time.
PLAIN = {"use_dictionary": ["month"], "write_statistics": ["month"], "compression": "none"}
# nginx refuses a reply whose headers pass 4 KB.
WARNING_HEADER_BYTES = 3000


@dataclass(frozen=True)
class Chunk:
    """Some rows of a table, read only if they are needed. Every table has at least one chunk, to give its columns."""

    rows: int
    read: Callable[[], pl.DataFrame]

    def load(self) -> pl.DataFrame:
        """With null for any number that is not finite."""
        part = self.read()
        odd = [cells.name for cells in part if cells.dtype.is_float() and not math.isfinite(cells.sum())]
        return part.with_columns(pl.when(pl.col(name).is_finite()).then(name) for name in odd) if odd else part


def frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    """NaN becomes null."""
    return pl.DataFrame(dict(columns), nan_to_null=True)


def month_column(months: Integers) -> pl.Series:
    distinct, positions = np.unique(months, return_inverse=True)
    return pl.Series([format_month(month) for month in distinct.tolist()], dtype=pl.String).gather(positions)


def asset_column(ids: NDArray[np.bytes_]) -> pl.Series:
    return pl.Series(ids.tolist(), dtype=pl.Binary).cast(pl.String)


def whole_numbers(values: Floats) -> pl.Series:
    return pl.Series(values.ravel(), nan_to_null=True).cast(pl.Int64)


def table_reply(
    request: Request, query: TableQuery, table: pl.DataFrame | Sequence[Chunk], meta: Document, fixed: bool = False
) -> Response:
    """A table is `fixed`, and may be cached, if it depends on nothing but the URL and the model's version."""
    chunks = [Chunk(len(table), table.clone)] if isinstance(table, pl.DataFrame) else table
    rows, end = sum(chunk.rows for chunk in chunks), query.offset + query.limit
    if not rows and (query.from_ or query.to):
        meta = meta | {"warnings": [*meta.get("warnings", []), query.empty_span]}
    headers = {"Crosscut-Version": str(meta["version"]), "Crosscut-Panel-Version": str(meta["panel_version"])}
    headers |= warning_header(meta.get("warnings", []))
    headers |= {FIXED_BY: edition(meta["job"], meta["behind"])} if fixed else {}
    described = dump_json(meta | {"rows": rows})
    if query.format != "json":
        parts, kind = (_csv(chunks), "text/csv") if query.format == "csv" else (_parquet(chunks, described), PARQUET)
        if rows <= PAGE_ROWS:
            return Response(b"".join(parts), headers=headers, media_type=kind)
        return StreamingResponse(parts, headers=headers, media_type=kind)
    pinned = {name: meta[name] for name in ("version", "base") if name in meta}
    following = str(request.url.include_query_params(**pinned, offset=end)) if end < rows else None
    body = io.BytesIO()
    body.write(b'{"data":')
    pl.concat(list(_page(chunks, query.offset, end)) or [pl.DataFrame()]).write_json(body)
    body.write(f',"meta":{described},"next":{dump_json(following)}}}'.encode())
    return Response(body.getvalue(), headers=headers, media_type="application/json")


def whole_reply(request: Request, query: WholeQuery, table: pl.DataFrame, meta: Document) -> Response:
    """For the answer to a POST, which has no next page."""
    return table_reply(request, TableQuery(format=query.format).model_copy(update={"limit": len(table)}), table, meta)


def warning_header(warnings: list[str]) -> dict[str, str]:
    """The warnings as a JSON list in ASCII, for a body that has no `meta`."""
    lengths = accumulate(len(json.dumps(warning)) for warning in warnings)
    shown = warnings[: sum(length <= WARNING_HEADER_BYTES for length in lengths)]
    if left_out := len(warnings) - len(shown):
        shown.append(f"Warnings not shown: {left_out}. The JSON format has them all.")
    return {"Crosscut-Warnings": json.dumps(shown)} if shown else {}


def _page(chunks: Sequence[Chunk], start: int, stop: int) -> Iterator[pl.DataFrame]:
    for chunk in chunks:
        if max(start, 0) < min(stop, chunk.rows):
            yield chunk.load()[max(start, 0) : stop]
        start, stop = start - chunk.rows, stop - chunk.rows


def _csv(chunks: Sequence[Chunk]) -> Iterator[bytes]:
    for number, chunk in enumerate(chunks):
        part = chunk.load()
        if not number:
            yield _csv_rows(pl.DataFrame([part.columns], orient="row"))
        yield _csv_rows(part)


def _csv_rows(part: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    part.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}")).write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _parquet(chunks: Sequence[Chunk], meta: str) -> Iterator[bytes]:
    buffer, writer = io.BytesIO(), None
    for chunk in chunks:
        table = chunk.load().to_arrow(compat_level=pl.CompatLevel.oldest())
        writer = writer or parquet.ParquetWriter(buffer, table.schema.with_metadata({"crosscut": meta}), **PLAIN)
        writer.write_table(table)
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()
    assert writer is not None
    writer.close()
    yield buffer.getvalue()
