"""No filter, market cap or other column may see the return that it selects or weights."""

import numpy as np
import pandas as pd
import pytest

from crosscut.problems import ProblemError
from crosscut_engine.errors import InputError
from crosscut_engine.rows import by_month, refuse_leaks
from tests.support.ingest import Panel
from tests.support.prices import priced_frame, shifted

OWN = priced_frame()
PLAIN = OWN.drop(columns="price")
CRSP = OWN.rename(columns={"asset": "permno", "price": "prc"})
NEXT = OWN.assign(ret_next=shifted(OWN, "ret", -1)).drop(columns="ret")
SCREEN = {"timing": "lagged", "where": "abs(prc) >= 5"}


def percentiles(values):
    return values.groupby(OWN.date).rank(pct=True)


LOG_PRICE = np.log(OWN.price)
FROM_PRICES = {
    "mktcap": 1000 * OWN.price,
    "half_spread": 0.01 / OWN.price,
    "log_size": 10 + LOG_PRICE,
    "size_rank": 2 * percentiles(OWN.price) - 1,
    "book_to_market": (OWN.asset % 7 + 1) / OWN.price,
    "momentum": LOG_PRICE - LOG_PRICE.groupby(OWN.asset).shift(12),
}


def test_under_lagged_timing_a_price_screen_reads_the_price_of_the_month_before(read):
    known_in_time = OWN[shifted(OWN, "price", 1) >= 5]
    assert OWN.ret[OWN.price >= 5].mean() > 0.015
    panel = read(CRSP, **SCREEN)
    np.testing.assert_array_equal(panel.target, known_in_time.ret)
    assert abs(panel.target.mean()) < 0.005


def test_such_a_screen_is_appended_with_the_month_before():
    panel = Panel(CRSP[CRSP.date < "2012-06"], **SCREEN)
    with pytest.raises(ProblemError, match="Send that month's rows as well"):
        panel.append(CRSP[CRSP.date == "2012-06"])
    panel.append(CRSP[CRSP.date >= "2012-05"])
    pd.testing.assert_frame_equal(panel.frame(), Panel(CRSP, **SCREEN).frame())


def test_a_delisting_screen_does_not_drop_the_loss(read):
    file = "permno,mthcaldt,mthret,mthdelflg\n1,202001,0.01,N\n1,202002,-0.7,A\n"
    assert read(file, timing="lagged", where="mthdelflg = N").target.tolist() == [-0.7]


@pytest.mark.parametrize(
    ("values", "where"),
    [
        (OWN.price, "screen >= 5"),
        (np.where(OWN.price < 5, "penny", "other"), "screen != penny"),
        (np.where(OWN.ret < -0.2, 0, 1), "screen in (1, 2, 3)"),
    ],
    ids=["price", "class", "exchange"],
)
def test_any_screen_that_has_seen_the_return_is_refused(read, refusal, values, where):
    frame, fields = PLAIN.assign(screen=values), {"where": where, "ignore": "screen"}
    assert refusal(frame, timing="lagged", **fields).column == "screen"
    assert read(frame, timing="same", **fields).attrs["warnings"] == []
    assert read(frame.assign(screen=shifted(frame, "screen", 1)), timing="lagged", **fields).attrs["warnings"] == []


@pytest.mark.parametrize(
    ("frame", "fields"),
    [
        (PLAIN, {"timing": "lagged", "where": "ret > -0.9"}),
        (NEXT, {"where": "abs(RET_NEXT) < 5"}),
        (CRSP.assign(dlstcd=100), {"timing": "next", "where": "dlstcd < 200"}),
        (PLAIN.assign(ahead=NEXT.ret_next), {"timing": "same", "where": "ahead > -0.2", "ignore": "ahead"}),
    ],
    ids=range(4),
)
def test_a_screen_on_the_return_itself_is_refused(refusal, frame, fields):
    assert refusal(frame, **fields).column.lower() in fields["where"].lower()


def test_a_class_that_was_not_lagged_is_refused(read, refusal):
    frame = PLAIN.assign(size_class=np.where(percentiles(OWN.price) < 0.5, "small", "big"))
    assert refusal(frame, timing="lagged").column == "size_class"
    assert "size_class" in read(frame.assign(size_class=shifted(frame, "size_class", 1)), timing="lagged")


@pytest.mark.parametrize("name", FROM_PRICES)
def test_the_change_in_any_column_gives_a_same_month_return_away(read, refusal, name):
    late = PLAIN.assign(**{name: FROM_PRICES[name]})
    problem = refusal(late.rename(columns={"ret": "ret_next"}))
    assert "the same month's return" in problem.detail
    assert problem.column == ("ret_next" if name in ("mktcap", "half_spread") else name)
    assert read(late, timing="same").attrs["warnings"] == []


def test_a_return_that_was_shifted_the_wrong_way_is_refused(refusal):
    assert "an earlier month's return" in refusal(NEXT.assign(ret_next=shifted(OWN, "ret", 1))).detail


def test_a_leak_in_one_year_of_many_is_refused(refusal):
    frame = priced_frame(months=96, assets=60)
    frame["ret"] = frame.ret.where(frame.date >= "2017-01", shifted(frame, "ret", -1))
    assert "in the year from 2017" in refusal(frame, timing="next").detail


@pytest.mark.parametrize("months", [2, 3, 12])
def test_overlapping_returns_are_refused(read, refusal, months):
    frame = NEXT.assign(ret_next=np.prod([1 + shifted(OWN, "ret", -1 - each) for each in range(months)], axis=0) - 1)
    assert "overlap" in refusal(frame).detail
    assert len(read(frame, unit="none")) == len(frame)


@pytest.mark.parametrize("alone", [True, False])
def test_last_months_returns_sent_again_are_refused(alone):
    old, new = NEXT[NEXT.date < "2011-06"], NEXT[NEXT.date == "2011-06"]
    stale = new.assign(ret_next=OWN.ret)
    panel = Panel(pd.concat([old, new.assign(ret_next=np.nan)]))
    with pytest.raises(ProblemError, match="Correct the file"):
        panel.append(stale[["date", "asset", "ret_next"]] if alone else stale)


def arrays(frame, target):
    """As `Model.fit` makes them when it is given no `assets`."""
    values = frame[[name for name in frame if name.startswith("slow")]]
    blank, months = np.full(len(frame), np.nan), frame.date.to_numpy(str)
    parts = values.to_numpy(), np.arange(len(frame)), frame[target].to_numpy(), frame.price.to_numpy(), blank, blank
    return by_month(months, *parts), list(values)


@pytest.mark.parametrize("order", [["date", "asset"], ["asset", "date"]])
def test_rows_that_keep_their_order_need_no_ids_for_the_timing_check(order):
    frame = OWN.assign(ret_next=NEXT.ret_next).sort_values(order)
    refuse_leaks(*arrays(frame, "ret_next"))
    with pytest.raises(InputError, match="the same month's return"):
        refuse_leaks(*arrays(frame, "ret"))


def test_shuffled_rows_with_no_ids_are_followed_by_their_characteristics():
    more = {f"slow_{seed}": priced_frame(seed=seed).slow for seed in range(1, 6)}
    frame = OWN.assign(ret_next=NEXT.ret_next, **more).sample(frac=0.95, random_state=0)
    with pytest.warns(UserWarning, match="Without `assets`"):
        refuse_leaks(*arrays(frame, "ret_next"))
    with pytest.warns(UserWarning, match="Without `assets`"), pytest.raises(InputError, match="same month's return"):
        refuse_leaks(*arrays(frame, "ret"))
