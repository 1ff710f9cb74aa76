"""The column names that need no field. Every name here is in lower case."""

import re
from collections.abc import Iterable

NEXT_RETURNS = ("ret_next", "return_next", "next_ret", "next_return", "ret_lead1m", "ret_exc_lead1m")
RAW_RETURNS = ("ret", "return")
OWN_EXCESS_RETURNS = ("ret_excess", "ret_exc", "excess_ret", "excess_return", "return_excess", "exret", "ret_rf")
EXCESS_RETURNS = (*OWN_EXCESS_RETURNS, "ret_exc_lead1m")
# The first wins; otherwise a file may have only one of them.
USUAL_NAMES = {
    "date": ("date", "month", "yyyymm", "eom"),
    "asset": ("asset", "permno", "id", "ticker"),
    "return": (*NEXT_RETURNS, *RAW_RETURNS),
    "market_cap": ("mktcap", "market_cap"),
    "half_spread": ("half_spread",),
    "nyse": ("nyse",),
}
# These take a role only where none of the usual names is there.
SPARE_NAMES = {
    "date": ("ym", "year_month", "mdate", "caldt", "month_end"),
    "asset": ("symbol", "asset_id", "security_id"),
    "return": OWN_EXCESS_RETURNS,
}
KEYS = ("date", "asset")
# Codes are numeric, and are never characteristics unless listed as such.
USUAL_LABELS = ("industry", "ticker", "sic", "sic2", "siccd", "naics", "gics", "ff49", "shrcd", "exchcd")
ROW_NUMBERS = r"|unnamed: \d+|__index_level_\d+__|index|level_\d+|\.\.\.\d+"
IDENTIFIERS = r"l?permco|lpermno|gvkey|n?cusip|cik"
# CRSP's records of a delisting tell the future, in whatever file they have been merged into. Open Source Asset
# Pricing has signals that also start with Del, such as DelCOA.
DELISTINGS = (
    r"dl(ret|retx|stcd|stdt|prc|amt|pdt)"
    r"|del(istingdt|dlydt|dtprc(flg)?|\w+type|perm(no|co)|ret|next(dt|prc(flg)?)|amtdt|divamt)"
)
NOT_DATA = re.compile(
    "|".join([ROW_NUMBERS, IDENTIFIERS, DELISTINGS, "year", *USUAL_NAMES["date"], *USUAL_NAMES["asset"]])
)


def loose(name: str) -> str:
    """`Ret Next`, `ret.next` and `RetNext` are all `ret_next`. A header may also be written as a comment."""
    return re.sub(r"^[%#]+|[\s._-]+", "", name.casefold())


def find(header: Iterable[str], names: Iterable[str]) -> list[int]:
    """The positions of the columns with these names, in the names' order. Exact matches come before loose ones."""
    header, names = list(header), list(names)
    for fold in (str.casefold, loose):
        places = {fold(name): position for position, name in reversed(list(enumerate(header)))}
        if found := [places[name] for name in dict.fromkeys(map(fold, names)) if name in places]:
            return found
    return []


def is_one_of(name: str, names: Iterable[str]) -> bool:
    return bool(find([name], names))


def names_for(role: str) -> tuple[str, ...]:
    return USUAL_NAMES[role] + SPARE_NAMES.get(role, ())


def split_names(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def date_columns(header: list[str], given: str | None) -> list[str]:
    """What a `date` field names: one column, or a year's and a month's, as in `year,month`."""
    if not given:
        return []
    parts = split_names(given)
    return parts if len(parts) == 2 and given.strip().casefold() not in map(str.casefold, header) else [given.strip()]


def year_column(header: list[str], given: str | None, date: int | None) -> int | None:
    """The column of years that goes with a date column which may hold only the months' numbers."""
    *years, _ = date_columns(header, given) or [""]
    if not years and date is not None and header[date].casefold() == "month":
        years = ["year"]
    return next(iter(find(header, years)), None)
