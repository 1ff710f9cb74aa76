"""A table, or a document, for a person at a terminal."""

import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

GAP, LONGEST_CELL, LONGEST_LIST = "  ", 60, 12


def readable(frame: "pl.DataFrame", meta: Mapping[str, Any], rows: int, width: int) -> str:
    """The first and last rows, and the columns that fit. One month's weights go from the largest to the smallest."""
    if "weight" in frame and "asset" in frame and len(frame) and frame["month"][0] == frame["month"][-1]:
        frame = frame.sort("weight", descending=True)
    cut = len(frame) > rows
    shown = frame.head(rows // 2).vstack(frame.tail(rows - rows // 2)) if cut else frame
    columns: list[list[str]] = []
    for cells in shown:
        texts = _column(cells)
        if (width := width - len(texts[0]) - len(GAP)) < -len(GAP) and columns:
            break
        columns.append(texts)
    lines = [GAP.join(line).rstrip() for line in zip(*columns, strict=True)]
    if cut:
        lines.insert(1 + rows // 2, "...")
    if cut or len(columns) < frame.width:
        counts = f"{len(shown)} of {len(frame):,} rows, and {len(columns)} of {frame.width} columns"
        lines.append(f"This is {counts}. --format csv has them all.")
    return "\n".join([*_caption(meta), *lines, *["There are no rows."] * frame.is_empty(), ""])


def outline(document: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    """Empty fields are left out, and long lists are counted."""
    for name, value in document.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{_text(name)}:"
            yield from outline(value, indent + GAP)
        elif isinstance(value, list) and value:
            listed = len(value) <= LONGEST_LIST and not isinstance(value[0], dict)
            yield f"{indent}{_text(name)}: {', '.join(map(_text, value)) if listed else f'{len(value)}, in --json'}"
        elif value not in (None, [], {}):
            yield f"{indent}{_text(name)}: {_text(value)}"


def _caption(meta: Mapping[str, Any]) -> Iterator[str]:
    if meta:
        units = f" Units: {meta['units']}." if "units" in meta else ""
        yield f"{meta.get('model', meta['panel'])}, version {meta['version']}.{units}"
    if meta.get("look_ahead"):
        yield "It looks ahead: its betas use the full sample."


def _column(cells: "pl.Series") -> list[str]:
    """Numbers line up on the point, with four digits of the largest."""
    values = cells.to_list()
    if cells.dtype.is_float():
        largest = max((abs(value) for value in values if value is not None), default=0)
        places = min(max(3 - int(f"{largest:e}".partition("e")[2]), 0), 12)
        texts = ["" if value is None else f"{value:.{places}f}" for value in values]
    else:
        texts = ["" if value is None else _text(value) for value in values]
    texts = [
        text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 3] + "..." for text in (_text(cells.name), *texts)
    ]
    width = max(map(len, texts))
    return [text.rjust(width) if cells.dtype.is_numeric() else text.ljust(width) for text in texts]


def _text(value: object) -> str:
    """A control character in a user's text would command the terminal."""
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value)
