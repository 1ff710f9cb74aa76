"""Parquet, Stata and SAS, whose columns have types. pandas and ReadStat are loaded only for a file that needs them."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import compute, parquet

from crosscut.ingest.source import Batch, Source

BATCH_CELLS = 4_000_000
# The most digits that Polars holds in a decimal.
DECIMAL_DIGITS = 38
# SAS's formats for a count of days, without their widths. ReadStat knows only some of them.
SAS_DATE = re.compile(r"(DATE|MONYY|YYMON|(YYMM|MMYY|YYMMDD|MMDDYY|DDMMYY)[BCDNPS]?|[BE]8601DA|WORDDAT[EX])[\d.]*")


def open_parquet(path: Path) -> Source:
    file = parquet.ParquetFile(path)
    described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
    periods = {each["field_name"]: each["numpy_type"] for each in described if each["numpy_type"].startswith("period[")}

    def column(cells: pa.Array, name: str) -> pl.Series:
        # It has no name, because Polars takes one such as `^c.*$` for a pattern.
        series = pl.Series(_for_polars(cells))
        return _period_text(series, periods[name]) if name in periods else series

    def columns(names: list[str], rows: int) -> Iterator[list[pl.Series]]:
        for batch in file.iter_batches(rows, columns=names):
            yield [column(batch[name], name) for name in names]

    return _source(file.schema_arrow.names, columns)


def _for_polars(cells: pa.Array) -> pa.Array:
    """Polars has no time zones that are bare offsets, and no decimals of 256 bits."""
    if pa.types.is_timestamp(cells.type) and re.fullmatch(r"[-+](?!00:?00).*", cells.type.tz or ""):
        return compute.local_timestamp(cells)
    if pa.types.is_decimal256(cells.type):
        # Whole numbers may be ids, which must keep every digit.
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.decimal128(DECIMAL_DIGITS))
        return cells.cast(pa.string()).cast(pa.float64())
    return cells


def _period_text(cells: pl.Series, dtype: str) -> pl.Series:
    """pandas stores a period as a count from 1970."""
    import pandas as pd

    counts = cells.ext.storage()
    distinct = counts.drop_nulls().unique()
    texts = pd.PeriodIndex.from_ordinals(distinct.to_numpy(), freq=pd.PeriodDtype(dtype).freq).astype(str).tolist()
    return counts.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def open_stata(path: Path) -> Source:
    import pandas as pd

    def columns(names: list[str], rows: int) -> Iterator[list[pl.Series]]:
        with pd.read_stata(path, columns=names, chunksize=rows, convert_categoricals=False) as reader:
            for frame in map(pl.from_pandas, reader):
                yield [frame[name] for name in names]

    with pd.read_stata(path, iterator=True) as reader:
        names, labelled = list(reader.variable_labels()), bool(reader.value_labels())
    if not labelled:
        return _source(names, columns)
    import pyreadstat

    # pandas does not say which set of labels each column uses.
    labels = pyreadstat.read_dta(path, metadataonly=True, output_format="dict")[1].variable_value_labels
    by_position = {
        names.index(name): {float(code): text for code, text in texts.items() if not isinstance(code, str)}
        for name, texts in labels.items()
    }
    return replace(_source(names, columns), value_labels=by_position)


def open_sas(path: Path, encoding: str | None, transport: bool) -> Source:
    """pandas reads only the oldest transport files, and loses the names of some others' columns."""
    import pyreadstat

    read = pyreadstat.read_xport if transport else pyreadstat.read_sas7bdat
    described = read(path, metadataonly=True, encoding=encoding, output_format="dict")[1]
    dates = [form for form in described.original_variable_types.values() if form and SAS_DATE.fullmatch(form)]

    def columns(names: list[str], rows: int) -> Iterator[list[pl.Series]]:
        done = 0
        while True:
            # ReadStat passes over all earlier rows for each batch. Batches that grow keep the total time linear.
            wanted = max(rows, done // 4)
            frame, _ = read(
                path,
                usecols=names,
                row_offset=done,
                row_limit=wanted,
                encoding=encoding,
                extra_date_formats=dates,
                output_format="polars",
            )
            yield [frame[name] for name in names]
            if len(frame) < wanted:
                return
            done += wanted

    return _source(described.column_names, columns)


def _source(names: list[str], columns: Callable[[list[str], int], Iterable[list[pl.Series]]]) -> Source:
    def batches(positions: list[int], _: set[int]) -> Iterator[Batch]:
        seen = 0
        for batch in columns([names[at] for at in positions], max(BATCH_CELLS // len(positions), 1)):
            yield seen + 1 + np.arange(len(batch[0])), batch
            seen += len(batch[0])

    return Source([name.strip() for name in names], batches)
