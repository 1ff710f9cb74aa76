"""Keep `where`, and labels, from choosing rows by the return that they go on to earn."""

from dataclasses import dataclass

import numpy as np

from crosscut.ingest.names import NEXT_RETURNS, is_one_of
from crosscut.ingest.reading import Reading
from crosscut.ingest.source import bad_column
from crosscut.ingest.table import Table
from crosscut.ingest.where import ORDERS, Condition
from crosscut_engine.arrays import Flags, Floats, values_for
from crosscut_engine.names import quote
from crosscut_engine.ranks import ranks

# The returns of assets that a screen lets in or drops average about the 50th percentile. Those that a price from the
# end of the return's month drops average about the 15th.
OFF_CENTRE, STANDARD_ERRORS = 0.2, 4
PERCENTILE_DEVIATION = 12**-0.5
# A label with more groups than this is no class of size or of past return.
MAX_CLASSES = 12


@dataclass(frozen=True)
class Switches:
    """The percentiles of the returns of the assets that join a set, or of those that leave it."""

    verb: str
    percentiles: Floats

    @property
    def telling(self) -> bool:
        if not len(self.percentiles):
            return False
        error = PERCENTILE_DEVIATION / np.sqrt(len(self.percentiles))
        return bool(abs(self.percentiles.mean() - 0.5) > max(OFF_CENTRE, STANDARD_ERRORS * error))

    def __str__(self) -> str:
        return f"the assets that {self.verb} have returns around percentile {100 * self.percentiles.mean():.0f}"


def check_screens(reading: Reading) -> list[str]:
    """Refuses a condition that has seen the return, and returns a warning for one that may have."""
    warnings = []
    for table, lead in reading.tables:
        if not table.screens:
            continue
        previous = table.keys.previous
        percentiles = np.where(previous >= 0, _percentiles(reading, table, lead), np.nan)
        for condition, met in table.screens:
            _check_name(reading, table, condition)
            if not (telling := _telling(met, met[previous], percentiles)):
                continue
            cause = (
                f"seems to know the return that `where` selects by it: in the selection, {telling[0]}. Use a value "
                "from before the return's month, or correct `timing`."
            )
            # A status that was known in time, such as a halt, can truly foretell a loss.
            if len(telling) > 1 or condition.sign in ORDERS or reading.timing == "lagged":
                raise bad_column(condition.column, cause)
            warnings.append(str(bad_column(condition.column, cause)))
    return warnings


def check_labels(reading: Reading) -> None:
    """Under `lagged`, a class such as `micro` may have been left as it was at the end of the return's month."""
    main = reading.main
    classes = {
        name: label for name, label in zip(main.labels, reading.labels, strict=True) if len(label[0]) <= MAX_CLASSES + 1
    }
    if reading.timing != "lagged" or not classes:
        return
    previous, percentiles = main.keys.previous, _percentiles(reading, *reading.tables[0])
    for name, (texts, codes) in classes.items():
        moved = np.flatnonzero((previous >= 0) & (codes != codes[previous]))
        for code, text in enumerate(texts[:-1]):
            telling = _telling(codes[moved] == code, codes[previous[moved]] == code, percentiles[moved])
            if len(telling) > 1:
                raise bad_column(
                    name,
                    f"seems to know the return that it groups: in {quote(text)}, {telling[0]}, and {telling[1]}. "
                    "Lag it by a month, or list it in `ignore`.",
                )


def _check_name(reading: Reading, table: Table, condition: Condition) -> None:
    earned_later = reading.timing == "next" or (reading.timing == "lagged" and table is reading.main)
    roles = ("return", "delisting_return", "delisting_code") if earned_later else ()
    names = [*NEXT_RETURNS, *(table.singles[role] for role in roles if role in table.singles)]
    if is_one_of(condition.column, names):
        raise bad_column(
            condition.column,
            "is not known until the return has been earned, so `where` cannot choose rows by it. Remove the condition.",
        )


def _percentiles(reading: Reading, table: Table, lead: int) -> Floats:
    """For each of the file's rows, where the return that it goes with ranks in its month, from 0 to 1."""
    percentiles = np.full(len(table.wanted), np.nan)
    for month in table.keys.spans:
        (rows, ids), returns = table.keys.of(month), reading.returns(month - lead)
        if count := np.isfinite(returns.values).sum():
            percentiles[rows] = values_for(ids, returns.ids, (ranks(returns.values[None])[0] - 0.5) / count)
    return percentiles


def _telling(now: Flags, before: Flags, percentiles: Floats) -> list[Switches]:
    """The first two say whether each row is in a set, and whether its asset was in it the month before."""
    known = np.isfinite(percentiles)
    sides = Switches("leave", percentiles[known & before & ~now]), Switches("join", percentiles[known & now & ~before])
    return [side for side in sides if side.telling]
