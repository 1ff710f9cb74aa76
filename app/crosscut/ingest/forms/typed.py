"""Parquet, Stata and SAS, whose columns have types. pandas and ReadStat are loaded only for a file that needs them."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from pyarrow import parquet

from crosscut.ingest.source import Batch, Source

BATCH_CELLS = 4_000_000


def open_parquet(path: Path) -> Source:
    file = parquet.ParquetFile(path)
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    periods = {each["field_name"]: each["numpy_type"] for each in described if each["numpy_type"].startswith("period[")}

    def frames(names: list[str], rows: int) -> Iterator[pl.DataFrame]:
        for frame in map(pl.DataFrame, file.iter_batches(rows, columns=names)):
            yield frame.with_columns(_period_text(frame[name], periods[name]) for name in periods.keys() & names)

    return _source(file.schema_arrow.names, frames)


def _period_text(cells: pl.Series, dtype: str) -> pl.Series:
    """pandas stores a period as a count from 1970."""
    import pandas as pd

    counts = cells.ext.storage()
    distinct = counts.drop_nulls().unique()
    texts = pd.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=pd.PeriodDtype(dtype).freq).astype(str).tolist()
    return counts.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def open_stata(path: Path) -> Source:
    """A value that has a label is read as its label, as Stata exports it."""
    import pandas as pd

    def frames(names: list[str], rows: int) -> Iterator[pl.DataFrame]:
        with pd.read_stata(path, columns=names, chunksize=rows) as reader, warnings.catch_warnings():
            # That each batch has its own categories does not matter once they are text.
            warnings.simplefilter("ignore", pd.errors.CategoricalConversionWarning)
            for frame in reader:
                yield pl.from_pandas(frame.astype(dict.fromkeys(frame.select_dtypes("category"), "string")))

    with pd.read_stata(path, iterator=True) as reader:
        return _source(list(reader.variable_labels()), frames)


def open_sas(path: Path, transport: bool) -> Source:
    import pyreadstat

    read = pyreadstat.read_xport if transport else pyreadstat.read_sas7bdat

    def frames(names: list[str], rows: int) -> Iterator[pl.DataFrame]:
        for offset in count(step=rows):
            frame, _ = read(path, usecols=names, row_offset=offset, row_limit=rows, output_format="polars")
            yield frame
            if len(frame) < rows:
                return

    return _source(read(path, metadataonly=True, output_format="dict")[1].column_names, frames)


def _source(names: list[str], frames: Callable[[list[str], int], Iterable[pl.DataFrame]]) -> Source:
    def batches(positions: list[int], _: set[int]) -> Iterator[Batch]:
        wanted, seen = [names[position] for position in positions], 0
        for frame in frames(wanted, max(BATCH_CELLS // len(wanted), 1)):
            yield seen + 1 + np.arange(len(frame)), [frame[name] for name in wanted]
            seen += len(frame)

    return Source([name.strip() for name in names], batches)
