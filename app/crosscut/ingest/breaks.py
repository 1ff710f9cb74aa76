"""Flag what breaks sharply, in a new month, with the months before it."""

from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from crosscut.ingest.months import MonthData
from crosscut.ingest.persistence import STEPS, Persistence
from crosscut.ingest.units import RETURN_SCALE, sizes
from crosscut.problems import ProblemError
from crosscut_engine.arrays import Floats, mean_of_known, places
from crosscut_engine.months import format_month
from crosscut_engine.names import quote

# A year, so that what is seasonal is no surprise.
MONTHS = STEPS + 1
# How far outside the range of those months a value must be: a share of the rows, and two factors.
COVERAGE, SCALE, ASSETS = 0.25, 4, 1.5
KEPT_ASSETS = 0.5
PARTS = ("market_cap", "half_spread", "return")


@dataclass(frozen=True)
class Profile:
    """Of a month's characteristics, and then its `PARTS`."""

    assets: int
    coverage: Floats
    scale: Floats  # the median size of the values that are not zero

    @classmethod
    def of(cls, month: MonthData) -> "Profile":
        more = month.market["market_cap"], month.market["half_spread"], month.returns
        values = np.vstack([month.characteristics.T, *more], dtype=np.float32, casting="same_kind")
        return cls(len(month.ids), 1 - np.isnan(values).mean(axis=1), sizes(values)[1])


class Breaks:
    """Is shown months in order. Each thing is flagged once, at its first break."""

    def __init__(
        self,
        characteristics: list[str],
        earlier: Iterable[MonthData],
        market: Collection[str] = PARTS,
        unit_stated: bool = True,
    ) -> None:
        """`market` has the `PARTS` to watch."""
        self._names = [*map(quote, characteristics), *(f"the {part.replace('_', ' ')}" for part in PARTS)]
        self._watched = np.array([True] * len(characteristics) + [part in market for part in PARTS])
        self._unit_stated = unit_stated
        self._recent: deque[Profile] = deque(maxlen=MONTHS)
        self._last: MonthData | None = None
        self._flags: dict[str, str] = {}
        self._persistence = Persistence()
        for month in sorted(earlier, key=lambda month: month.month):
            self._remember(month, Profile.of(month))

    @property
    def warnings(self) -> list[str]:
        return list(self._flags.values())

    def see(self, month: MonthData, new_rows: bool = True) -> None:
        """A month that only gets its returns has no `new_rows`."""
        now, when = Profile.of(month), format_month(month.month)
        if self._last:
            self._check_assets(month, when, self._last)
            self._check_columns(now, when)
        for at, cause in self._persistence.breaks(month) if new_rows else ():
            self._flags.setdefault(f"persistence {at}", f"In {when}, {self._names[at]} {cause}")
        self._remember(month, now)

    def _remember(self, month: MonthData, profile: Profile) -> None:
        self._recent.append(profile)
        self._persistence.remember(month)
        self._last = month

    def _check_assets(self, month: MonthData, when: str, last: MonthData) -> None:
        counts, assets = [profile.assets for profile in self._recent], len(month.ids)
        if not min(counts) / ASSETS <= assets <= max(counts) * ASSETS:
            self._flags.setdefault("assets", f"{when} has {assets} assets, and the month before has {counts[-1]}.")
        if (kept := (places(month.ids, last.ids) >= 0).mean()) < KEPT_ASSETS:
            examples = f"{quote(month.ids[0].decode())} with {quote(last.ids[0].decode())}"
            self._flags.setdefault(
                "ids", f"Only {kept:.0%} of {when}'s ids are in the month before. Compare {examples}."
            )

    def _check_columns(self, now: Profile, when: str) -> None:
        coverage, scale = (np.array([getattr(p, name) for p in self._recent]) for name in ("coverage", "scale"))
        # An open month says nothing of how many returns to expect.
        coverage[coverage[:, -1] == 0, -1] = np.nan
        low, high, usual = np.fmin.reduce(coverage), np.fmax.reduce(coverage), mean_of_known(coverage)
        broken = (now.coverage < low - COVERAGE) | (now.coverage > high + COVERAGE) | ((now.coverage == 0) & (low > 0))
        broken[-1] &= now.coverage[-1] > 0
        for at in np.flatnonzero(broken & self._watched):
            flag = f"In {when}, the coverage of {self._names[at]} is {now.coverage[at]:.0%}, against {usual[at]:.0%}"
            self._flags.setdefault(f"coverage {at}", f"{flag} in the months before.")

        jump, usual = (
            np.fmax(now.scale / np.fmax.reduce(scale), np.fmin.reduce(scale) / now.scale),
            mean_of_known(scale),
        )
        for at in np.flatnonzero((jump > SCALE) & self._watched):
            flag = f"In {when}, the scale of {self._names[at]} is {now.scale[at]:.3g}, against {usual[at]:.3g}"
            if at == len(jump) - 1 and jump[at] > RETURN_SCALE and not self._unit_stated:
                raise ProblemError(422, f"{flag} before. Set `unit` to say whether these are `percent` or `decimal`.")
            self._flags.setdefault(f"scale {at}", f"{flag} in the months before.")
