"""Timing, units and leaks."""

import numpy as np
import pandas as pd
import pytest

from tests.support.panels import simulated_frame

NAN = np.nan
# b skips February, and the whole panel skips April.
GAPS = """date,asset,ret,x
2020-01,a,0.01,1
2020-01,b,0.02,2
2020-02,a,0.03,3
2020-03,a,0.04,4
2020-03,b,0.05,5
2020-05,a,0.06,6
"""


@pytest.mark.parametrize(
    ("timing", "first_month", "targets", "open_months"),
    [
        ("next", "2020-01", [0.01, 0.02, 0.03, 0.04, 0.05, 0.06], []),
        ("lagged", "2019-12", [0.01, 0.02, 0.03, 0.04, 0.05, 0.06], []),
        ("same", "2020-01", [0.03, NAN, 0.04, NAN, NAN, NAN], ["2020-03", "2020-05"]),
    ],
)
def test_returns_are_aligned_by_calendar_month(read, timing, first_month, targets, open_months):
    panel = read(GAPS, timing=timing)
    assert (panel.month[0], panel.x.tolist(), panel.attrs["open_months"]) == (
        first_month,
        [1, 2, 3, 4, 5, 6],
        open_months,
    )
    np.testing.assert_array_equal(panel.target, targets)


@pytest.fixture(scope="module")
def frame():
    return simulated_frame(months=12, assets=100)


def test_percent_must_be_declared(read, refusal, frame):
    percent = frame.assign(ret_next=100 * frame.ret_next)
    assert "`unit` to `percent`" in refusal(percent).detail
    assert "`unit` to `percent`" in refusal(percent, unit="decimal").detail
    assert refusal(percent.assign(half_spread=100 * frame.half_spread), unit="percent").column == "half_spread"
    pd.testing.assert_frame_equal(read(percent, unit="percent"), read(frame), rtol=1e-15)


def test_a_percent_sign_is_not_applied_twice(read):
    file = "date,asset,ret_next,x\n2020-01,a,2.5%,1\n"
    assert read(file).target[0] == read(file, unit="percent").target[0] == 0.025


@pytest.mark.parametrize("sign", [1, -1])
def test_the_answer_in_disguise_is_refused_by_name(read, refusal, frame, sign):
    leaky = frame.assign(oracle=np.exp(sign * frame.ret_next + np.random.default_rng(0).normal(0, 0.05, len(frame))))
    leaky.loc[leaky.date < "2010-08", "oracle"] = NAN
    assert refusal(leaky).column == "oracle"
    assert "oracle" not in read(leaky, ignore="oracle")
    assert "oracle" in read(leaky, unit="none")


def test_market_caps_reveal_a_same_month_return(read, refusal, frame):
    frame = frame.rename(columns={"ret_next": "ret"}).fillna({"ret": 0})
    frame["mktcap"] = 100 * (1 + frame.ret).groupby(frame.asset).cumprod()
    for timing in ("next", "lagged"):
        assert "Set `timing` to `same`" in refusal(frame, timing=timing).detail
    assert read(frame, timing="same").attrs["timing"] == "same"
