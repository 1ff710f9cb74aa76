"""The layouts of well-known sources, recognised by their headers. Every name here is in lower case."""

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vendor:
    name: str | None = None
    recognised: Callable[[set[str]], bool] = lambda _: True
    # From a role to the columns that may have it, separated by spaces. The first that is there wins.
    singles: Mapping[str, str] = field(default_factory=dict)
    labels: tuple[str, ...] = ()  # these are labels even if they also have a role
    not_data: str = ""  # a pattern, for the columns that are ignored unless a field names them
    usual_timing: str | None = None  # only ever suggested
    with_delistings: tuple[str, ...] = ()  # the returns that include any delisting return already

    def ignores(self, name: str) -> bool:
        return re.fullmatch(self.not_data, name) is not None

    def columns(self, role: str) -> list[str]:
        return self.singles.get(role, "").split()


# The roles that no field names. The first two make a market cap, where a file has none.
CAP_PARTS = ("price", "shares")
DELISTING_ROLES = ("delisting_return", "delisting_code", "delisting_flag")
CRSP_SINGLES = {
    "asset": "permno",
    "nyse": "exchcd primaryexch primexch",
    "delisting_return": "dlret",
    "delisting_code": "dlstcd",
    "price": "prc",
    "shares": "shrout",
}
CRSP_LABELS = ("primaryexch", "primexch")
CRSP_NOT_DATA = (
    r"ret|retx|shrout|(alt)?prc(dt)?|bid(lo)?|ask(hi)?|cfac(pr|shr)|fac(pr|shr)"
    r"|[ev]wret[dx]|sprtrn|nwperm|ac(perm|comp)|hexcd|hsic(cd|mg|ig)|distcd|divamt|issuno|trtscd|nmsind|mmcnt|nsdinx"
    r"|(name|nameend?|dclr|rcrd|pay|next|shrend?|shrs|link(end)?)dt|shrflg|comnam|tsymbol|shrcls"
)
# Vendors give these as of the end of the row's own month, even in a file whose characteristics have been lagged.
MONTH_END = re.compile(
    r"(alt|mth)?prc|prc_local|mthcap|(mth)?ret(x|flg)|mthvol|bid(lo)?|ask(hi)?"
    r"|dl(ret|retx|stcd)|mthdelflg|tradingstatusflg|trdstat"
)
# What CRSP writes in place of a return. The first of each says that the stock is still listed.
MISSING_LETTERS, MISSING_CODES = string.ascii_uppercase, (-88, -44, -55, -66, -77, -99)
FIRST_DELISTING_CODE = 200
# `MthDelFlg` is this in a month with no delisting.
STILL_LISTED = "N"
# The columns of exchanges, and the values that mean NYSE in any of them. 31 is for trading before a share is issued.
EXCHANGE_CODES, EXCHANGE_NAMES = ("exchcd", "crsp_exchcd"), ("primaryexch", "primexch", "exchange")
NYSE = ("1", "31", "N", "NYSE", "NEW YORK STOCK EXCHANGE")
# Gu, Kelly and Xiu's size is both a market cap and one of their characteristics.
SIZE_CHARACTERISTIC = "mvel1"

VENDORS = (
    Vendor(
        "jkp",
        lambda names: (
            {"id", "eom"} <= names and bool(names & {"size_grp", "excntry", "gvkey", "me", "ret_exc", "ret_exc_lead1m"})
        ),
        {"date": "eom", "asset": "id", "return": "ret_exc_lead1m", "market_cap": "me", "nyse": "crsp_exchcd"},
        labels=("size_grp", "excntry"),
        not_data=r"iid|me(_company|_lag1)?|ret(_exc|_local|_lag_dif)?(_lead1m)?(_wins)?|prc_(local|high|low)|shares"
        r"|adjfct|fx|curcd|bidask|source_crsp|obs_main|exch_main|common|primary_sec|(crsp|comp)_\w+",
    ),
    Vendor(
        "gu_kelly_xiu",
        lambda names: {"permno", "date", SIZE_CHARACTERISTIC} <= names,
        CRSP_SINGLES | {"return": "ret", "market_cap": SIZE_CHARACTERISTIC},
        CRSP_LABELS,
        CRSP_NOT_DATA,
        usual_timing="lagged",
    ),
    Vendor(
        "crsp",
        lambda names: "permno" in names and bool(names & {"mthcaldt", "mthret"}),
        {"date": "mthcaldt", "asset": "permno", "return": "mthret", "market_cap": "mthcap", "nyse": "primaryexch"}
        | {"delisting_flag": "mthdelflg", "price": "mthprc", "shares": "shrout"},
        not_data=r"mth\w+|dis(exdt|seqnbr|divamt|fac\w+|\w+dt|perm\w+|\w*type|\w+flg)|\w+(beg|end|start)dt|hdr\w+"
        r"|(security|issuer)nm|cusip9|tradingsymbol|icbindustry|nasd\w+|shrout|[ev]wret[dx]|sprtrn",
        usual_timing="same",
    ),
    Vendor(
        "tidy_finance",
        lambda names: {"permno", "ret_excess"} <= names and bool(names & {"mktcap_lag", "exchange"}),
        CRSP_SINGLES | {"nyse": "exchcd primaryexch exchange"},
        (*CRSP_LABELS, "exchange"),
        CRSP_NOT_DATA + "|ret_adj|mktcap(_lag)?|calculation_date",
        usual_timing="same",
        with_delistings=("ret_excess", "ret_adj"),
    ),
    Vendor(
        "crsp_old",
        lambda names: "permno" in names and bool(names & {"ret", "dlret", "shrcd", "exchcd", "shrout"}),
        CRSP_SINGLES,
        CRSP_LABELS,
        CRSP_NOT_DATA,
        usual_timing="same",
    ),
    Vendor("open_source_asset_pricing", lambda names: {"permno", "yyyymm"} <= names, usual_timing="same"),
    Vendor(),
)


def recognise(header: list[str]) -> Vendor:
    names = {name.casefold() for name in header}
    return next(vendor for vendor in VENDORS if vendor.recognised(names))
