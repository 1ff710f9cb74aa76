"""An upload to a panel that has months already."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from crosscut.ingest.breaks import MONTHS, Breaks
from crosscut.ingest.headers import Headers
from crosscut.ingest.leaks import Leaks
from crosscut.ingest.months import MonthData
from crosscut.ingest.names import split_names
from crosscut.ingest.panel import Delivery, Ingest, require_one_spelling, require_rows
from crosscut.ingest.reading import Reading
from crosscut.ingest.report import Tally
from crosscut.ingest.schemas import Shape, UploadFields
from crosscut.ingest.screens import check_screens
from crosscut.ingest.vendors import DELISTING_ROLES
from crosscut.problems import ProblemError
from crosscut_engine.closing import CLOSES_AT, Closing
from crosscut_engine.months import format_month
from crosscut_engine.names import quote

# These say what the panel's rows mean, so an append cannot change them.
SETTLED = ("timing", "where", "risk_free", "labels", "characteristics")
# A closed month that has less than this much of the usual returns takes the rest without `restate`.
COMPLETE = 0.9


@dataclass(frozen=True)
class Stored:
    """The panel as it stands."""

    shape: Shape
    closed: dict[int, bool]  # by month, oldest first
    read: Callable[[int], MonthData]

    def before(self, month: int) -> list[MonthData]:
        """The year that a month is compared with."""
        months = list(self.closed)
        return list(map(self.read, months[: bisect_left(months, month)][-MONTHS:]))


def following(shape: Shape, given: UploadFields) -> UploadFields:
    """The panel's fields, with what a later file says of its own columns and unit."""
    for name in SETTLED:
        if getattr(given, name) not in (None, settled := getattr(shape.fields, name)):
            was = f"is {quote(settled)}" if settled else "was not set"
            raise ProblemError(
                422, f"The panel's `{name}` {was}, and cannot change. Leave it out, or start a new panel."
            )
    ignored = split_names(given.ignore)
    for name in shape.characteristics + shape.labels:
        if name.casefold() in map(str.casefold, ignored):
            raise ProblemError(422, f"The panel has {quote(name)}, so it cannot be ignored. Send it, blank if need be.")
    changes = given.model_dump(exclude_none=True) | {"ignore": ",".join(ignored + split_names(shape.fields.ignore))}
    return shape.fields.model_copy(update=changes)


def read_append(delivery: Delivery, stored: Stored, restate: bool, allow_gap: bool) -> Ingest:
    """Its `months` are only those that it adds or changes."""
    fields = following(stored.shape, delivery.fields)
    headers = Headers(delivery.file, delivery.returns, fields, stored.shape)
    headers.require_named(delivery.fields)
    returns_alone = bool(stored.shape.characteristics) and not headers.second and not headers.has_characteristics()
    # A live month has no returns yet, and a file of signals never has any.
    if returns_alone or (fields.timing == "same" and not stored.shape.two_files):
        headers.require_returns()
    if returns_alone:
        headers.main.layout = replace(headers.main.layout, others={}, conditions=[])
    else:
        headers.require_named(fields, only=["where"])
        has_returns = "return" in headers.earner.layout.singles
        headers.require_shape(optional=[] if has_returns else ["return", *DELISTING_ROLES])
    assert fields.timing is not None
    reading = Reading(*headers.read(), fields.timing, delivery.risk_free.rate)
    append = Append(reading, stored, returns_alone, restate, Tally(reading, fields, delivery.risk_free.source))
    append.check_calendar(allow_gap)
    earlier = stored.before(append.months[0])
    append.check_spelling()
    if fields.unit != "none":
        append.tally.warnings += check_screens(reading)
    breaks = Breaks(
        stored.shape.characteristics, earlier, unit_stated=delivery.fields.unit is not None or fields.unit == "none"
    )
    return Ingest(stored.shape, append.changes(earlier, breaks, fields.unit != "none"), append.tally)


class Append:
    def __init__(self, reading: Reading, stored: Stored, returns_alone: bool, restate: bool, tally: Tally) -> None:
        self.reading, self.stored, self.restate, self.tally = reading, stored, restate, tally
        self.returns_alone = returns_alone
        if not returns_alone:
            require_rows(reading)
        self.sections = [] if returns_alone else reading.months
        self.months = sorted({*self.sections, *(reading.return_months & stored.closed.keys())})

    def check_calendar(self, allow_gap: bool) -> None:
        last = max(self.stored.closed)
        if self.returns_alone and (not self.months or max(self.reading.return_months) > last):
            raise ProblemError(
                422,
                f"The file has none of the panel's characteristics, so it holds returns alone. Some go with "
                f"{format_month(max(self.reading.return_months))}, which is not stored. Send that month's rows.",
            )
        for month in self.sections:
            if self.stored.closed.get(month, month < last):
                self._require_restate(month, "is stored already" if month in self.stored.closed else "is in the past")
        for before, month in pairwise([last, *(month for month in self.sections if month > last)]):
            if month > before + 1 and not allow_gap:
                first, end = format_month(before + 1), format_month(month - 1)
                gap = f"The panel would have a gap at {first}{f' to {end}' * (first != end)}."
                raise ProblemError(422, f"{gap} Append that first, or set `allow_gap` to true.")

    def check_spelling(self) -> None:
        """A restatement of every month is how a panel's ids are respelt."""
        reading = self.reading
        if reading.second and self.sections:
            require_one_spelling(reading.second.keys.ids, reading.main.keys.ids, "the `returns` file", "`file`")
        if kept := self.stored.closed.keys() - set(self.sections):
            nearest = min(kept, key=lambda month: abs(month - self.months[-1]))
            stored = self.stored.read(nearest).ids
            require_one_spelling(reading.main.keys.ids, stored, "the file", f"the panel's {format_month(nearest)}")

    def changes(self, earlier: list[MonthData], breaks: Breaks, has_returns: bool) -> Iterator[MonthData]:
        closed, changed = dict(self.stored.closed), False
        closing = Closing(*(month.delivered for month in earlier))
        leaks = Leaks(self.reading, self.stored.shape.characteristics, appending=True)
        for month_before in earlier[-2:]:
            leaks.see(month_before, counted=False)
        for month in self.months:
            old = self.stored.read(month) if month in closed else None
            completeness = closing.completeness(old.returns) if old else 0
            new = self._merged(month, old)
            # A month that is stored as closed stays so, unless it is restated.
            if not (closing.closes(new.returns) or (old and old.closed and not self.restate)):
                new = self.tally.leave_open(new)
            breaks.see(new, new_rows=month in self.sections)
            if month in self.sections:
                self.tally.count(new)
            differs = old is None or self._differs(new, old, completeness)
            leaks.see(new, counted=differs and has_returns)
            if differs:
                closed[month], changed = new.closed, True
                yield new
        if not changed and not self.restate:
            raise ProblemError(
                422,
                f"The file adds nothing: the panel has {format_month(self.months[-1])} already, and no open month gets "
                "a return. Check its dates and ids, or set `restate` to true to replace stored months.",
            )
        self.tally.warnings += leaks.judge() + breaks.warnings
        self.tally.finish(dict(zip(self.stored.shape.labels, earlier[-1].labels, strict=True)) if earlier else {})
        for month in sorted(closed)[:-1]:
            if not closed[month] and (month in self.months or month + 1 in self.months):
                self.tally.warnings.append(f"{format_month(month)} is left open. Send its returns to close it.")

    def _merged(self, month: int, old: MonthData | None) -> MonthData:
        reading = self.reading
        new = reading.month(month) if old is None or month in self.sections else old
        if old is None:
            return new
        # A file of returns changes the assets that it lists. A month of full rows stands for all of them.
        whole = month in reading.return_months and not (self.returns_alone or reading.second)
        return new.earning(reading.returns(month) if whole else reading.returns(month).over(old.all_returns))

    def _differs(self, new: MonthData, old: MonthData, completeness: float) -> bool:
        """Notes what kind of change it is, and refuses one that needs `restate`."""
        same_rows = (
            np.array_equal(new.ids, old.ids)
            and np.array_equal(new.characteristics, old.characteristics, equal_nan=True)
            and new.market.tobytes() == old.market.tobytes()
            and new.labels == old.labels
        )
        if same_rows and np.array_equal(new.returns, old.returns, equal_nan=True):
            return self.restate or not np.array_equal(new.delivered, old.delivered, equal_nan=True)
        known = np.isfinite(old.returns)
        fills_in = same_rows and completeness < COMPLETE and np.array_equal(new.returns[known], old.returns[known])
        # A month that was stored as closed on too few returns is treated as the open one that it is.
        if fills_in or (same_rows and completeness < CLOSES_AT):
            (self.tally.restated if old.closed else self.tally.closed).append(new.month)
        else:
            self._require_restate(new.month, f"is stored already, with other {'returns' if same_rows else 'rows'}")
            self.tally.restated.append(new.month)
        return True

    def _require_restate(self, month: int, cause: str) -> None:
        if not self.restate:
            raise ProblemError(
                409, f"{format_month(month)} {cause}. Leave it out, or set `restate` to true to replace it."
            )
