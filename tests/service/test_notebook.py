"""The engine, fitted on arrays, gives the service's numbers."""

import numpy as np
import pandas as pd
import pytest

from crosscut_engine.errors import InputError
from crosscut_engine.model import Model
from crosscut_engine.simulation import CHARACTERISTICS

OLS = {"kind": "premia", "estimator": "ols"}


@pytest.mark.usually_on("deployed")
@pytest.mark.parametrize("name", ["ols", "network", "pooled", "linear", "deep"])
def test_any_order_of_rows_and_columns_gives_the_served_numbers(api, frame, specs, name):
    rows, names = frame.sample(frac=1, random_state=0), CHARACTERISTICS[3:] + CHARACTERISTICS[:3]
    dates = pd.to_datetime(rows.date) + pd.offsets.MonthEnd()
    given = {"assets": rows.asset, "market_cap": rows.mktcap, "half_spread": rows.half_spread}
    model = Model.fit(specs[name], rows[names], rows.ret_next, dates, **given)
    for month in ("2014-06", "2016-03"):
        now = frame[frame.date == month]
        found = model.predict(now[names].to_numpy(), month, now.mktcap)
        role = "weights" if specs[name]["kind"] == "policy" else "forecasts"
        np.testing.assert_array_equal(getattr(found, role), api.table(f"{name}/{role}", month=month).iloc[:, -1])
        np.testing.assert_array_equal(found.sensitivities, api.table(f"{name}/sensitivities", month=month)[names])
        np.testing.assert_array_equal(model.predict(now, month, now.mktcap).sensitivities, found.sensitivities)


def test_bare_arrays_recover_known_slopes():
    x, months = np.random.default_rng(0).normal(size=(1200, 12)), np.arange("2019-12", "2020-12", dtype="M8[M]")
    model = Model.fit(OLS | {"transform": "none"}, x, x @ np.arange(12) / 100, months.repeat(100), check_leaks=False)
    np.testing.assert_allclose(model.predict(x[:5]).sensitivities[0], np.arange(12) / 100, atol=1e-7)


def test_market_caps_tell_a_month_s_own_return_from_the_next(frame):
    rows = frame.assign(own=frame.groupby("asset").ret_next.shift())
    rows["cap"] = (1 + rows.own.fillna(0)).groupby(rows.asset).cumprod() * rows.asset.astype(int)
    rows = rows.sample(frac=1, random_state=0)
    given = {"months": rows.date, "assets": rows.asset, "market_cap": rows.cap}
    assert Model.fit(OLS, rows[CHARACTERISTICS], rows.ret_next, **given).windows
    with pytest.raises(InputError, match="the same month's return"):
        Model.fit(OLS, rows[CHARACTERISTICS], rows.own, **given)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: {"months": rows.date.str.replace("-", "")}, "YYYY-MM"),
        (lambda rows: {"next_returns": rows.ret_next[1:]}, "one value for each"),
        (lambda rows: {"assets": rows.industry}, "two rows"),
        (lambda rows: {"spec": OLS | {"estimator": "wls"}}, "needs market caps"),
        (lambda rows: {"spec": {"kind": "policy", "costs": 0.001}}, "`assets`"),
        (lambda rows: {"spec": {"kind": "policy"}, "next_returns": 100 * rows.ret_next}, "decimals"),
        (lambda rows: {"characteristics": rows[["value", "ret_next"]]}, "give away `next_returns`: 'ret_next'\\."),
        (lambda rows: {"names": ["value", "absent"]}, "no column 'absent'"),
    ],
)
def test_unusable_arrays_are_refused_by_name(frame, change, cause):
    given = {
        "spec": OLS,
        "characteristics": frame[CHARACTERISTICS],
        "next_returns": frame.ret_next,
        "months": frame.date,
    }
    with pytest.raises(InputError, match=cause):
        Model.fit(**given | change(frame))
