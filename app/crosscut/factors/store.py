"""Finding stored factors, and aligning them with a panel's months."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy.orm import Session

from crosscut.factors.schemas import FactorChoice, FactorSource, is_risk_free
from crosscut.ingest.panel import RiskFree
from crosscut.problems import ProblemError
from crosscut.store.blocks import read_arrays
from crosscut.store.resources import FACTORS
from crosscut_engine.arrays import Floats, Integers
from crosscut_engine.months import format_month
from crosscut_engine.names import listing, positions_of, quote


@dataclass(frozen=True)
class FactorReturns:
    """As in a panel, the returns that go with a month are those of the month after it."""

    first: int
    values: Floats  # (calendar months from `first`, factors)

    def at(self, months: Sequence[int] | Integers) -> Floats:
        rows = np.asarray(months, dtype=int) - self.first
        inside = (rows >= 0) & (rows < len(self.values))
        return np.where(inside[:, None], self.values[rows.clip(0, len(self.values) - 1)], np.nan)

    def lacking(self, months: Sequence[int]) -> list[int]:
        return [month for month, row in zip(months, self.at(months), strict=True) if np.isnan(row).any()]

    @property
    def first_complete(self) -> int:
        return self.first + int(np.isfinite(self.values).all(axis=1).argmax())


def choose_factors(session: Session, choice: FactorChoice) -> FactorSource:
    versions = {name: FACTORS.version(session, name) for name in choice.factors}
    offered = [column for version in versions.values() for column in version.columns]
    wanted = choice.columns or [column for column in offered if not is_risk_free(column)]
    if not wanted:
        raise ProblemError(422, "The factors hold only the risk-free rate. Choose ones with factor returns.")
    columns = sorted((offered[at] for at in positions_of(wanted, offered, "factor")), key=str.casefold)
    for column in columns:
        if sum(other.casefold() == column.casefold() for other in offered) > 1:
            raise ProblemError(422, f"Two of the uploads have a factor {quote(column)}. Use only one of them.")
    return FactorSource(versions={name: version.number for name, version in versions.items()}, columns=columns)


def load_factors(session: Session, source: FactorSource) -> FactorReturns:
    stored: dict[str, FactorReturns] = {}
    for name, number in source.versions.items():
        version = FACTORS.version(session, name, number)
        assert version.block is not None
        (values,) = read_arrays(session, [version.block])
        stored |= {c: FactorReturns(version.first_month - 1, values[:, [at]]) for at, c in enumerate(version.columns)}
    chosen = [stored[column] for column in source.columns]
    months = range(min(one.first for one in chosen), max(one.first + len(one.values) for one in chosen))
    return FactorReturns(months[0], np.hstack([one.at(months) for one in chosen]))


def load_risk_free(session: Session, name: str | None) -> RiskFree:
    """The newest version's. A month that it lacks is refused once a return needs it."""
    if name is None:
        return RiskFree()
    version = FACTORS.version(session, name)
    if not (columns := [column for column in version.columns if is_risk_free(column)]):
        raise ProblemError(422, f"`risk_free` needs a column RF, and {quote(name)} has {listing(version.columns)}.")
    source = FactorSource(versions={name: version.number}, columns=columns)
    rates = load_factors(session, source)

    def rate(month: int) -> float:
        if rates.lacking([month]):
            lacking = f"The factors {quote(name)} have no RF for {format_month(month + 1)}, and the file has returns."
            raise ProblemError(422, f"{lacking} Append that month with POST {FACTORS.path(name)}/months.")
        return float(rates.at([month])[0, 0])

    return RiskFree(rate, source.versions)
