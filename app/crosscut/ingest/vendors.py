"""The layouts of well-known sources, recognised by their headers. Every name here is in lower case."""

import re
import string
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vendor:
    name: str | None = None
    recognised: Callable[[set[str]], bool] = lambda _: True
    singles: Mapping[str, str] = field(default_factory=dict)  # from a role to its column
    labels: tuple[str, ...] = ()
    not_data: str = ""  # a pattern, for the columns that are ignored unless a field names them
    usual_timing: str | None = None  # only ever suggested

    def ignores(self, name: str) -> bool:
        return re.fullmatch(self.not_data, name) is not None


# The roles that only CRSP's old layout has. The last two make the market cap.
CRSP_SINGLES = {"delisting_return": "dlret", "delisting_code": "dlstcd", "price": "prc", "shares": "shrout"}
CRSP_NOT_DATA = (
    r"ret|retx|dl(ret|retx|stcd|prc|amt|pdt)|prc|shrout|(alt)?prc(dt)?|bid(lo)?|ask(hi)?|cfac(pr|shr)|fac(pr|shr)"
    r"|[ev]wret[dx]|sprtrn|nwperm|ac(perm|comp)|hexcd|hsic(cd|mg|ig)|distcd|divamt|issuno|trtscd|nmsind|mmcnt|nsdinx"
    r"|(name|nameend|dclr|rcrd|pay|next|shrend)dt|shrflg|comnam|tsymbol|shrcls"
)
# What CRSP writes in place of a return. The first of each says that the stock is still listed.
MISSING_LETTERS, MISSING_CODES = string.ascii_uppercase, (-88, -44, -55, -66, -77, -99)
FIRST_DELISTING_CODE = 200
# The value that means NYSE in each column of exchanges.
NYSE = {"exchcd": "1", "crsp_exchcd": "1", "primaryexch": "N", "primexch": "N"}
# Gu, Kelly and Xiu's size is both a market cap and one of their characteristics.
SIZE_CHARACTERISTIC = "mvel1"
EXCESS_RETURNS = ("ret_exc", "ret_exc_lead1m")

VENDORS = (
    Vendor(
        "jkp",
        lambda names: {"id", "eom"} <= names and bool(names & {"size_grp", "excntry", "gvkey", "me", *EXCESS_RETURNS}),
        {"date": "eom", "asset": "id", "return": "ret_exc_lead1m", "market_cap": "me", "nyse": "crsp_exchcd"},
        labels=("size_grp", "excntry"),
        not_data=r"iid|me(_company|_lag1)?|ret(_exc|_local|_lag_dif|_exc_lead1m)?|prc_(local|high|low)|shares|adjfct|fx"
        r"|curcd|bidask|source_crsp|obs_main|exch_main|common|primary_sec|(crsp|comp)_\w+",
    ),
    Vendor(
        "gu_kelly_xiu",
        lambda names: {"permno", "date", SIZE_CHARACTERISTIC} <= names,
        {"asset": "permno", "return": "ret", "market_cap": SIZE_CHARACTERISTIC, "nyse": "exchcd"} | CRSP_SINGLES,
        not_data=CRSP_NOT_DATA,
        usual_timing="lagged",
    ),
    Vendor(
        "crsp",
        lambda names: "permno" in names and bool(names & {"mthcaldt", "mthret"}),
        {"date": "mthcaldt", "asset": "permno", "return": "mthret", "market_cap": "mthcap", "nyse": "primaryexch"},
        not_data=r"mth\w+|dis(exdt|seqnbr|divamt|fac\w+|\w+dt|perm\w+|\w*type|\w+flg)|\w+(beg|end|start)dt|hdr\w+"
        r"|(security|issuer)nm|cusip9|tradingsymbol|icbindustry|nasd\w+|shrout|[ev]wret[dx]|sprtrn",
        usual_timing="same",
    ),
    Vendor(
        "crsp_old",
        lambda names: "permno" in names and bool(names & {"ret", "dlret", "shrcd", "exchcd", "shrout"}),
        {"asset": "permno", "nyse": "exchcd"} | CRSP_SINGLES,
        not_data=CRSP_NOT_DATA,
        usual_timing="same",
    ),
    Vendor("open_source_asset_pricing", lambda names: {"permno", "yyyymm"} <= names, usual_timing="same"),
    Vendor(),
)


def recognise(header: list[str]) -> Vendor:
    names = {name.casefold() for name in header}
    return next(vendor for vendor in VENDORS if vendor.recognised(names))
