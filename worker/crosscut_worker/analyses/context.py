from collections.abc import Iterator
from typing import Any

import polars as pl

from crosscut.analyses.schemas import Piece
from crosscut.jobs.leases import Lease
from crosscut.models.month import ModelMonth, find_grouping
from crosscut.models.outputs import ALL_MONTHS, StoredOutput, stored_outputs, whole_month
from crosscut.models.plan import Role, plan_of
from crosscut.models.served import find_served
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut_engine.arrays import Floats
from crosscut_engine.specs import PolicySpec, PremiaSpec

Tables = list[pl.DataFrame]


class Context:
    """The finished model version that a unit analyses. Its loops keep the lease alive."""

    def __init__(self, service: Service, lease: Lease, piece: Piece) -> None:
        self.service, self.store, self.lease, self.piece = service, service.store, lease, piece
        with self.store.read() as session:
            self.model = find_served(session, piece.model, piece.version, PremiaSpec, PolicySpec)
        self.plan = plan_of(self.store, self.model.version.job_id)
        self.spec: Any = self.plan.spec
        self.names = self.plan.characteristics

    def grouping(self, by: str | None) -> str | None:
        return by and find_grouping(by, self.model.panel_version.labels)

    def outputs(self, role: Role, span: tuple[int, int] = ALL_MONTHS) -> list[StoredOutput]:
        with self.store.read() as session:
            return stored_outputs(session, self.model.version, role, span)

    def months(self, span: tuple[int, int]) -> Iterator[ModelMonth]:
        wanted = [month for month in self.plan.panel.months if span[0] <= month <= span[1]]
        if not wanted:
            raise ProblemError(422, "The panel has none of the months that were asked for. Choose others.")
        return (ModelMonth(self.store, self.plan, month) for month in self.lease.each(wanted))

    def served(self, role: Role, span: tuple[int, int], closed: bool = True) -> Iterator[tuple[ModelMonth, Floats]]:
        """Each month, with its served values (assets, columns). Open months enter no statistic."""
        outputs = [o for o in self.outputs(role, span) if not closed or self.plan.panel.months[o.month].with_return]
        if not outputs:
            raise ProblemError(422, "None of the months that were asked for has returns yet. Choose earlier ones.")
        for output in self.lease.each(outputs):
            with self.store.read() as session:
                values = whole_month(session, output).values
            yield ModelMonth(self.store, self.plan, output.month), values


def return_year(month: int) -> int:
    return (month + 1) // 12


def with_shares(table: pl.DataFrame, size: pl.Expr) -> pl.DataFrame:
    """Adds `importance`, which is `size` scaled to sum to one, and its `rank`. The most important row comes first."""
    table = table.with_columns(importance=size / size.sum(), rank=size.rank("min", descending=True))
    return table.sort("rank", maintain_order=True, nulls_last=True)
