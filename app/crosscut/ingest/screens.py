"""Keep `where` from choosing rows by the return that they go on to earn."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from crosscut.ingest.names import NEXT_RETURNS, is_one_of
from crosscut.ingest.reading import Reading
from crosscut.ingest.source import bad_column
from crosscut.ingest.table import Table
from crosscut.ingest.where import ORDERS, Condition
from crosscut_engine.arrays import Flags, Floats, ratio, values_for
from crosscut_engine.ranks import ranks

# The returns of assets that a screen lets in or drops average about the 50th percentile. Those that a price from the
# end of the return's month drops average about the 15th.
OFF_CENTRE, STANDARD_ERRORS = 0.2, 4
PERCENTILE_DEVIATION = 12**-0.5


@dataclass(frozen=True)
class Switches:
    """The percentiles of the returns of the assets that start to meet a condition, or of those that stop."""

    verb: str
    percentiles: Floats

    @property
    def telling(self) -> bool:
        if not len(self.percentiles):
            return False
        error = PERCENTILE_DEVIATION / np.sqrt(len(self.percentiles))
        return bool(abs(self.percentiles.mean() - 0.5) > max(OFF_CENTRE, STANDARD_ERRORS * error))


def check_screens(reading: Reading) -> list[str]:
    """Refuses a condition that has seen the return, and returns a warning for one that may have."""
    warnings = []
    for table, lead in reading.tables:
        for condition, met in table.screens:
            _check_name(reading, table, condition)
            if not (telling := [side for side in _switches(reading, table, lead, met) if side.telling]):
                continue
            cause = (
                f"seems to know the return that `where` selects by it: the assets that {telling[0].verb} meeting the "
                f"condition have returns around percentile {100 * telling[0].percentiles.mean():.0f}. Use a value "
                "from before the return's month, or correct `timing`."
            )
            # A status that was known in time, such as a halt, can truly foretell a loss.
            if len(telling) > 1 or condition.sign in ORDERS or reading.timing == "lagged":
                raise bad_column(condition.column, cause)
            warnings.append(str(bad_column(condition.column, cause)))
    return warnings


def _check_name(reading: Reading, table: Table, condition: Condition) -> None:
    earned_later = reading.timing == "next" or (reading.timing == "lagged" and table is reading.main)
    roles = ("return", "delisting_return", "delisting_code") if earned_later else ()
    names = [*NEXT_RETURNS, *(table.singles[role] for role in roles if role in table.singles)]
    if is_one_of(condition.column, names):
        raise bad_column(
            condition.column,
            "is not known until the return has been earned, so `where` cannot choose rows by it. Remove the condition.",
        )


def _switches(reading: Reading, table: Table, lead: int, met: Flags) -> list[Switches]:
    leaving: list[Floats] = [np.zeros(0)]
    joining: list[Floats] = [np.zeros(0)]
    for now, percentiles in _switched(reading, table, lead, met):
        known = np.isfinite(percentiles)
        leaving.append(percentiles[known & ~now])
        joining.append(percentiles[known & now])
    return [Switches("stop", np.concatenate(leaving)), Switches("start", np.concatenate(joining))]


def _switched(reading: Reading, table: Table, lead: int, met: Flags) -> Iterator[tuple[Flags, Floats]]:
    """For each month's assets that switch: whether they meet the condition now, and their returns' percentiles."""
    previous = table.keys.previous
    for month in table.keys.spans:
        rows, ids = table.keys.of(month)
        switched = (previous[rows] >= 0) & (met[rows] != met[previous[rows]])
        if switched.any() and len((returns := reading.returns(month - lead)).ids):
            percentiles = ratio(ranks(returns.values[None])[0] - 0.5, np.isfinite(returns.values).sum(keepdims=True))
            yield met[rows][switched], values_for(ids[switched], returns.ids, percentiles)
