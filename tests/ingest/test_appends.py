"""However a history is cut into appends, the panel is the one that a single upload gives."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscut.problems import ProblemError
from tests.support.ingest import Panel
from tests.support.panels import simulated_frame

FRAME = simulated_frame(months=8, assets=60).rename(columns={"ret_next": "ret"})
FRAME["ret"] = FRAME.ret.mask(FRAME.date == FRAME.date.max(), FRAME.ret.shift(120))
MONTHS = FRAME.date.unique().tolist()
OLD, NEW = FRAME[FRAME.date < "2010-07"], FRAME[FRAME.date == "2010-07"]
RETURNS = ["date", "asset", "ret"]
timings = st.sampled_from(["next", "same", "lagged"])


def same(panel, other):
    pd.testing.assert_frame_equal(panel.frame(), other.frame(), check_exact=True)


@given(
    timings, st.sets(st.sampled_from(MONTHS[1:]), min_size=1, max_size=3), st.permutations(list(FRAME)), st.booleans()
)
def test_appends_give_the_same_panel_as_one_upload(timing, cuts, columns, filtered):
    fields = {"timing": timing} | ({"where": "mktcap > 500"} if filtered else {})
    first, *rest = (
        FRAME[(start <= FRAME.date) & (FRAME.date < stop)] for start, stop in pairwise(["", *sorted(cuts), "9"])
    )
    panel = Panel(first, **fields)
    for part in rest:
        panel.append(part[columns].rename(columns=str.upper).to_csv(index=False))
    same(panel, Panel(FRAME, **fields))


@given(timings, st.sampled_from(MONTHS))
def test_restating_a_month_gives_the_same_panel_as_one_upload(timing, month):
    """The wrong month has other values and returns, and lacks a third of its assets."""
    at = FRAME.date == month
    wrong = FRAME.assign(value=FRAME.value.mask(at, -FRAME.value), ret=FRAME.ret.mask(at, 0.01))
    panel = Panel(wrong[~at | (FRAME.index % 3 > 0)], timing=timing).append(FRAME[at], restate=True)
    same(panel, Panel(FRAME, timing=timing))


def test_two_files_are_appended_as_they_were_uploaded():
    signals = FRAME.drop(columns=["ret", "mktcap"])
    returns = FRAME[[*RETURNS, "mktcap"]].rename(columns={"asset": "permno"})
    panel = Panel(signals.loc[OLD.index], returns.loc[OLD.index], timing="same")
    with pytest.raises(ProblemError, match="lacks the panel's column 'mktcap'"):
        panel.append(signals.loc[NEW.index])
    same(panel.append(signals.loc[NEW.index], returns), Panel(FRAME, timing="same"))


def test_with_same_timing_a_month_closes_the_one_before():
    report = Panel(OLD, timing="same").append(NEW).report
    assert (report.closed_months, report.open_months, report.warnings) == (["2010-06"], ["2010-07"], [])


@pytest.mark.parametrize("timing", ["next", "lagged"])
@pytest.mark.parametrize("live", [NEW.assign(ret=np.nan), NEW.drop(columns="ret")], ids=["blank", "absent"])
@pytest.mark.parametrize("closing", [NEW[RETURNS], NEW], ids=["returns alone", "the rows again"])
def test_an_open_month_is_closed_without_restate(timing, live, closing):
    panel = Panel(OLD, timing=timing).append(live)
    (month,) = panel.report.open_months
    assert (panel.append(closing).report.closed_months, panel.report.restated_months) == ([month], [])
    same(panel, Panel(FRAME, timing=timing))


def test_an_append_that_leaves_the_month_before_open_says_so():
    panel = Panel(OLD.assign(ret=OLD.ret.where(OLD.date < "2010-06")), timing="next").append(NEW)
    assert panel.report.warnings == ["2010-06 is left open. Send its returns to close it."]


def test_restating_one_return_leaves_the_others():
    corrected = FRAME.assign(ret=FRAME.ret.mask(FRAME.index == 70, -0.3))
    panel = Panel(FRAME, timing="next").append(corrected.loc[[70], RETURNS], restate=True)
    assert panel.report.restated_months == ["2010-01"]
    same(panel, Panel(corrected, timing="next"))


@pytest.mark.parametrize(
    ("file", "fields", "said"),
    [
        (NEW.drop(columns="value"), {}, "lacks the panel's column 'value'"),
        (NEW.drop(columns=["industry", "mktcap"]), {}, "lacks the panel's columns 'industry', 'mktcap'"),
        (NEW.assign(extra=1), {}, "does not have the file's column 'extra'"),
        (NEW.assign(nyse=1), {}, "does not have the file's column 'nyse'"),
        (NEW.rename(columns={"ret": "ret_next"}), {}, "does not have the file's column 'ret_next'"),
        (NEW.assign(value="oops"), {}, "'oops' is not a number"),
        (NEW.assign(date="2010-10"), {}, "gap at 2010-07 to 2010-09"),
        (NEW.assign(date="2010-06"), {}, "2010-06 is stored already. Leave it out, or set `restate`"),
        (NEW.assign(date="2001-01"), {}, "2001-01 is in the past"),
        (NEW[RETURNS].assign(date="2010-06"), {}, "with other returns"),
        (NEW[RETURNS], {}, "2010-07, which is not stored"),
        (OLD[RETURNS], {}, "adds nothing"),
        (NEW, {"timing": "same"}, "`timing` is 'next', and cannot change"),
        (NEW, {"ignore": "value"}, "cannot be ignored"),
        (NEW.assign(ret=100 * NEW.ret), {}, "`unit` to `percent`"),
        (NEW.assign(ret=NEW.ret / 100), {}, "Set `unit`"),
        (NEW.assign(value=NEW.ret), {}, "give away the target 'ret': 'value'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_append_is_explained(file, fields, said):
    with pytest.raises(ProblemError, match=said):
        Panel(OLD, timing="next").append(file, **fields)


def test_an_append_may_say_what_its_own_file_does_differently():
    file = NEW.assign(ret=100 * NEW.ret, extra=1).rename(columns={"ret": "r", "asset": "firm"})
    panel = Panel(OLD, timing="next").append(file, unit="percent", ignore="extra", asset="firm", **{"return": "r"})
    pd.testing.assert_frame_equal(panel.frame(), Panel(FRAME, timing="next").frame(), rtol=1e-15)
    assert panel.append(NEW.assign(date="2010-09"), allow_gap=True).frame().month.max() == "2010-09"


def test_a_column_keeps_its_role_when_one_month_would_suggest_another():
    panel = Panel(OLD.assign(sector="Retail"), timing="next").append(NEW.assign(sector=7).to_csv())
    assert panel.frame().sector.unique().tolist() == ["Retail", "7"]


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (NEW.assign(value=1000 * NEW.value), "In 2010-07, the scale of 'value' is"),
        (NEW.assign(value=NEW.value / 100), "the scale of 'value'"),
        (NEW.assign(value=NEW.value.where(NEW.index % 3 == 0)), "the coverage of 'value' is 3"),
        (NEW.assign(mktcap=1000 * NEW.mktcap), "the scale of the market cap"),
        (NEW.assign(ret=NEW.ret.where(NEW.index % 5 < 3)), "the coverage of the return is 60%"),
        (NEW[:30], "2010-07 has 30 assets"),
        (NEW.assign(asset="X" + NEW.asset), "Only 0% of 2010-07's ids"),
        (NEW.assign(value=NEW.ret.rank() / 30 + NEW["size"].fillna(0) / 2), "unusual rank correlation"),
    ],
    ids=range(8),
)
def test_a_sharp_break_is_flagged(file, said):
    warning, *others = Panel(OLD, timing="next").append(file).report.warnings
    assert said in warning
    assert all("'value' has a rank correlation" in other for other in others)
