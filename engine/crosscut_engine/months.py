"""Months are integers, counted from January of year 0, so that the next calendar month is `month + 1`."""

import re

from crosscut_engine.errors import InputError

PATTERN = r"^[0-9]{4}-(0[1-9]|1[0-2])$"


def month_of(year: int, number: int) -> int:
    return 12 * year + number - 1


def parse_month(text: str) -> int:
    if not re.fullmatch(PATTERN, text):
        raise InputError(f"{text!r} is not a month: write YYYY-MM")
    return month_of(int(text[:4]), int(text[5:]))


def format_month(month: int) -> str:
    return f"{month // 12:04d}-{month % 12 + 1:02d}"
