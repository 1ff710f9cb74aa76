"""An upload's one or two files, aligned by calendar month and joined on asset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from crosscut.ingest.keys import codes_of
from crosscut.ingest.months import Ids, MonthData, Returns
from crosscut.ingest.names import NEXT_RETURNS, is_one_of
from crosscut.ingest.schemas import Timing
from crosscut.ingest.table import Table
from crosscut.ingest.values import MARKET
from crosscut_engine.arrays import Floats, Integers, values_for


@dataclass(frozen=True)
class Section:
    """The rows of the main file that are held in one month."""

    rows: Integers
    ids: Ids
    excluded: int
    delisted: int


class Reading:
    """Months here are those at whose end the characteristics are known. `second` is a file of returns."""

    def __init__(self, main: Table, second: Table | None, timing: Timing, risk_free: Callable[[int], float]) -> None:
        self.main, self.second, self.timing, self._risk_free = main, second, timing, risk_free
        self.earner = second or main
        # How many months a row's date is ahead of the month that its characteristics, and its return, go with.
        self._row_lead, self._return_lead = int(timing == "lagged"), int(timing != "next")
        # Each file, with how far a row's date is ahead of the month that `where` and the market data use it for.
        self.tables = [(main, self._row_lead), *([(second, 0)] if second else [])]
        self.rates: dict[int, float] = {}  # the risk-free rates that were used

    @cached_property
    def sections(self) -> dict[int, Section]:
        return {month - self._row_lead: self._section(month - self._row_lead) for month in self.main.keys.spans}

    @cached_property
    def months(self) -> list[int]:
        return [month for month, section in self.sections.items() if len(section.rows)]

    @cached_property
    def return_months(self) -> set[int]:
        dated = () if self.earner.returns is None else self.earner.keys.spans
        return {month - self._return_lead for month in dated}

    def returns(self, month: int) -> Returns:
        """Whether or not a row is held in its own month, its return counts: knowing who drops out is look-ahead."""
        if self.earner.returns is None:
            return Returns()
        rows, ids = self.earner.keys.of(month + self._return_lead)
        values = self.earner.returns[rows]
        if not np.isfinite(values).any():
            return Returns(ids, values)
        self.rates[month] = self._risk_free(month)
        return Returns(ids, values - self.rates[month])

    def month(self, month: int) -> MonthData:
        rows, ids = self.sections[month].rows, self.sections[month].ids
        labels = [texts[codes[rows]].tolist() for texts, codes in self.labels]
        data = MonthData(month, ids, self.characteristics(rows), self.market(month), labels, np.zeros(0))
        return data.earning(self.returns(month))

    def characteristics(self, rows: Integers) -> Floats:
        values, columns = self.main.values[rows], list(self.main.characteristics.values())
        return values if len(columns) == values.shape[1] else values.take(columns, axis=1)

    def market(self, month: int) -> NDArray[np.void]:
        """Each part is the main file's if it has any, and otherwise what the file of returns has for this month."""
        section = self.sections[month]
        market = self.main.market[section.rows]
        if self.second:
            rows, ids = self.second.keys.of(month)
            for part in self._borrowed:
                market[part] = values_for(section.ids, ids, self.second.market[part][rows])
        return market

    @cached_property
    def labels(self) -> list[tuple[NDArray[np.object_], Integers]]:
        """Each label's distinct texts, with None last, and each row's place among them."""
        labels = []
        for cells in self.main.labels.values():
            texts = cells.unique().drop_nulls().cast(pl.String)
            labels.append((np.array([*texts, None], dtype=object), codes_of(cells, texts)))
        return labels

    @cached_property
    def _borrowed(self) -> list[str]:
        return [part for part in MARKET.names or () if np.isnan(self.main.market[part]).all()]

    @cached_property
    def _delists_in_own_month(self) -> bool:
        """Otherwise, a row that marks a delisting is the holding that earned its return."""
        singles = self.main.singles
        lead_was_added = "delisting_flag" in singles and is_one_of(singles.get("return", ""), NEXT_RETURNS)
        return self.timing == "same" or (self.timing == "next" and lead_was_added)

    def _section(self, month: int) -> Section:
        rows, ids = self.main.keys.of(month + self._row_lead)
        wanted = self.main.wanted[rows]
        delisted = self.main.delisted[rows] & self._delists_in_own_month
        if self.second:
            there, their_ids = self.second.keys.of(month)
            wanted = wanted & values_for(ids, their_ids, self.second.wanted[there], absent=not self.second.conditions)
            delisted |= values_for(ids, their_ids, self.second.delisted[there], absent=False) & (self.timing != "next")
        held = wanted & ~delisted
        return Section(rows[held], ids[held], int((~wanted).sum()), int((wanted & delisted).sum()))
