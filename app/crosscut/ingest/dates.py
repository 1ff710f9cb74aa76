"""The distinct spellings of a date column, as dates."""

import calendar
import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import pairwise

from crosscut_engine.months import month_of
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
        r"(?P<year>\d{4})[-/m:](?P<month>\d{1,2})",
        r"(?P<year>\d{4})\.(?P<month>\d{2})",
        r"(?P<year>\d{4})[- ./]*(?P<month>[a-z]{3,9})",
        r"(?P<year>\d{4})年(?P<month>\d{1,2})月(?:(?P<day>\d{1,2})日)?",
        r"(?P<month>\d{1,2})[-/](?P<year>\d{4})",
        r"(?:(?P<day>\d{1,2})[- ./]*)?(?P<month>[a-z]{3,9})[- .,/]*(?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d{1,2}),? (?P<year>\d{4})",
        r"(?P<a>\d{1,2})[-/.](?P<b>\d{1,2})[-/.](?P<year>\d{4})",
    )
]
# Daily data has a weekend within any six days in a row.
SETTLING_MONTHS = 6
LATE_STAMP = re.compile(r".*[t ](?P<hour>1[3-9]|2[0-3]):(00|15|30|45)(:00(\.0+)?)? ?(?P<utc>z|utc|\+00(:?00)?)?")
# In UTC. Midnight falls at these hours in Moscow and Dubai, but so does the close in New York.
NEW_YORK_CLOSE = {"20", "21"}
EUROPEAN_MIDNIGHT = {"22", "23"}


class DateError(ValueError):
    def __init__(self, text: str, cause: str) -> None:
        super().__init__(f"{quote(text)} {cause} Write dates as 2020-01-31 or 2020-01.")
        self.text = text


def parse_dates(texts: Sequence[str]) -> list[date]:
    """`texts` are in the order they first appear. A date with no day is its month's first."""
    # A spreadsheet that takes 2010.10 for a number drops its last zero.
    dotted = any(re.fullmatch(r"\d{4}\.(0\d|11|12)", text) for text in texts)
    parts = [_parts(f"{text}0" if dotted and re.fullmatch(r"\d{4}\.1", text) else text) for text in texts]
    unordered = [(text, int(part["a"]), int(part["b"])) for text, part in zip(texts, parts, strict=True) if "a" in part]
    # The first value that can be read only one way settles the order.
    day_first = next((a > 12 for _, a, b in unordered if max(a, b) > 12), None)
    if day_first is None:
        day_first = _order_of_months([part for part in parts if "a" in part])
    if day_first is None and (unclear := [text for text, a, b in unordered if a != b]):
        raise DateError(unclear[0], "could have its day or its month first, and no other date settles it.")
    order = {"a": "day", "b": "month"} if day_first else {"a": "month", "b": "day"}
    return [
        _date(text, {order.get(name, name): value for name, value in part.items()})
        for text, part in zip(texts, parts, strict=True)
    ]


def is_date(text: str) -> bool:
    """In one order of day and month, or in the other."""
    try:
        part = _parts(text)
        _date(text, part | {"month": min(part["a"], part["b"], key=int)} if "a" in part else part)
    except DateError:
        return False
    return True


def local_midnights(texts: Sequence[str], dates: Sequence[date]) -> bool | None:
    """Whether the stamps are the first midnight of a month, east of Greenwich, written in UTC.

    None if they cannot be, and False if they could be but are as likely to mean what they say.
    """
    stamps = [stamp for text in texts if (stamp := LATE_STAMP.fullmatch(text.lower()))]
    if len(stamps) < len(texts) or any((each + timedelta(days=1)).day > 1 for each in dates):
        return None
    hours = {stamp["hour"] for stamp in stamps}
    if all(stamp["utc"] for stamp in stamps):
        return not hours <= NEW_YORK_CLOSE
    return False if hours <= EUROPEAN_MIDNIGHT else None


def _order_of_months(parts: list[dict[str, str]]) -> bool | None:
    """Whether the day is first, if only one order gives a run of months with one date in each."""

    def runs(month: str) -> bool:
        months = sorted(month_of(int(part["year"]), int(part[month])) for part in parts)
        return len(months) >= SETTLING_MONTHS and all(b == a + 1 for a, b in pairwise(months))

    return runs("b") if runs("a") != runs("b") else None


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
