"""Panels that could be read in a wrong way without anyone noticing."""

import numpy as np
import pandas as pd
import pytest

from crosscut.ingest.breaks import Breaks
from crosscut.problems import ProblemError
from tests.support.ingest import Panel
from tests.support.prices import priced_frame

FRAME = priced_frame(months=26, assets=40).drop(columns="price").rename(columns={"ret": "ret_next"})
OLD, NEW = FRAME[FRAME.date < "2012-02"], FRAME[FRAME.date == "2012-02"]
RETURNS = ["date", "asset", "ret_next"]


def warnings_of(file, **fields):
    return " ".join(Panel(file, **fields).report.warnings)


def scaled(column, first, last, factor):
    return FRAME[column] * np.where(FRAME.date.between(first, last), factor, 1)


@pytest.mark.parametrize("unit", [None, "percent"])
@pytest.mark.parametrize(
    ("first", "last", "named"),
    [("2011-03", "9", "2011-03"), ("2012-02", "9", "2012-02"), ("", "2010-01", "2010-02"), ("", "2012-01", "2012-02")],
)
def test_returns_whose_unit_changes_are_refused(refusal, unit, first, last, named):
    detail = refusal(FRAME.assign(ret_next=scaled("ret_next", first, last, 100)), unit=unit).detail
    assert f"from {named}" in detail
    assert "one unit" in detail


def test_one_small_month_of_few_assets_may_be_real():
    frame = FRAME.assign(ret_next=scaled("ret_next", "2012-02", "9", 0.01))
    assert "times smaller from 2012-02" in warnings_of(frame[frame.asset < 10_009])


def test_a_wild_month_and_an_outlier_are_no_change_of_unit():
    wild = scaled("ret_next", "2011-03", "2011-03", 5).clip(lower=-0.99).mask(FRAME.index == 100, 24)
    assert warnings_of(FRAME.assign(ret_next=wild)) == ""


@pytest.mark.parametrize(("name", "called"), [("mktcap", "the market cap"), ("sales", "'sales'")])
def test_another_column_whose_unit_changes_is_named(name, called):
    frame = FRAME.assign(**{name: np.exp(FRAME.slow) * np.where(FRAME.date < "2011-05", 1, 1000)})
    assert f"The values of {called} are about" in warnings_of(frame)
    assert "larger from 2011-05" in warnings_of(frame)


def test_decimals_that_are_called_percent_are_flagged():
    assert "looks like decimals" in warnings_of(FRAME, unit="percent")


@pytest.mark.parametrize(("unit", "scale"), [("percent", 100), (None, 1)])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_frenchs_missing_code_is_missing(read, unit, scale, precision):
    coded = (FRAME.asset == 10_001) & (FRAME.date >= "2012")
    written = (scale * FRAME.ret_next).mask(coded, -99.99 * scale / 100).astype(precision)
    panel = read(FRAME.assign(ret_next=written), unit=unit)
    np.testing.assert_allclose(panel.target, FRAME.ret_next.mask(coded), rtol=1e-6)
    assert panel.attrs["coded_returns"] == 2
    assert "2 returns of -99.99%" in panel.attrs["warnings"][0]


@pytest.mark.parametrize("code", [-99, -99.9, -100, -88, 999])
def test_an_extreme_return_that_repeats_is_flagged(code):
    frame = FRAME.assign(ret_next=(100 * FRAME.ret_next).mask((FRAME.asset == 10_003) & (FRAME.date > "2011-09"), code))
    assert f"'10003' has a return of exactly {code:.2f}% in 5 months" in warnings_of(frame, unit="percent")


def test_a_risk_free_rate_that_looks_annual_is_flagged_where_it_is_used():
    assert "annual rate" in warnings_of(FRAME, rate=lambda _: 0.03)


SPELLINGS = {
    "zeros": ("00{}", "{}"),
    "float": ("{}", "{}.0"),
    "case": ("ab{}", "AB{}"),
    "class": ("{}.B", "{}-B"),
}


@pytest.mark.parametrize("kind", SPELLINGS)
def test_ids_in_another_spelling_break_no_join_and_no_append(refusal, kind):
    # A quarter of the ids change, as only those with leading zeros do in a spreadsheet.
    ours, theirs = (
        FRAME.assign(asset=FRAME.asset.map(form.format).where(FRAME.asset % 4 == 0, FRAME.asset.astype(str)))
        for form in SPELLINGS[kind]
    )
    assert "is spelt" in refusal(ours.drop(columns="ret_next"), returns=theirs[RETURNS]).detail
    live = pd.concat([ours.loc[OLD.index], ours.loc[NEW.index].assign(ret_next=np.nan)])
    for stored, file in ((ours.loc[OLD.index], theirs.loc[NEW.index]), (live, theirs.loc[NEW.index, RETURNS])):
        with pytest.raises(ProblemError, match="is spelt"):
            Panel(stored).append(file)
    assert "no month has both" in warnings_of(pd.concat([ours.loc[OLD.index], theirs.loc[NEW.index]]))
    assert set(Panel(ours).append(theirs, restate=True).frame().asset) == set(theirs.asset)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("UTILITIES", "Utilities"),
        ("Real Estate", "Real_Estate"),
        ("07", "7"),
        ("Inc", "Inc."),
        ("E\u0301nergie", "\u00c9nergie"),
    ],
)
def test_a_label_in_two_spellings_is_flagged(one, other):
    said = f"{one!r} and {other!r} are two groups"
    assert said in warnings_of(FRAME.assign(industry=np.where(FRAME.asset % 2, one, other)))
    assert said in Panel(OLD.assign(industry=one)).append(NEW.assign(industry=other)).report.warnings[0]


@pytest.mark.parametrize("form", ["{:,}", "{}.0"])
def test_ids_that_were_formatted_as_numbers_are_flagged(form):
    assert "formatted as numbers" in warnings_of(FRAME.assign(asset=FRAME.asset.map(form.format)))


def test_ratings_that_differ_by_a_sign_are_not_one_label():
    assert warnings_of(FRAME.assign(rating=np.array(["BBB", "BBB-", "BBB+"])[FRAME.asset % 3])) == ""


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Tokyo", "Asia/Kolkata"])
@pytest.mark.parametrize("as_csv", [True, False])
def test_local_month_starts_in_utc_keep_their_months(read, zone, as_csv):
    frame = FRAME.assign(date=pd.to_datetime(FRAME.date).dt.tz_localize(zone).dt.tz_convert("UTC"))
    old, new = (part.to_csv() if as_csv else part for part in (frame.loc[OLD.index], frame.loc[NEW.index]))
    panel = Panel(old).append(new)
    pd.testing.assert_frame_equal(panel.frame(), read(FRAME))
    assert "local midnight" in panel.report.warnings[0]


def test_new_yorks_close_in_utc_stays_in_its_month(read):
    closes = pd.to_datetime(FRAME.date) + pd.offsets.MonthEnd() + pd.Timedelta(hours=16)
    stamps = closes.dt.tz_localize("America/New_York").dt.tz_convert("UTC")
    pd.testing.assert_frame_equal(read(FRAME.assign(date=stamps)), read(FRAME))


FAULTS = {
    "a flipped sign": lambda: -NEW.slow.to_numpy(),
    "shuffled rows": lambda: np.random.default_rng(0).permutation(NEW.slow),
    "a copy": lambda: OLD.slow[-len(NEW) :].to_numpy(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_month_that_does_not_follow_from_the_last_is_flagged_by_name(fault):
    panel = Panel(OLD)
    (warning,) = panel.append(NEW.assign(slow=FAULTS[fault]())).report.warnings
    assert warning.startswith("In 2012-02, 'slow' has a rank correlation")
    assert fault in warning

    # `score` compares a month with the few that are nearest.
    *earlier, month = panel.months.values()
    breaks = Breaks(["slow"], earlier[-3:])
    breaks.see(month)
    assert fault in breaks.warnings[0]


def test_a_sound_month_and_a_yearly_update_are_not_flagged():
    yearly = np.random.default_rng(0).normal(size=(3, 40))[(FRAME.index // 40 + 11) // 12 - 1, FRAME.index % 40]
    frame = FRAME.assign(yearly=yearly)
    panel = Panel(frame.loc[OLD.index]).append(frame.loc[NEW.index])
    assert (frame.yearly[NEW.index] != frame.yearly.shift(40)[NEW.index]).all()
    assert panel.report.warnings == []
    *earlier, month = panel.months.values()
    for nearest in (earlier[-3:], [*earlier[-2:], month]):
        breaks = Breaks(["slow", "yearly"], nearest)
        breaks.see(month)
        assert breaks.warnings == []
