"""No look-ahead, no dependence on order or workers, and the live month.

Outputs are shared by key, so each comparison is with a separate, empty store.
"""

import numpy as np
import pytest

from crosscut_engine.simulation import CHARACTERISTICS
from tests.support.results import EVERYTHING, PER_ASSET, PREMIA, same

# The month in which a window is first used, and the month before, when a single return more would complete it.
CUTS = ["2014-12", "2014-11"]


@pytest.fixture
def refitted(empty, specs):
    def refit(panel):
        empty.upload("stocks", panel)
        empty.fit_all("stocks", specs)
        return empty

    return refit


def scrambled_after(frame, cut):
    """Other returns from `cut` on, and after it other values, other assets and a characteristic that is new."""
    random, frame = np.random.default_rng(1), frame.copy()
    later, unknown = frame.date > cut, frame.date >= cut
    frame.loc[unknown, "ret_next"] = np.where(
        random.random(unknown.sum()) < 0.2, np.nan, random.normal(0, 0.2, unknown.sum())
    )
    for name in [*CHARACTERISTICS, "mktcap", "a_newcomer"]:
        frame.loc[later, name] = random.lognormal(size=later.sum())
    frame.loc[later, "asset"] = "0000" + frame.asset[later]
    return frame[~later | (random.random(len(frame)) < 0.8)]


def removed_after(frame, cut):
    return frame[frame.date <= cut].assign(ret_next=frame.ret_next.where(frame.date < cut))


@pytest.mark.parametrize(
    ("change", "cut"), [(scrambled_after, CUTS[0]), (scrambled_after, CUTS[1]), (removed_after, CUTS[0])]
)
@pytest.mark.usually_on("embedded")
def test_the_future_changes_nothing_in_the_past(api, refitted, frame, change, cut):
    other = refitted(change(frame, cut))
    for path in PER_ASSET:
        before, after = api.history(path), other.history(path)
        same(before[before.month <= cut], after[after.month <= cut][before.columns])
        assert not before.equals(after)
    for path in PREMIA:
        before, after = (service.table(path, characteristic=CHARACTERISTICS) for service in (api, other))
        known = before[before.known_at <= cut]
        same(known, after[: len(known)])
        for options in (
            {},
            {"band": "newey_west", "by": "size"},
            {"band": "resample", "by": "industry", "aggregate": "mean"},
        ):
            same(
                *(service.table(path, characteristic=CHARACTERISTICS, as_of=cut, **options) for service in (api, other))
            )


def test_row_order_column_order_and_workers_change_nothing(api, refitted, frame):
    other = refitted(frame.sample(frac=1, random_state=0)[frame.columns[::-1]])
    for path in EVERYTHING:
        same(api.history(path), other.history(path))


@pytest.mark.parametrize("path", PER_ASSET)
def test_the_live_month_is_served_by_default(api, frame, path):
    newest = api.table(path)
    assert (
        newest[["month", "asset"]].values.tolist() == frame[frame.date == "2016-03"][["date", "asset"]].values.tolist()
    )
    assert newest.notna().all(axis=None)


def test_the_live_month_enters_no_statistic(api):
    (live,) = api.get("/v1/models/deep/returns?month=2016-03").json()["data"]
    assert (live["holding_month"], live["realised"]) == ("2016-04", False)
    assert (live["gross"], live["net"], live["benchmark"]) == (None, None, None)
    assert live["turnover"] > 0
    assert api.table("network/premia", month="2016-03").raw.isna().all()
    for path in ("deep/performance", "network/premia/summary"):
        same(api.table(path), api.table(path, to="2016-02"))
