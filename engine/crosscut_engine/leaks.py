"""Find the columns that have seen the return that they are meant to predict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Floats, Integers, places, ratio
from crosscut_engine.months import format_month
from crosscut_engine.names import LISTED, quote
from crosscut_engine.ranks import ranks

Kind = Literal["level", "change", "earlier change", "overlap"]

# A mean rank correlation with the target is a leak above these. Real ones stay under 0.1.
LEVEL_LEAK, CHANGE_LEAK = 0.5, 0.3
# Few rows can pass those by chance, so a correlation must also be this many standard errors from zero. The bar is
# higher where there are more tries: for the change in each of many characteristics, and for each year of a panel.
STANDARD_ERRORS, ERRORS_OF_CHANGES, ERRORS_OF_YEARS = 3.5, 4.5, 6
# Assets share shocks, so a month's correlation varies by about this much however many rows it has. That matters only
# under the lower bar.
MONTHLY_SHOCK = 0.125
YEAR = 12
MIN_ROWS = 3
SAMPLE_ROWS = 128
MARKET = ("market cap", "half-spread")


class Month(NamedTuple):
    month: int
    ids: NDArray[Any]  # sorted
    values: Floats  # (assets, characteristics)
    market_cap: Floats
    half_spread: Floats
    returns: Floats

    def columns(self, rows: slice | Integers) -> Floats:
        """The market data and then the characteristics of some rows, as (columns, rows)."""
        return np.vstack([self.market_cap[rows], self.half_spread[rows], self.values[rows].T])


# It gives the row of the second month that has the same asset as each chosen row of the first, or -1.
Pairing = Callable[[Month, slice, Month], Integers]


def by_id(month: Month, rows: slice, other: Month) -> Integers:
    return places(month.ids[rows], other.ids)


@dataclass(frozen=True)
class Leak:
    kind: Kind
    column: str | None  # a characteristic; None for market data, and for the target itself
    subject: str  # what a message calls it
    correlation: float
    since: int | None  # the first month of its worst year, if it does not show over the whole panel


class LeakCheck:
    """Is shown months in order, and correlates a sample of each one's rows with the target.

    A price gives the return away by its change from the month before, and not by its level. So do size, value and
    whatever else is made from a price.
    """

    def __init__(self, characteristics: Sequence[str], pairing: Pairing = by_id) -> None:
        self._characteristics, self._pairing = characteristics, pairing
        self._found: dict[Kind, list[tuple[int, Floats, Floats]]] = {}
        self._last: Month | None = None
        self._last_changes: Floats = np.zeros((0, 0))

    def see(self, month: Month, counted: bool = True) -> None:
        """A month that is not `counted` only serves as the one before the next."""
        last = self._last if self._last and self._last.month == month.month - 1 else None
        some = sampled(len(month.ids))
        values, earlier_returns = month.columns(some), np.full(len(month.ids), np.nan)[some]
        changes = np.full_like(values, np.nan)
        if last:
            before = self._pairing(month, some, last)
            changes = _changes(values, np.where(before >= 0, last.columns(before), np.nan))
            earlier_returns = _returns_at(last, before)
        # One call ranks them all, because a sample is so small that the calls are most of the cost.
        ranked = ranks(np.vstack([values, changes, earlier_returns, month.returns[some]]))
        if counted and np.isfinite(month.returns).any():
            found = correlations(ranked[:-1], ranked[-1])
            width = len(values)
            self._record(month, "level", found[:, :width])
            self._record(month, "change", found[:, width:-1])
            self._record(month, "overlap", found[:, -1:])
            if last:
                later_returns = _returns_at(month, self._pairing(last, sampled(len(last.ids)), month))
                self._record(month, "earlier change", correlations(self._last_changes, ranks(later_returns[None])[0]))
        self._last, self._last_changes = month, ranked[len(values) : -2]

    @property
    def months(self) -> int:
        """How many have been counted."""
        return len(self._found.get("level", ()))

    def _record(self, month: Month, kind: Kind, found: Floats) -> None:
        self._found.setdefault(kind, []).append((month.month, found[0], found[1]))

    def leaks(self) -> list[Leak]:
        """Those of one kind. A fault shows in several, and the market data, or else the strongest, names its cause."""

        def weight(leaks: list[Leak]) -> tuple[bool, float]:
            return any(leak.column is None for leak in leaks), max((abs(leak.correlation) for leak in leaks), default=0)

        return max(map(self._leaks_of, self._found), key=weight, default=[])

    def _leaks_of(self, kind: Kind) -> list[Leak]:
        months, correlation, rows = map(np.array, zip(*self._found[kind], strict=True))
        columns = [None] if kind == "overlap" else [*(None for _ in MARKET), *self._characteristics]
        is_market = np.array([column is None for column in columns])
        usable = np.isfinite(correlation) & (rows >= MIN_ROWS)
        weights = np.where(usable, rows - 1, 0)
        variances = weights + (0 if kind == "level" else np.square(weights * MONTHLY_SHOCK))
        sums = np.stack([weights * np.nan_to_num(correlation), weights, variances])

        floor = LEVEL_LEAK if kind == "level" else CHANGE_LEAK
        errors = np.where(is_market | (kind == "level"), STANDARD_ERRORS, ERRORS_OF_CHANGES)
        whole = _significant(sums.sum(axis=1), floor, errors)
        years = _significant(
            np.add.reduceat(sums, np.arange(0, len(months), YEAR), axis=1), LEVEL_LEAK, ERRORS_OF_YEARS
        )
        leaks = []
        for at in np.flatnonzero((whole != 0) | (years != 0).any(axis=0)):
            worst = np.abs(years[:, at]).argmax()
            size, since = (whole[at], None) if whole[at] else (years[worst, at], int(months[worst * YEAR]))
            subject = f"the {MARKET[at]}" if is_market[at] else quote(columns[at])
            # A return that reverses is no sign of an overlap.
            if kind != "overlap" or size > 0:
                leaks.append(Leak(kind, columns[at], subject, float(size), since))
        return leaks


def describe(leaks: Sequence[Leak], target: str) -> str:
    """What was found, as a sentence. The leaks are of one kind."""

    def size(leak: Leak) -> str:
        when = "" if leak.since is None else f" in the year from {format_month(leak.since)}"
        return f"{leak.correlation:.2f}{when}"

    found, sizes = ", ".join(leak.subject for leak in leaks[:LISTED]), ", ".join(map(size, leaks[:LISTED]))
    return {
        "level": f"These give away {target}: {found}. Their mean monthly rank correlation with it is {sizes}, and "
        "real ones stay under 0.1.",
        "change": f"The change into each row in {found} has a rank correlation of {sizes} with {target}, so that is "
        "the same month's return, and not the next one's.",
        "earlier change": f"The change into the row before in {found} has a rank correlation of {sizes} with {target}, "
        "so that is an earlier month's return, and not the next one's.",
        "overlap": f"From one month to the next, {target} has a rank correlation of {sizes} with itself. So it spans "
        "several months, which overlap, or it repeats an earlier return.",
    }[leaks[0].kind]


def sampled(rows: int, wanted: int = SAMPLE_ROWS) -> slice:
    return slice(None, None, max(rows // wanted, 1))


def correlations(columns: Floats, target: Floats) -> Floats:
    """Pearson's correlation of each of (columns, rows) with the target, and the number of rows that have both.

    Ranking each side once, and not again for each pair's common rows, halves the cost of `rank_correlations`.
    """
    known = np.isfinite(target)
    y, x = target[known], columns[:, known]
    present = np.isfinite(x)
    x = np.where(present, x, 0)
    rows, sum_y, sum_yy = (present @ np.column_stack([np.ones(len(y)), y, y * y])).T
    sum_x = x.sum(axis=1)
    spread = (rows * np.square(x).sum(axis=1) - sum_x**2) * (rows * sum_yy - sum_y**2)
    return np.stack([ratio(rows * (x @ y) - sum_x * sum_y, np.sqrt(spread.clip(min=0))), rows])


def _changes(now: Floats, before: Floats) -> Floats:
    """Relative, so that it orders positive values as their growth does. A value that was not updated says nothing."""
    return ratio(now - before, np.where(now == before, 0, np.abs(now) + np.abs(before)))


def _returns_at(month: Month, rows: Integers) -> Floats:
    return np.where(rows >= 0, month.returns[rows], np.nan)


def _significant(sums: Floats, floor: float, errors: Floats | float) -> Floats:
    """The mean correlation where it is a leak, and zero where it is not."""
    total, weight, variance = sums
    mean, error = ratio(total, weight, 0), ratio(np.sqrt(variance), weight, 0)
    return np.where(np.abs(mean) > np.maximum(floor, errors * error), mean, 0)
