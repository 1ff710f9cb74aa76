"""Refuse an upload whose characteristics, or whose timing, give the target away."""

from collections.abc import Callable, Iterator

import numpy as np

from crosscut.ingest.months import MonthData
from crosscut.ingest.reading import Reading
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats, values_for
from crosscut_engine.leaks import leaking, sampled, with_growth
from crosscut_engine.names import quote

# In one wild month, beta or momentum can pass for a leak. So an append of few months is refused only above this.
FEW_MONTHS, PLAIN_LEAK = 6, 0.8


def check_leaks(reading: Reading, before: MonthData | None, tick: Callable[[], None]) -> list[str]:
    """Refuses a leak, and returns a warning for what may be one. An append has a stored month `before` its own."""
    names = list(reading.main.characteristics)
    by_growth, *by_characteristic = leaking(_samples(reading, before, tick), 1 + len(names))
    target = reading.earner.singles.get("return", "")
    if np.isfinite(by_growth):
        remedy = "Check which months the two belong to" if reading.timing == "same" else "Set `timing` to `same`"
        detail = (
            f"The change in market cap into each row has a rank correlation of {by_growth:.2f} with its target "
            f"{quote(target)}, so the target is the same month's return, not the next one's. {remedy}."
        )
        raise ProblemError(422, detail, column=target)
    leaks = {name: r for name, r in zip(names, by_characteristic, strict=True) if np.isfinite(r)}
    if not leaks:
        return []
    found = f"{quote(target)}: {', '.join(f'{quote(name)} ({r:.2f})' for name, r in leaks.items())}"
    if before and len(reading.months) < FEW_MONTHS and max(map(abs, leaks.values())) < PLAIN_LEAK:
        return [f"These characteristics have an unusual rank correlation with the target {found}. Check their timing."]
    remedy = "Correct the file" if before else f"List them in `ignore`, or correct `timing`, now `{reading.timing}`"
    detail = (
        f"By their mean monthly rank correlation, these characteristics give away the target {found}. "
        f"Real ones stay under 0.1. {remedy}."
    )
    raise ProblemError(422, detail, column=next(iter(leaks)))


def _samples(reading: Reading, before: MonthData | None, tick: Callable[[], None]) -> Iterator[tuple[Floats, Floats]]:
    """Each month's change in market cap and its characteristics, and its target."""
    last = {before.month: (before.ids, before.market["market_cap"])} if before else {}
    for month in reading.months:
        section, caps, returns = reading.sections[month], reading.market(month)["market_cap"], reading.returns(month)
        some = sampled(len(caps))
        ids = section.ids[some]
        values = with_growth(reading.characteristics(section.rows[some]), ids, caps[some], last.get(month - 1))
        yield values, values_for(ids, returns.ids, returns.values)
        last = {month: (section.ids, caps)}
        tick()
