"""A whole result, which travels as Parquet."""

import json
from typing import Any, Literal

# Below this, handing columns to threads takes longer than decoding them.
THREADED_BYTES = 4 * 2**20

Frames = Literal["pandas", "polars"]
# A pandas or a Polars data frame.
Frame = Any


class Table:
    """Each library is imported when it is first needed, so that a command that writes CSV starts quickly."""

    def __init__(self, body: bytes) -> None:
        from pyarrow import BufferReader, parquet

        self._file = parquet.ParquetFile(BufferReader(body), pre_buffer=False)
        self._threads = len(body) > THREADED_BYTES
        self.meta: dict[str, Any] = json.loads(self._file.metadata.metadata[b"crosscut"])
        self.warnings: list[str] = self.meta.get("warnings", [])

    def frame(self, library: Frames) -> Frame:
        """pandas has the meta in `attrs`."""
        table = self._file.read(use_threads=self._threads)
        if library == "polars":
            import polars as pl

            return pl.from_arrow(table, rechunk=False)
        frame = table.to_pandas(use_threads=self._threads)
        frame.attrs = self.meta
        return frame


def records(rows: list[dict[str, Any]], library: Frames) -> Frame:
    if library == "polars":
        import polars as pl

        # Specs and results differ from row to row, so they stay Python objects.
        columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
        nested = {name: pl.Object for name, cells in columns.items() if any(isinstance(cell, dict) for cell in cells)}
        return pl.DataFrame(columns, schema_overrides=nested)
    import pandas as pd

    return pd.DataFrame(rows)
