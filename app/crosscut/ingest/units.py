"""Units that change partway through a file, and a risk-free rate that is not a month's."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from crosscut.ingest.months import MonthData
from crosscut_engine.arrays import Floats, Integers, ratio
from crosscut_engine.leaks import MARKET, sampled
from crosscut_engine.months import format_month
from crosscut_engine.names import quote

# A change between percent and decimals is a factor of 100. The wildest month of returns is under 5.
RETURN_SCALE = 20
# A run of this many months is compared with up to a year before it.
RUNS, YEAR = (1, 3, 6), 12
# A few returns can all be near zero by chance, or all be large.
FEWEST_SMALL, FEWEST_LARGE = 6, 3
# With this many on the small side, chance is ruled out.
SURE_VALUES, SURE_MONTHS = 30, 6
SCALE_ROWS = 64
# One-month Treasury bills paid 1.35% in June 1981, their most.
HIGHEST_RISK_FREE = 0.014


@dataclass(frozen=True)
class Jump:
    column: int
    month: int
    factor: float  # below 1 for a fall
    sure: bool

    def __str__(self) -> str:
        size = f"{self.factor:.0f} times larger" if self.factor > 1 else f"{1 / self.factor:.0f} times smaller"
        return f"are about {size} from {format_month(self.month)} than in the months before"


class Scales:
    """Is shown a first upload's months, and finds the market data and characteristics that change their unit."""

    def __init__(self, characteristics: list[str]) -> None:
        self._names = [*(f"the {part}" for part in MARKET), *map(quote, characteristics)]
        self._sizes: dict[int, Floats] = {}

    def see(self, month: MonthData) -> None:
        some = sampled(len(month.ids), SCALE_ROWS)
        market = month.market[some]
        values = np.vstack([market["market_cap"], market["half_spread"], month.characteristics[some].T])
        counts, medians, _ = sizes(values)
        # A value that all assets share is one draw, however many rows have it.
        counts = np.where(np.fmin.reduce(values, axis=1) == np.fmax.reduce(values, axis=1), counts > 0, counts)
        # These are so skewed that their means say little.
        self._sizes[month.month] = np.stack([counts, medians, medians])

    def warnings(self) -> list[str]:
        found = (jump for jump in jumps(self._sizes, self._sizes.values()) if jump.sure)
        return [f"The values of {self._names[jump.column]} {jump}. Check their unit." for jump in found]


def sizes(values: Floats) -> Floats:
    """The number, the median and the mean of the sizes that are not zero, in each of (columns, rows)."""
    known = (values != 0) & np.isfinite(values)
    counts, ordered = known.sum(axis=1), np.sort(np.where(known, np.abs(values), 0), axis=1)
    middle = ordered[np.arange(len(values)), -((counts + 1) // 2)]
    return np.where(counts, [counts, middle, ordered.sum(axis=1, dtype=float) / np.maximum(counts, 1)], np.nan)


def jumps(months: Iterable[int], monthly_sizes: Iterable[Floats]) -> list[Jump]:
    """Each column's largest jump in size, if it has one. Each month has its `sizes`.

    The large side is measured by medians and the small side by means, so that no outlier can make a jump.
    """
    counts, medians, means = np.stack(list(monthly_sizes), axis=1)
    parts = np.nan_to_num(np.stack([counts, counts > 0, np.log(medians), means], axis=1))
    totals = np.concatenate([np.zeros_like(parts[:1]), parts.cumsum(axis=0)])
    starts = np.arange(1, len(counts))
    before = totals[starts] - totals[(starts - YEAR).clip(min=0)]
    found: dict[int, tuple[tuple[bool, float], Jump]] = {}
    months = list(months)
    for run in RUNS:
        after = totals[(starts + run).clip(max=len(counts))] - totals[starts]
        for large, small, power in ((after, before, 1), (before, after, -1)):
            for at, column, factor, sure in _steps(large, small):
                jump = Jump(column, months[at + 1], factor**power, sure)
                if column not in found or (sure, factor) > found[column][0]:
                    found[column] = (sure, factor), jump
    return [jump for _, (_, jump) in sorted(found.items())]


def _steps(large: Floats, small: Floats) -> Iterable[tuple[int, int, float, bool]]:
    """Each side has the totals, over its months, of the parts in `jumps`: (starts, parts, columns)."""
    large_values, large_months, log_medians, _ = large.swapaxes(0, 1)
    small_values, small_months, _, means = small.swapaxes(0, 1)
    factors = ratio(np.exp(ratio(log_medians, large_months)), ratio(means, small_months))
    steps: Integers = np.argwhere(
        (factors > RETURN_SCALE) & (small_values >= FEWEST_SMALL) & (large_values >= FEWEST_LARGE)
    )
    sure = (small_values >= SURE_VALUES) | (small_months >= SURE_MONTHS)
    return ((at, column, float(factors[at, column]), bool(sure[at, column])) for at, column in steps.tolist())


def risk_free_warnings(rates: Floats) -> list[str]:
    """`rates` are decimals. Some countries' have truly been this high."""
    if not (rates > HIGHEST_RISK_FREE).any():
        return []
    return [
        f"The risk-free rate runs from {np.nanmin(rates):.1%} to {np.nanmax(rates):.1%} a month, which looks like an "
        "annual rate, or like percent. If it is, upload the factors again with each month's own rate."
    ]
