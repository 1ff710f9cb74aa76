"""Units and ranges of the returns and the market data."""

import numpy as np
from numpy.typing import NDArray

from crosscut.ingest.columns import Layout
from crosscut.ingest.rows import Rows
from crosscut.ingest.schemas import Unit
from crosscut.ingest.source import Source, bad_column
from crosscut.ingest.units import FEWEST_SMALL, Jump
from crosscut.ingest.vendors import FIRST_DELISTING_CODE, MISSING_CODES, SIZE_CHARACTERISTIC
from crosscut_engine.arrays import LOWEST_RETURN, Flags, Floats
from crosscut_engine.names import quote
from crosscut_engine.rows import market_caps

MARKET = np.dtype([("market_cap", "<f8"), ("half_spread", "<f8"), ("nyse", "<f8")])
# The median monthly move of a stock is about 0.06, or 6 in percent.
PERCENT_MEDIAN = 0.4
# No market has a typical half-spread of 5%.
PERCENT_SPREAD_MEDIAN = 0.05
# No log, rank or z-score of size is this large.
LARGEST_SCORE = 100
# Kenneth French's code for a missing return, which others have copied. It is in percent.
FRENCH_MISSING = -99.99
# Monthly returns, in decimals, whose median size is under this have probably been divided by 100 twice.
SMALLEST_MEDIAN = 0.0015


class Values:
    """Reads the numeric columns that have a role, in the file's order. A missing value is NaN."""

    def __init__(self, source: Source, layout: Layout, rows: Rows, unit: Unit | None) -> None:
        self.source, self.layout, self.rows, self.unit = source, layout, rows, unit
        self.warnings: list[str] = []

    def total_returns(self) -> Floats:
        """With any delisting return: both compounded, or whichever there is."""
        regular = self.returns("return")
        if "delisting_return" not in self.rows.singles:
            return regular
        last = self.returns("delisting_return")
        return np.where(np.isnan(last), regular, np.where(np.isnan(regular), last, (1 + regular) * (1 + last) - 1))

    def delisted(self) -> Flags:
        """A delisting whose return is unknown has a code for one."""
        if "delisting_flag" in self.rows.singles:
            return self._column("delisting_flag") == 1
        if "delisting_code" in self.rows.singles:
            return self._column("delisting_code") >= FIRST_DELISTING_CODE
        return ~np.isnan(self._column("delisting_return")) & ~self.coded("delisting_return", MISSING_CODES[:1])

    def coded(self, role: str, codes: tuple[int, ...] = MISSING_CODES) -> Flags:
        scale = 100 if self.unit == "percent" else 1
        return np.isin(self._column(role), np.multiply(codes, scale) if role in self.layout.coded else [])

    def missing(self, role: str) -> Flags:
        """The returns that are codes for a missing one."""
        code = {"percent": FRENCH_MISSING, "none": np.nan}.get(self.unit or "", FRENCH_MISSING / 100)
        # A file of single precision does not have the code to the last digit.
        return self.coded(role) | (np.abs(self._column(role) / code - 1) < 1e-7)

    def as_written(self, role: str) -> Floats:
        return np.where(self.missing(role), np.nan, self._column(role))

    def check_one_unit(self, role: str, jump: Jump) -> None:
        """No `unit` is right for a column that has two."""
        cause = f"has returns that {jump}, as if they changed between percent and decimals. Write them all in one unit."
        if jump.sure:
            raise bad_column(self.source.header[self.layout.singles[role]], cause)
        self.warnings.append(f"Column {quote(self.source.header[self.layout.singles[role]])} {cause}")

    def returns(self, role: str, smallest: float = SMALLEST_MEDIAN) -> Floats:
        """In decimals."""
        values, unit = self.as_written(role), self.unit
        self._refuse(role, np.isinf(values), "is not a return. Leave the cell empty if the return is missing.")
        if unit == "none":
            return values
        moves = np.abs(values[np.abs(values) > 0])
        typical = np.median(moves) if len(moves) and role != "delisting_return" else np.nan
        if unit == "percent" and typical / 100 < smallest and len(moves) >= FEWEST_SMALL:
            self.warnings.append(
                f"Column {quote(self.source.header[self.layout.singles[role]])} looks like decimals, with a median "
                f"size of {typical:.2g}, and was divided by 100. Check `unit`."
            )
        if unit is None and typical > PERCENT_MEDIAN:
            cause = (
                f"looks like percent, as does the column, whose median size is {typical:.3g}. Set `unit` to `percent`, "
                "to `decimal` if these are decimals after all, or to `none` if they are not returns."
            )
            self._refuse(role, np.abs(values) >= typical, cause)
        decimals = values / 100 if unit == "percent" else values
        remedy = "If it is a code for a missing return, leave the cell empty"
        remedy += "." if unit == "percent" else ". If returns are in percent, set `unit` to `percent`."
        self._refuse(role, decimals < LOWEST_RETURN, f"is a loss of far more than 100%. {remedy}")
        return decimals

    def market(self) -> NDArray[np.void]:
        cap, spread, nyse = (self._column(role) for role in ("market_cap", "half_spread", "nyse"))
        if "price" in self.rows.singles:
            # CRSP marks a bid-ask midpoint with a minus sign.
            cap = np.abs(self._column("price")) * self._column("shares")
        elif self._name("market_cap") == SIZE_CHARACTERISTIC and not (cap > LARGEST_SCORE).any():
            cap = np.full(len(cap), np.nan)
        self._refuse("half_spread", (spread < 0) | (spread > 1), "is not a decimal from 0 to 1. Write 25 bp as 0.0025.")
        if np.isfinite(spread).any() and np.nanmedian(spread) > PERCENT_SPREAD_MEDIAN:
            cause = "looks like percent, as does the column. Half-spreads are always decimals: write 25 bp as 0.0025."
            self._refuse("half_spread", spread > PERCENT_SPREAD_MEDIAN, cause)
        self._refuse("nyse", ~np.isin(nyse, (0, 1)) & ~np.isnan(nyse), "is not a flag. Write 1 for NYSE, and 0 if not.")
        market = np.empty(len(cap), dtype=MARKET)
        market["market_cap"] = market_caps(cap, len(cap))
        market["half_spread"], market["nyse"] = spread, nyse
        return market

    def _name(self, role: str) -> str | None:
        return self.source.header[self.layout.singles[role]].casefold() if role in self.layout.singles else None

    def _column(self, role: str) -> Floats:
        if role not in self.rows.singles:
            return np.broadcast_to(np.nan, len(self.rows.numbers))
        return self.rows.singles[role].fill_nan(None).to_numpy() + 0.0

    def _refuse(self, role: str, bad: Flags, cause: str) -> None:
        if bad.any():
            first = int(bad.argmax())
            value = self.rows.singles[role][first]
            raise self.source.fault(self.layout.singles[role], int(self.rows.numbers[first]), f"{value:g} {cause}")
