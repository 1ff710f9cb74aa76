"""The `where` field: conditions on columns, such as `shrcd in (10, 11) and abs(prc) >= 5`."""

import operator
import re
from dataclasses import dataclass

import polars as pl

from crosscut.ingest.numbers import DecimalMark, as_text, parse_numbers
from crosscut_engine.names import quote

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
VALUE = r"""'[^']*'|"[^"]*"|[^\s,;()\[\]'"&=<>!]+"""
CONDITION = re.compile(
    r"\s*(?:abs\((?P<absolute>[^()]+)\)|(?P<column>[^=<>!();&]+?))"
    r"(?:\s*(?P<sign>[<>!=]=|[<>=])\s*|\s+(?P<word>in|not in)\b\s*)"
    rf"[(\[]?\s*(?P<values>(?:{VALUE})(?:\s*,\s*(?:{VALUE}))*)\s*[)\]]?\s*(?:$|[;&]|\band\s)",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Condition:
    column: str
    absolute: bool
    sign: str  # `=`, `!=`, or one of `ORDERS`
    numbers: list[float] | None  # if every value is one, and none is quoted
    texts: list[str]
    month_before: bool = False  # whether it is asked of the asset's row of the month before

    def holds(self, cells: pl.Series, mark: DecimalMark | None) -> pl.Series:
        """A missing cell meets no condition."""
        if self.numbers is None:
            cells, values = as_text(cells), pl.Series(self.texts)
        else:
            cells, values = parse_numbers(cells, mark).values.fill_nan(None), pl.Series(self.numbers)
            cells = cells.abs() if self.absolute else cells
        if self.sign in ORDERS:
            return ORDERS[self.sign](cells, values[0]).fill_null(False)
        return (cells.is_in(values.implode()) == (self.sign == "=")).fill_null(False)


def parse_where(text: str | None) -> list[Condition]:
    conditions, rest = [], (text or "").strip()
    while rest:
        if not (match := CONDITION.match(rest)):
            raise ValueError(
                f"`where` cannot be read from {quote(rest)}. Write conditions such as `shrcd in (10, 11) and prc >= 5`"
            )
        values = re.findall(VALUE, match["values"])
        numbers = list(map(float, values)) if all(map(NUMBER.fullmatch, values)) else None
        sign = (match["sign"] or match["word"]).lower()
        sign = {"in": "=", "==": "=", "not in": "!="}.get(sign, sign)
        if (sign in ORDERS and len(values) > 1) or ((sign in ORDERS or match["absolute"]) and numbers is None):
            raise ValueError(f"`where` needs a single number, with a decimal point, in {quote(match[0].strip())}")
        column = (match["absolute"] or match["column"]).strip()
        conditions.append(Condition(column, bool(match["absolute"]), sign, numbers, [v.strip("'\"") for v in values]))
        rest = rest[match.end() :].strip()
    return conditions
