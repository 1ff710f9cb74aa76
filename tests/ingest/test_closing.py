"""A few early returns do not close a month, and never stand in the way of the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from crosscut.ingest.months import Returns
from crosscut.problems import ProblemError
from crosscut_engine.months import format_month
from crosscut_engine.rows import by_month
from tests.support.ingest import Panel
from tests.support.prices import priced_frame

FRAME = priced_frame(months=6, assets=500).drop(columns="price")
LAST = FRAME.date == "2010-06"
RETURNS = FRAME.loc[LAST, ["date", "asset", "ret"]]


def with_returns(count, month="2010-06"):
    return FRAME.assign(ret=FRAME.ret.mask((FRAME.date == month) & (FRAME.asset > 10_000 + count)))


def same(panel, timing):
    pd.testing.assert_frame_equal(panel.frame(), Panel(FRAME, timing=timing).frame(), check_exact=True)


@pytest.mark.parametrize("month", ["2010-01", "2010-03", "2010-06"])
@pytest.mark.parametrize("count", [1, 200])
def test_a_month_with_few_returns_stays_open(month, count):
    frame = with_returns(count, month)
    report = Panel(frame, timing="next").report
    assert report.open_months == [month]
    assert f"{month} ({count} of 500)" in report.warnings[0]

    columns = frame.date.to_numpy(str), frame[["slow"]].to_numpy(), frame.asset.to_numpy(str), frame.ret.to_numpy()
    arrays = by_month(*columns, *np.full((3, len(frame)), np.nan))
    assert [format_month(number) for number, rows in arrays.items() if not rows.with_return] == [month]


@pytest.mark.parametrize("timing", ["next", "same", "lagged"])
@pytest.mark.parametrize("appended", [True, False])
def test_the_real_returns_replace_an_early_one_without_restate(timing, appended):
    early = with_returns(1).assign(ret=lambda frame: frame.ret.mask(LAST & frame.ret.notna(), 0.2))
    panel = Panel(early[~LAST], timing=timing).append(early[LAST]) if appended else Panel(early, timing=timing)
    assert len(panel.append(FRAME[LAST]).report.closed_months) == 1
    same(panel, timing)


def test_returns_that_come_in_parts_add_up():
    panel = Panel(with_returns(1), timing="next")
    assert panel.append(RETURNS[1:100]).report.closed_months == []
    assert panel.append(RETURNS[100:300]).report.closed_months == ["2010-06"]
    with pytest.raises(ProblemError, match="with other returns"):
        panel.append(RETURNS.assign(ret=-RETURNS.ret))
    assert panel.append(RETURNS[300:]).report.restated_months == ["2010-06"]
    same(panel, "next")


def test_a_month_that_was_stored_as_closed_by_one_return_takes_the_others():
    panel = Panel(with_returns(1), timing="next")
    month = panel.months[max(panel.months)]
    panel.months[month.month] = replace(month, returns=2 * month.delivered, spare=Returns())
    same(panel.append(RETURNS), "next")


def test_a_complete_month_still_needs_restate_for_one_more_return():
    with pytest.raises(ProblemError, match="set `restate`"):
        Panel(with_returns(499), timing="next").append(RETURNS)


def test_a_panel_in_which_few_assets_ever_have_returns_is_closed():
    assert Panel(FRAME.assign(ret=FRAME.ret.where(FRAME.asset % 10 == 0)), timing="next").report.open_months == []
