import numpy as np
import pytest

from crosscut.factors.schemas import FactorFields
from crosscut.ingest.factor_append import append_factors
from crosscut.ingest.factors import read_factors
from crosscut.ingest.forms.containers import Upload
from crosscut.problems import ProblemError
from crosscut_engine.months import format_month
from tests.support.files import workbook, zipped

FRENCH = """This file was created using the 202511 CRSP database.
Missing data are indicated by -99.99 or -999.

,Mkt-RF,RF
192611,   2.54,   0.31
192612, -99.99,   0.28
192702,  -4.17,   0.26

 Annual Factors: January-December
,Mkt-RF,RF
  1927,  29.44,   3.12

Copyright 2025
"""
EXPECTED = [[0.0254, 0.0031], [np.nan, 0.0028], [np.nan, np.nan], [-0.0417, 0.0026]]


@pytest.fixture
def read(tmp_path):
    def read(text, **fields):
        (tmp_path / "file").write_bytes(text.encode() if isinstance(text, str) else text)
        return read_factors(Upload(tmp_path / "file"), FactorFields(**fields))

    return read


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        (FRENCH, {}),
        (zipped({"F-F_Factors.csv": FRENCH}), {}),
        (workbook({"Sheet1": [line.split(",") for line in FRENCH.splitlines()]}), {}),
        (FRENCH.replace("\n", "\r\n"), {}),
        (FRENCH.replace(",", ";").replace(".", ","), {}),
        ("t,Mkt-RF,RF\n1927-02,-4.17,0.26\n1926-11,2.54,0.31\n1926-12,,0.28\n", {"date": "t", "unit": "percent"}),
        (",date,Mkt-RF,RF\n0,1926-11-30,0.0254,0.0031\n1,1926-12-31,NA,0.0028\n2,1927-02-28,-0.0417,0.0026\n", {}),
    ],
    ids=range(7),
)
def test_each_layout_gives_the_same_factors(read, text, fields):
    factors = read(text, **fields)
    assert (format_month(factors.first_month), factors.columns) == ("1926-11", ["Mkt-RF", "RF"])
    np.testing.assert_allclose(factors.values, EXPECTED)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("date,a\n2020-01,2.5\n2020-02,-0.9\n", "`unit` to `percent`"),
        ("date,a\n2020-01-30,0.01\n2020-01-31,0.01\n", "2020-01 appears twice"),
        ("date,a,b\n2020-01,0.01,oops\n2020-02,0.01,0.02\n", "Column 'b', row 1"),
        ("t,a\n2020-01,0.01\n", "Name it with `date`"),
    ],
)
def test_a_bad_file_is_explained(read, text, said):
    with pytest.raises(ProblemError, match=said):
        read(text)


@pytest.mark.parametrize(
    ("name", "first_month", "first_return"),
    [
        ("Momentum_Factor", "1927-01", 0.0057),
        ("Research_Data_5_Factors_2x3", "1963-07", -0.0039),
        ("Research_Data_Factors", "1926-07", 0.0289),
    ],
)
def test_frenchs_files_as_downloaded(read, published_data, name, first_month, first_return):
    factors = read((published_data / "french" / f"F-F_{name}.csv").read_bytes())
    months = format_month(factors.first_month), format_month(factors.first_month + len(factors.values) - 1)
    assert (months, factors.values[0, 0]) == ((first_month, "2025-11"), pytest.approx(first_return))
    assert np.isfinite(factors.values).all()


def appended(read, text, restate=False, allow_gap=False, **fields):
    return append_factors(read(FRENCH), read(text, **fields), restate, allow_gap, unit_stated="unit" in fields)


def test_an_append_takes_columns_in_any_order_and_a_new_download_of_the_whole(read):
    row = "date,rf,MKT-RF\n1927-03,0.003,0.0013\n"
    for factors in (appended(read, row), appended(read, FRENCH.replace("0.26\n", "0.26\n192703,0.13,0.3\n"))):
        assert (format_month(factors.last_month), factors.columns) == ("1927-03", ["Mkt-RF", "RF"])
        np.testing.assert_allclose(factors.values, [*EXPECTED, [0.0013, 0.003]])
    restated = appended(read, "date,Mkt-RF,RF\n1926-11,0.03,\n", restate=True)
    np.testing.assert_allclose(restated.values, [[0.03, 0.0031], *EXPECTED[1:]])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("date,Mkt-RF\n1927-03,0.01\n", "'RF' is missing"),
        ("date,Mkt-RF,RF,SMB\n1927-03,0.01,0,0\n", "'SMB' is not among"),
        ("date,Mkt-RF,RF\n1927-04,0.01,0\n", "gap at 1927-03"),
        ("date,Mkt-RF,RF\n1927-02,0.01,0\n", "1927-02 is stored already, with another 'Mkt-RF'"),
        ("date,Mkt-RF,RF\n1927-03,0.0003,0.00003\n", "Set `unit`"),
        (FRENCH, "adds nothing"),
    ],
    ids=range(6),
)
def test_a_bad_append_is_explained(read, text, said):
    with pytest.raises(ProblemError, match=said):
        appended(read, text)
