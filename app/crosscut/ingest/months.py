"""A panel's month, as it is stored."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from crosscut_engine.arrays import Flags, Floats, Integers, places, values_for

Ids = NDArray[np.bytes_]


def narrowed(ids: Ids) -> Ids:
    """As wide as these ids need, so that their bytes depend on no other month."""
    return ids.astype(f"S{np.strings.str_len(ids).max(initial=1)}")


@dataclass(frozen=True)
class Returns:
    """What some assets earned in one month."""

    ids: Ids = field(default_factory=lambda: np.zeros(0, dtype="S1"))  # sorted
    values: Floats = field(default_factory=lambda: np.zeros(0))

    def over(self, older: Self) -> "Returns":
        """With the older returns of any other assets."""
        ids, first = np.unique(np.concatenate([self.ids, older.ids]), return_index=True)
        return Returns(ids, np.concatenate([self.values, older.values])[first])


@dataclass(frozen=True)
class MonthData:
    """What was known at the end of `month`, and the returns of the month after. Assets are sorted by id."""

    month: int
    ids: Ids
    characteristics: Floats  # (assets, characteristics), sorted by name
    market: NDArray[np.void]
    labels: list[list[str | None]]  # a list for each label, sorted by name
    returns: Floats
    # Those of assets that are not in the month: a restatement that adds one finds its return here. A month that is
    # still open also keeps here the few returns that it has.
    spare: Returns = field(default_factory=Returns)

    def only(self, assets: Flags) -> "MonthData":
        labels = [list(compress(label, assets)) for label in self.labels]
        ids, characteristics, market = self.ids[assets], self.characteristics[assets], self.market[assets]
        return MonthData(self.month, ids, characteristics, market, labels, self.returns[assets])

    def with_columns(self, columns: list[int]) -> Self:
        return replace(self, characteristics=self.characteristics[:, columns])

    @cached_property
    def present(self) -> Integers:
        """How many assets have each characteristic."""
        return len(self.ids) - np.isnan(self.characteristics).sum(axis=0)

    @property
    def closed(self) -> bool:
        return bool(np.isfinite(self.returns).any())

    @property
    def all_returns(self) -> Returns:
        return Returns(self.ids, self.returns).over(self.spare) if self.closed else self.spare

    @property
    def delivered(self) -> Floats:
        """Its assets' returns, with those that are waiting for the month to close."""
        return self.returns if self.closed else values_for(self.ids, self.spare.ids, self.spare.values)

    def left_open(self) -> Self:
        """Its returns wait among the spare ones, where no model reads them."""
        every = self.all_returns
        known = np.isfinite(every.values)
        spare = Returns(every.ids[known], every.values[known])
        return replace(self, returns=np.full(len(self.ids), np.nan), spare=spare)

    def earning(self, returns: Returns) -> Self:
        found = places(self.ids, returns.ids)
        spare = np.append(np.isfinite(returns.values), False)
        spare[found] = False
        own = np.append(returns.values, np.nan)[found]
        return replace(self, returns=own, spare=Returns(returns.ids[spare[:-1]], returns.values[spare[:-1]]))
