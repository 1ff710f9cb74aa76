from types import SimpleNamespace

import pytest

from crosscut_engine.errors import UnfittableError
from crosscut_engine.months import format_month, parse_month
from crosscut_engine.specs import PolicySpec, PremiaSpec
from crosscut_engine.windows import first_fitted_on, resolve, schedule, serving


def counts(months):
    return [
        SimpleNamespace(month=month, assets=100, with_return=100, with_market_cap=0, with_half_spread=0)
        for month in range(months)
    ]


def windows(spec, first, last, without=()):
    closed = [month for month in range(parse_month(first), parse_month(last) + 1) if format_month(month) not in without]
    return schedule(resolve(spec, counts(len(closed))), parse_month(first), closed)


def spans(found):
    return [tuple(map(format_month, (window.first, window.last, window.known_at))) for window in found]


def premia(**fields):
    return PremiaSpec(**{"kind": "premia", "estimator": "ols"} | fields)


def test_calendar_years_leave_out_partial_ones():
    found = windows(premia(), "1989-06", "1992-10")
    assert spans(found) == [("1989-12", "1990-11", "1990-12"), ("1990-12", "1991-11", "1991-12")]
    months = ["1990-11", "1990-12", "1991-11", "1991-12", "1999-01"]
    assert [serving(found, parse_month(month)) for month in months] == [None, found[0], found[0], found[1], found[1]]


def test_fiscal_years_end_with_junes_return():
    assert spans(windows(premia(refit="fiscal_year"), "1989-06", "1990-12")) == [("1989-06", "1990-05", "1990-06")]


def test_monthly_refits_and_longer_windows():
    found = windows(premia(refit="month", window_months=2), "1990-01", "1990-03")
    assert spans(found) == [("1990-01", "1990-02", "1990-03"), ("1990-02", "1990-03", "1990-04")]
    assert first_fitted_on(found)[parse_month("1990-02")] == found[0]


def test_a_window_skips_earlier_months_but_waits_for_its_last():
    (window,) = windows(premia(), "1989-12", "1992-03", without=("1990-04", "1991-11"))
    assert (format_month(window.known_at), window.skipped, len(window.months)) == ("1990-12", 1, 11)


def test_policy_windows_expand():
    assert spans(windows(PolicySpec(kind="policy"), "1970-12", "1997-01")) == [
        ("1970-12", "1995-11", "1995-12"),
        ("1970-12", "1996-11", "1996-12"),
    ]


@pytest.mark.parametrize(("closed", "expected"), [(312, (240, 60)), (311, (166, 41)), (264, (141, 35)), (90, (48, 12))])
def test_policy_defaults_shrink_on_a_short_panel(closed, expected):
    spec = resolve(PolicySpec(kind="policy"), counts(closed))
    assert (spec.train_months, spec.valid_months) == expected


def test_no_window_is_refused_with_a_remedy():
    with pytest.raises(UnfittableError, match=r"11 months with returns.*refit to month"):
        windows(premia(), "1990-01", "1990-11")
