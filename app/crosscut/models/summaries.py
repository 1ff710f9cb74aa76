"""Monthly summaries by group. Premia are read from these, and never from per-asset data.

A month's block has a row for each statistic and group, and a column for each characteristic. Its details list the
groupings in order, each with its groups and their sizes.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from crosscut.models.cache import VersionCache
from crosscut.models.month import is_size_class, size_class_names
from crosscut.models.outputs import StoredOutput, stored_outputs
from crosscut.models.plan import slopes_role
from crosscut.models.served import Served
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_spans
from crosscut.store.database import Store
from crosscut.store.tables import Document
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.groups import Groups
from crosscut_engine.names import quote
from crosscut_engine.premia.spread import STATISTICS
from crosscut_engine.premia.statistics import Monthly

SLOPES = "slopes"
MAX_GROUPS = 500
# A label with over this many values in a month is an identifier if it has nearly one for each asset.
FEW_GROUPS, IDENTIFYING_SHARE = 20, 0.8


@dataclass(frozen=True)
class Grouped:
    """One statistic. It has a cell for each month and each group that has assets in it."""

    months: Integers  # (cells,), oldest first, like the next three
    known_at: Integers
    intercepts: Floats  # NaN where none was stored
    noise: Floats
    values: Floats  # (cells, characteristics)
    cells: dict[str, Integers]  # by group, in order of name
    breakpoints: list[str]  # what the size classes were based on

    def series(self, group: str) -> Monthly:
        cells = self.cells_of(group)
        return Monthly(self.months[cells], self.known_at[cells], self.values[cells].astype(np.float64))

    def intercept_series(self, group: str) -> Monthly:
        cells = self.cells_of(group)
        return Monthly(self.months[cells], self.known_at[cells], self.intercepts[cells, None])

    def cells_of(self, group: str) -> Integers:
        return self.cells.get(group, np.zeros(0, dtype=int))


def is_summarised(groups: Groups) -> bool:
    """Summaries for a ticker or a company's name would be a hundred times the size of the rest of the model."""
    count = len(groups.names)
    return count <= FEW_GROUPS or count <= min(MAX_GROUPS, IDENTIFYING_SHARE * np.count_nonzero(groups.codes >= 0))


def layout(by: str | None, groups: Groups, **numbers: Floats) -> Document:
    """One grouping's entry in a month's details. Each of `numbers` has a value for each group."""
    listed = {
        name: [value if np.isfinite(value) else None for value in each.tolist()] for name, each in numbers.items()
    }
    return {"by": by, "names": groups.names, "assets": groups.counts().tolist(), **listed}


_summaries: VersionCache[Grouped] = VersionCache(256 * 2**20, lambda grouped: grouped.values.nbytes)


def read_summary(store: Store, served: Served[Any], statistic: str, by: str | None) -> Grouped:
    """One of `STATISTICS` of the sensitivities, or `SLOPES`."""
    return _summaries.get(served.version, (statistic, by), lambda: _read(store, served, statistic, by))


def _read(store: Store, served: Served[Any], statistic: str, by: str | None) -> Grouped:
    role, place = (slopes_role(served.spec), 0) if statistic == SLOPES else ("in_sample", STATISTICS.index(statistic))
    with store.read() as session:
        stored = stored_outputs(session, served.version, role)
        groupings, spans = [], []
        for output in stored:
            grouping, start = _find(output, by, place)
            groupings.append(grouping)
            spans.append(output.rows(start, start + len(grouping["names"])))
        data = np.frombuffer(read_spans(session, spans), stored[0].dtype if stored else np.float64)

    by_size = is_size_class(by, served.panel_version.labels)
    cells: dict[str, list[int]] = defaultdict(list)
    rows: list[tuple[float | None, ...]] = []
    for output, grouping in zip(stored, groupings, strict=True):
        names = size_class_names(output.details["breakpoints"], served.spec_format) if by_size else grouping["names"]
        intercepts, noise = (grouping.get(field, [None] * len(names)) for field in ("intercepts", "noise"))
        for at, name in enumerate(names):
            if grouping["assets"][at]:
                cells[name].append(len(rows))
            rows.append((output.month, output.known_at, intercepts[at], noise[at]))
    table = np.array(rows, dtype=float).reshape(-1, 4)
    return Grouped(
        months=table[:, 0].astype(int),
        known_at=table[:, 1].astype(int),
        intercepts=table[:, 2],
        noise=table[:, 3],
        values=data.reshape(-1, len(served.characteristics)),
        cells={name: np.array(cells[name]) for name in sorted(cells)},
        breakpoints=sorted({output.details["breakpoints"] for output in stored}),
    )


def _find(output: StoredOutput, by: str | None, statistic: int) -> tuple[Document, int]:
    """A grouping's entry, and the first of its rows for the statistic at that place."""
    groupings = output.details["groupings"]
    sizes = [len(grouping["names"]) for grouping in groupings]
    for at, grouping in enumerate(groupings):
        if grouping["by"] == by:
            return grouping, statistic * sum(sizes) + sum(sizes[:at])
    raise ProblemError(
        422,
        f"Label {quote(by)} has over {MAX_GROUPS} values in a month, or nearly one for each asset. Use a coarser one.",
    )
