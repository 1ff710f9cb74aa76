"""The distinct spellings of a date column, as dates."""

import calendar
import re
from collections.abc import Sequence
from datetime import date

from crosscut_engine.names import quote

FIRST_YEAR, LAST_YEAR = 1700, 2299
MONTH_NUMBERS = {
    calendar.month_name[number].lower()[:length]: number for number in range(1, 13) for length in (3, 4, None)
}
TIME = r"(?:[t ]\s*\d{1,2}:\d{2}.*)?"
# `a` and `b` are a day and a month, in an order that only the whole column can show.
FORMS = [
    re.compile(form + TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})[-/.](?P<month>\d{1,2})[-/.](?P<day>\d{1,2})",
        r"(?P<year>\d{4})(?P<month>\d{2})(?P<day>\d{2})?(?:\.0+)?",
        r"(?P<year>\d{4})(?:[-/m](?P<month>\d{1,2}))",
        r"(?P<month>\d{1,2})[-/](?P<year>\d{4})",
        r"(?:(?P<day>\d{1,2})[- ./]*)?(?P<month>[a-z]{3,9})[- .,/]*(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d{1,2}),? (?P<year>\d{4})",
        r"(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.](?P<year>\d{4})",
    )
]


class DateError(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{quote(text)} {cause} Write dates as 2020-01-31 or 2020-01.")
        self.text = text


def parse_dates(texts: Sequence[str]) -> list[date]:
    """`texts` are in the order they first appear. A date with no day is its month's first."""
    parts = [_parts(text) for text in texts]
    unordered = [(text, int(part["a"]), int(part["b"])) for text, part in zip(texts, parts, strict=True) if "a" in part]
    # The first value that can be read only one way settles the order.
    day_first = next((a > 12 for _, a, b in unordered if max(a, b) > 12), None)
    if day_first is None and (unclear := [text for text, a, b in unordered if a != b]):
        raise DateError(unclear[0], "could have its day or its month first, and no other date settles it.")
    order = {"a": "day", "b": "month"} if day_first else {"a": "month", "b": "day"}
    return [
        _date(text, {order.get(name, name): value for name, value in part.items()})
        for text, part in zip(texts, parts, strict=True)
    ]


def _parts(text: str) -> dict[str, str]:
    for form in FORMS:
        if match := form.fullmatch(text.lower()):
            return match.groupdict("1")
    raise DateError(text, "is not a date with a month and a four-digit year.")


def _date(text: str, part: dict[str, str]) -> date:
    try:
        found = date(int(part["year"]), MONTH_NUMBERS.get(part["month"]) or int(part["month"]), int(part.get("day", 1)))
    except ValueError:
        raise DateError(text, "is not a date, or does not order day and month as the dates before it do.") from None
    if not FIRST_YEAR <= found.year <= LAST_YEAR:
        raise DateError(text, f"is not between the years {FIRST_YEAR} and {LAST_YEAR}.")
    return found
