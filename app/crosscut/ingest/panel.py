"""Read a file, align its returns, and check all of it before anything is stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from crosscut.ingest.columns import Layout, is_header, lay_out
from crosscut.ingest.keys import sort_rows
from crosscut.ingest.leaks import leaking
from crosscut.ingest.rows import Rows, read_rows
from crosscut.ingest.schemas import Report, UploadFields
from crosscut.ingest.source import UNREADABLE, Source, open_source, unreadable
from crosscut.ingest.values import Values
from crosscut.problems import ProblemError, quote
from crosscut_engine.arrays import Flags, Floats
from crosscut_engine.months import format_month

LEAK_SAMPLE = 256  # rows a month


@dataclass(frozen=True)
class MonthData:
    """What was known at the end of `month`, and the returns of the month after. Assets are sorted by id."""

    month: int
    ids: NDArray[np.bytes_]
    characteristics: Floats  # (assets, characteristics), sorted by name
    market: NDArray[np.void]
    labels: list[list[str | None]]  # a list for each label, sorted by name
    returns: Floats

    def only(self, assets: Flags) -> "MonthData":
        labels = [list(compress(label, assets)) for label in self.labels]
        return MonthData(
            self.month,
            self.ids[assets],
            self.characteristics[assets],
            self.market[assets],
            labels,
            self.returns[assets],
        )


def read_panel(path: Path, fields: UploadFields, tick: Callable[[], None] = lambda: None) -> "CheckedPanel":
    try:
        source = open_source(path, lambda cells: is_header(cells, fields))
        layout = lay_out(source.header, fields)
        rows = read_rows(source, layout, fields.unit == "percent", tick)
    except UNREADABLE as error:
        raise unreadable(error) from None
    return CheckedPanel(source, layout, rows, fields, tick)


class CheckedPanel:
    def __init__(
        self, source: Source, layout: Layout, rows: Rows, fields: UploadFields, tick: Callable[[], None]
    ) -> None:
        keys, values = sort_rows(source, layout, rows), Values(source, layout, rows)
        returns = values.returns(fields.unit)[keys.order]
        self._keys, self._labels = keys, list(rows.labels.values())
        self._returns = keys.shifted(returns, 1) if layout.timing == "same" else returns
        self._market = values.market()[keys.order]
        starts = np.flatnonzero(np.diff(keys.months, prepend=-1)).tolist()
        lag = 1 if layout.timing == "lagged" else 0
        self._months = {int(keys.months[a]) - lag: slice(a, b) for a, b in pairwise([*starts, len(returns)])}
        self.labels = [source.header[position] for position in rows.labels]
        self.characteristics = [source.header[position] for position in rows.characteristics]
        roles = {position: role for role, position in layout.singles.items()}
        roles = dict.fromkeys(rows.labels, "label") | dict.fromkeys(rows.characteristics, "characteristic") | roles

        # Releasing each column as it is copied keeps the peak near one copy of the panel.
        self._values = np.empty((len(self.characteristics), len(returns)), dtype=np.float32)
        for row, position in zip(self._values, list(rows.characteristics), strict=True):
            np.take(rows.characteristics.pop(position).to_numpy(), keys.order, out=row, mode="clip")
            tick()
        if fields.unit != "none":
            self._check_leaks(source, layout, tick)

        open_months = {month: at for month, at in self._months.items() if np.isnan(self._returns[at]).all()}
        self.report = Report(
            columns={name: roles.get(position, "ignored") for position, name in enumerate(source.header)},
            timing=layout.timing,
            unit=fields.unit or "decimal",
            duplicate_rows=len(rows.numbers) - len(returns),
            open_months=[format_month(month) for month in open_months],
            missing_returns=int(np.isnan(self._returns).sum()) - sum(at.stop - at.start for at in open_months.values()),
            missing_market_caps=int(np.isnan(self._market["market_cap"]).sum()),
            missing_values={
                name: int(np.isnan(row).sum()) for name, row in zip(self.characteristics, self._values, strict=True)
            },
        )

    def months(self) -> Iterator[MonthData]:
        for month, at in self._months.items():
            yield MonthData(
                month,
                self._keys.ids[self._keys.assets[at]],
                self._values[:, at].T,
                self._market[at],
                [label.gather(self._keys.order[at]).to_list() for label in self._labels],
                self._returns[at],
            )

    def _check_leaks(self, source: Source, layout: Layout, tick: Callable[[], None]) -> None:
        caps = self._market["market_cap"]
        growth = caps / self._keys.shifted(caps, -1)

        def samples() -> Iterator[tuple[Floats, Floats]]:
            for at in self._months.values():
                some = slice(at.start, at.stop, max((at.stop - at.start) // LEAK_SAMPLE, 1))
                yield np.column_stack([growth[some], self._values[:, some].T]), self._returns[some]
                tick()

        by_growth, *by_characteristic = leaking(samples(), 1 + len(self.characteristics))
        target = source.header[layout.singles["return"]]
        if np.isfinite(by_growth):
            remedy = "Check which months the two belong to" if layout.timing == "same" else "Set `timing` to `same`"
            detail = (
                f"The change in {quote(source.header[layout.singles['market_cap']])} into each row has a rank "
                f"correlation of {by_growth:.2f} with its target {quote(target)}, so the target is the same month's "
                f"return, not the next one's. {remedy}."
            )
            raise ProblemError(422, detail, column=target)
        leaks = {name: r for name, r in zip(self.characteristics, by_characteristic, strict=True) if np.isfinite(r)}
        if leaks:
            detail = (
                f"These characteristics give away the target {quote(target)}, by their mean monthly rank correlation "
                f"with it: {', '.join(f'{quote(name)} ({r:.2f})' for name, r in leaks.items())}. "
                f"Real ones stay under 0.1. List them in `ignore`, or correct `timing`, now `{layout.timing}`."
            )
            raise ProblemError(422, detail, column=next(iter(leaks)))
