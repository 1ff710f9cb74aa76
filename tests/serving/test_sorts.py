"""Sorts and correlations of characteristics that have many equal or missing values."""

import numpy as np
import pandas as pd
import pytest

from crosscut_engine.premia.sorts import sorted_returns
from crosscut_engine.spearman import spearman_matrix
from tests.support.inline import OLS, small_frame


@pytest.mark.parametrize("sign", [1, -1])
def test_a_mostly_zero_characteristic_has_a_long_short_between_its_filled_bins(api, sign):
    frame = small_frame().drop(columns="mktcap")
    # Of 40 assets, 28 are at zero, and the 8 that are farthest from it fill the outer bin of five.
    place = frame.groupby("date").half_spread.rank()
    frame = frame.assign(rd=sign * (place - 28).clip(lower=0))
    api.upload("p", frame)
    api.fit("m", "p", **OLS)
    path = api.analyse("m", kind="sorts", characteristic="rd", bins=5)

    earned, served = frame.ret_next.fillna(0), frame.date.between("2010-12", "2011-02")
    far, zero = (earned[served & rows].groupby(frame.date).mean() for rows in (place > 32, place <= 28))
    returns = api.table(path, table="returns").query("weighting == 'equal' and sort == 'single_long_short'")
    np.testing.assert_allclose(returns["return"], sign * (far - zero))
    portfolios = api.table(path)
    assert portfolios.note.isna().tolist() == (portfolios.months > 0).tolist()
    notes = portfolios.groupby(["weighting", "sort"]).note.first()
    assert "market cap" in notes["value", "market"]
    assert "sensitivities fill two bins" in notes["equal", "double_long_short"]


def test_a_double_sort_uses_the_filled_bins_and_one_bin_is_no_spread():
    def spreads(characteristic):
        sensitivity, returns = np.array([0, 0, 0, 0, 0, 1, 2, 3.0]), np.array([0, 0, 0, 0, 0, 0.02, 0.07, 0.5])
        rows = sorted_returns(np.array(characteristic), sensitivity, returns, np.ones(8), bins=4)
        return [row.ret for row in rows if row.sort.endswith("long_short")]

    assert spreads([0, 0, 0, 0, 0, 0, 1, 1.0]) == pytest.approx([0.285 - 0.02 / 6, 0.07 - 0.02])
    assert np.isnan(spreads([1.0] * 8)).all()


def test_spearmans_matrix_matches_pandas_with_ties_and_gaps():
    random = np.random.default_rng(0)
    values = pd.DataFrame(random.normal(size=(200, 6)).round(1)).mask(random.random((200, 6)) < 0.3)
    values = values.assign(constant=1.0, absent=np.nan)
    np.testing.assert_allclose(spearman_matrix(values.to_numpy().T), values.corr("spearman"), atol=1e-12)
