"""Refuse an upload whose characteristics, or whose timing, give the target away."""

from crosscut.ingest.months import MonthData
from crosscut.ingest.reading import Reading
from crosscut.problems import ProblemError
from crosscut_engine.leaks import Leak, LeakCheck, Month, describe
from crosscut_engine.names import quote

# In one wild month, beta or momentum can pass for a leak. So an append of few months is refused only above this.
FEW_MONTHS, PLAIN_LEAK = 6, 0.8
# Rows that were stored before their returns came cannot have seen them. Those returns can still be the wrong month's.
PLAIN_MISDATING = 0.95


class Leaks:
    """Is shown months in order."""

    def __init__(self, reading: Reading, characteristics: list[str], appending: bool) -> None:
        self._reading, self._appending = reading, appending
        self._check = LeakCheck(characteristics)
        self._plain = PLAIN_MISDATING

    def see(self, month: MonthData, counted: bool = True) -> None:
        market = month.market["market_cap"], month.market["half_spread"]
        self._check.see(Month(month.month, month.ids, month.characteristics, *market, month.returns), counted)
        if counted and month.closed and self._reading.main.characteristics and month.month in self._reading.sections:
            self._plain = PLAIN_LEAK

    def judge(self) -> list[str]:
        """Refuses a leak, and returns a warning for what may be one."""
        if not (leaks := self._check.leaks()):
            return []
        target = self._reading.earner.singles.get("return", "")
        found = describe(leaks, f"the target {quote(target)}")
        largest = max(abs(leak.correlation) for leak in leaks)
        if self._appending and self._check.months < FEW_MONTHS and largest < self._plain:
            if self._plain == PLAIN_MISDATING and leaks[0].kind == "level" and largest < PLAIN_LEAK:
                return []
            return [f"An unusual rank correlation may be one wild month, or a fault. {found} Check the file's timing."]
        raise ProblemError(422, f"{found} {self._remedy(leaks[0])}", column=leaks[0].column or target)

    def _remedy(self, leak: Leak) -> str:
        timing = self._reading.timing
        if self._appending:
            return "Correct the file."
        if leak.kind == "overlap":
            return "Give each row one month's return, or set `unit` to `none` if the target is not a return."
        if leak.kind == "level":
            return f"List them in `ignore`, or correct `timing`, now `{timing}`."
        if leak.kind == "change" and timing != "same":
            return (
                "Set `timing` to `same`. If only these columns are late, lag them by a month or list them in `ignore`."
            )
        return "Check which months the two belong to."
