"""A panel that is given as arrays, with a row for each asset and month."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crosscut_engine.arrays import CrossSection, Floats
from crosscut_engine.closing import Closing
from crosscut_engine.errors import InputError
from crosscut_engine.groups import universe
from crosscut_engine.leaks import LeakCheck, Month, Pairing, by_id, describe
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.names import position_of, quote
from crosscut_engine.pairing import by_likeness, by_position, in_one_order
from crosscut_engine.specs import Spec
from crosscut_engine.transforms import transform


@dataclass
class MonthRows:
    month: int
    values: Floats  # (assets, characteristics)
    ids: NDArray[Any]  # sorted
    returns: Floats
    market_cap: Floats
    half_spread: Floats
    nyse: Floats

    def __post_init__(self) -> None:
        self.assets = len(self.ids)
        self.with_return, self.with_market_cap, self.with_half_spread = (
            int(np.isfinite(part).sum()) for part in (self.returns, self.market_cap, self.half_spread)
        )
        for asset in self.ids[1:][self.ids[1:] == self.ids[:-1]]:
            raise InputError(f"Asset {quote(asset)} has two rows for {format_month(self.month)}. Keep one.")

    def section(self, spec: Spec) -> CrossSection:
        seen = universe(spec, self.market_cap, self.nyse)
        others = (part[seen] for part in (self.returns, self.market_cap, self.ids, self.half_spread))
        return CrossSection(self.month, transform(self.values[seen], spec.transform), *others)


def matrix(characteristics: Any, names: Sequence[str]) -> Floats:
    """A data frame's columns are taken by name, and an array's in order. An infinite value is missing."""
    if hasattr(characteristics, "columns"):
        own = list(characteristics.columns)
        characteristics = characteristics[[own[position_of(name, list(map(str, own)), "column")] for name in names]]
    values = np.asarray(characteristics, dtype=np.float32)
    if values.ndim != 2 or values.shape[1] != len(names):
        raise InputError(f"`characteristics` needs a column for each of {list(names)}, in that order.")
    return np.where(np.isinf(values), np.nan, values)


def column(values: ArrayLike | None, name: str, rows: int, dtype: type | None = float) -> NDArray[Any]:
    found = np.full(rows, np.nan) if values is None else np.asarray(values, dtype)
    if found.shape != (rows,):
        raise InputError(f"`{name}` needs one value for each of the {rows} rows, and has the shape {found.shape}.")
    return found


def market_caps(values: ArrayLike | None, rows: int) -> Floats:
    caps = column(values, "market_cap", rows)
    return np.where(np.isfinite(caps) & (caps > 0), caps, np.nan)


def by_month(months: NDArray[Any], values: Floats, ids: NDArray[Any], *others: Floats) -> dict[int, MonthRows]:
    """A month is anything whose text starts with YYYY-MM. `others` are the rest of `MonthRows`.

    A month with only a few of its returns is left open, as it is in an upload.
    """
    distinct, places = np.unique(months, return_inverse=True)
    numbers = np.array([parse_month(str(month)[:7]) for month in distinct], dtype=int)[places]
    order = np.lexsort((ids, numbers))
    found, starts = np.unique(numbers[order], return_index=True)
    panel = [
        MonthRows(month, *(part[rows] for part in (values, ids, *others)))
        for month, rows in zip(found.tolist(), np.split(order, starts[1:]), strict=False)
    ]
    closing = Closing(*(month.returns for month in panel[1:2]))
    return {
        month.month: month if closing.closes(month.returns) else replace(month, returns=np.full(month.assets, np.nan))
        for month in panel
    }


def refuse_leaks(panel: Mapping[int, MonthRows], names: Sequence[str]) -> None:
    months = [Month(m.month, m.ids, m.values, m.market_cap, m.half_spread, m.returns) for m in panel.values()]
    check = LeakCheck(names, _pairing(months))
    for month in months:
        check.see(month)
    if leaks := check.leaks():
        raise InputError(
            f"{describe(leaks, '`next_returns`')} Give each row the return of the one month after it, or remove what "
            "was not known by then. For a target that is not a return, set `check_leaks` to False."
        )


def _pairing(months: Sequence[Month]) -> Pairing:
    """Rows that came without `assets` have their numbers for ids, so no id is in two months."""
    if len(months) < 2 or months[0].ids.dtype.kind != "i" or np.isin(months[0].ids, months[1].ids).any():
        return by_id
    if in_one_order(months):
        return by_position
    warnings.warn("Without `assets`, the timing of `next_returns` can be checked only roughly.", stacklevel=4)
    return by_likeness
