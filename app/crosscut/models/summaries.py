"""Monthly summaries of sensitivities, by group. Premia are read from these, and never from per-asset data.

A month's block has a row for each statistic and group, and a column for each characteristic. Its details list the
groupings in order, each with its groups and their sizes.
"""

from dataclasses import dataclass

import numpy as np

from crosscut.models.cache import VersionCache
from crosscut.models.outputs import stored_outputs
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_spans
from crosscut.store.database import Store
from crosscut.store.tables import Document, ModelVersion
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.groups import Groups
from crosscut_engine.names import quote
from crosscut_engine.premia.spread import STATISTICS
from crosscut_engine.premia.statistics import Monthly

# A label with more values than this in a month is an identifier, and is not summarised.
MAX_GROUPS = 500


@dataclass(frozen=True)
class Grouped:
    months: Integers
    known_at: Integers
    groups: list[str]
    assets: Integers  # (months, groups)
    values: Floats  # (months, groups, characteristics)
    breakpoints: list[str]  # what the size classes were based on

    def series(self, group: str, columns: list[int]) -> Monthly:
        if group not in self.groups:
            return Monthly(self.months, self.known_at, np.full((len(self.months), len(columns)), np.nan))
        return Monthly(self.months, self.known_at, self.values[:, self.groups.index(group), columns].astype(np.float64))


def layout(groups: dict[str | None, Groups], breakpoints: str) -> Document:
    listed = [{"by": by, "names": each.names, "assets": each.counts().tolist()} for by, each in groups.items()]
    return {"groupings": listed, "breakpoints": breakpoints}


_summaries: VersionCache[Grouped] = VersionCache(256 * 2**20, lambda grouped: grouped.values.nbytes)


def read_summary(store: Store, version: ModelVersion, statistic: str, by: str | None, columns: int) -> Grouped:
    """One of `STATISTICS` in sample, or `debiased`."""
    return _summaries.get(version, (statistic, by), lambda: _read(store, version, statistic, by, columns))


def _read(store: Store, version: ModelVersion, statistic: str, by: str | None, columns: int) -> Grouped:
    with store.read() as session:
        stored = stored_outputs(session, version, "debiased" if statistic == "debiased" else "in_sample")
        found, spans = [], []
        for output in stored:
            groupings = output.details["groupings"]
            place = next((at for at, grouping in enumerate(groupings) if grouping["by"] == by), None)
            if place is None:
                raise ProblemError(
                    422, f"Label {quote(by)} has over {MAX_GROUPS} values in a month. Use a coarser one."
                )
            sizes = [len(grouping["names"]) for grouping in groupings]
            start = sum(sizes[:place]) + (0 if statistic == "debiased" else STATISTICS.index(statistic) * sum(sizes))
            found.append(groupings[place])
            spans.append(output.rows(start, start + sizes[place]))
        data = np.frombuffer(read_spans(session, spans), stored[0].dtype if stored else np.float64)

    groups = sorted({name for grouping in found for name in grouping["names"]})
    places = {name: place for place, name in enumerate(groups)}
    cells = (
        np.array([(at, places[name]) for at, g in enumerate(found) for name in g["names"]], dtype=int).reshape(-1, 2).T
    )
    values, assets = (
        np.full((len(stored), len(groups), columns), np.nan, data.dtype),
        np.zeros((len(stored), len(groups)), int),
    )
    values[*cells], assets[*cells] = data.reshape(-1, columns), [count for g in found for count in g["assets"]]
    months, known_at = (
        np.array([getattr(output, name) for output in stored], dtype=int) for name in ("month", "known_at")
    )
    return Grouped(
        months, known_at, groups, assets, values, sorted({output.details["breakpoints"] for output in stored})
    )
