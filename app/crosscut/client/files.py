"""A path or a data frame, as a file to send."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from tqdm.utils import CallbackIOWrapper

from crosscut.client.progress import bytes_bar
from crosscut.client.transport import fields_of

# A path, or a pandas or Polars frame.
Source = Any


@contextmanager
def form(sources: Mapping[str, Source], fields: Mapping[str, Any], progress: bool) -> Iterator[dict[str, Any]]:
    """The arguments of a multipart request. httpx rewinds the files if it is sent again."""
    with ExitStack() as stack:
        files = {name: _open(source, stack) for name, source in fields_of(sources).items()}
        size = sum(os.fstat(file.fileno()).st_size for file in files.values())
        bar = stack.enter_context(bytes_bar("sending", size, progress))
        yield {
            "files": {name: (name, CallbackIOWrapper(bar.update, file, "read")) for name, file in files.items()},
            "data": {name: _joined(value) for name, value in fields_of(fields).items()},
        }


def _joined(value: Any) -> Any:
    """Several columns, in a list or an index, are one comma-separated field."""
    return ",".join(value) if isinstance(value, Iterable) and not isinstance(value, str) else value


def _open(source: Source, stack: ExitStack) -> IO[bytes]:
    named = isinstance(source, str | os.PathLike)
    if named and (file := stack.enter_context(Path(source).expanduser().open("rb"))).seekable():
        return file
    copy = stack.enter_context(TemporaryFile())  # noqa: SIM115
    if named:
        # A pipe could not be sent twice.
        shutil.copyfileobj(file, copy)
    elif hasattr(source, "to_parquet"):
        keys = [name for name in source.index.names if name is not None and name not in source.columns]
        (source.reset_index(keys) if keys else source).to_parquet(copy, index=False)
    elif hasattr(source, "lazy"):
        source.lazy().sink_parquet(copy, compression="lz4")
    else:
        raise TypeError(f"Give a path, or a pandas or Polars data frame, and not a {type(source).__name__}.")
    copy.flush()
    return copy
