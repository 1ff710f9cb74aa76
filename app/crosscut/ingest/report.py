"""Count what an upload brought, as its months go by."""

from collections.abc import Iterable, Mapping
from functools import cached_property

import numpy as np

from crosscut.ingest.doubts import respelt_labels
from crosscut.ingest.months import MonthData
from crosscut.ingest.reading import Reading
from crosscut.ingest.schemas import CharacteristicCoverage, MonthCoverage, Report, UploadFields
from crosscut.ingest.units import risk_free_warnings
from crosscut_engine.arrays import Integers
from crosscut_engine.months import format_month
from crosscut_engine.names import LISTED


class Tally:
    def __init__(self, reading: Reading, fields: UploadFields, risk_free: dict[str, int] | None) -> None:
        self._reading, self._fields, self._risk_free = reading, fields, risk_free
        self._months: list[MonthCoverage] = []
        self._present: list[Integers] = []
        self.closed: list[int] = []
        self.restated: list[int] = []
        self.warnings = [warning for table, _ in reading.tables for warning in table.warnings]
        self._waiting: list[str] = []

    def leave_open(self, month: MonthData) -> MonthData:
        if count := np.isfinite(month.returns).sum():
            self._waiting.append(f"{format_month(month.month)} ({count} of {len(month.ids)})")
        return month.left_open()

    def finish(self, stored_labels: Mapping[str, Iterable[str | None]]) -> None:
        """Add the warnings that need every month."""
        self.warnings += respelt_labels(self._reading.main.labels, stored_labels)
        self.warnings += risk_free_warnings(np.array(list(self._reading.rates.values())))
        if self._waiting:
            self.warnings.append(
                f"Too few assets have a return for {', '.join(self._waiting[:LISTED])} to close. Those returns are "
                "kept, and will count once most of the others are sent."
            )

    def count(self, month: MonthData) -> None:
        self._present.append(month.present)
        self._months.append(
            MonthCoverage(
                month=format_month(month.month),
                rows=len(month.ids),
                returns=np.isfinite(month.returns).sum(),
                market_caps=np.isfinite(month.market["market_cap"]).sum(),
                values=round(month.present.mean() / len(month.ids), 4) if len(month.present) else None,
            )
        )

    @cached_property
    def report(self) -> Report:
        reading, months = self._reading, self._months
        sections = reading.sections.values() if months else []
        rows = sum(month.rows for month in months)
        columns = dict(zip(reading.main.characteristics, np.transpose(self._present), strict=bool(months)))
        return Report(
            **reading.main.report.model_dump(),
            returns_file=reading.second and reading.second.report,
            timing=reading.timing,
            unit=self._fields.unit or "decimal",
            where=self._fields.where,
            risk_free=self._risk_free,
            excluded_rows=sum(section.excluded for section in sections),
            delisting_rows=sum(section.delisted for section in sections),
            open_months=[month.month for month in months if not month.returns],
            missing_returns=sum(month.rows - month.returns for month in months if month.returns),
            missing_market_caps=rows - sum(month.market_caps for month in months),
            missing_values={name: rows - present.sum() for name, present in columns.items()},
            closed_months=list(map(format_month, self.closed)),
            restated_months=list(map(format_month, self.restated)),
            warnings=self.warnings,
            coverage_by_month=months,
            coverage_by_characteristic=[self._coverage(name, present, rows) for name, present in columns.items()],
        )

    def _coverage(self, name: str, present: Integers, rows: int) -> CharacteristicCoverage:
        seen = [self._months[at].month for at in np.flatnonzero(present)]
        first, last = (seen[0], seen[-1]) if seen else (None, None)
        return CharacteristicCoverage(
            characteristic=name, values=round(present.sum() / rows, 4), first_month=first, last_month=last
        )
