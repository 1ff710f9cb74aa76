"""A file as people really save it gives the same panel as a clean one."""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscut.ingest.forms import text, typed
from crosscut.problems import ProblemError
from tests.support.files import as_bytes, sas_transport, stata, workbook, zipped
from tests.support.ingest import Panel

CLEAN = """date,asset,ret_next,mktcap,sector,beta,value
2020-01-31,001004,0.0125,1200.5,Retail,1.5,-0.25
2020-01-31,1004,-0.5,35000,"Oil, gas",,2
2020-01-31,NA,19.88,7,NA,0.75,3
2020-02-29,001004,0.03,1250,Retail,1.25,-0.5
2020-02-29,1004,,36000,"Oil, gas",0.5,1
"""
FRAME = pd.read_csv(io.StringIO(CLEAN), dtype={"asset": str}, keep_default_na=False, na_values=[""])
TIMESTAMPS = FRAME.assign(date=pd.to_datetime(FRAME.date))
DATES = FRAME.assign(date=TIMESTAMPS.date.dt.date)
CELLS = [list(FRAME), *DATES.assign(asset=["001004", 1004, "NA", "001004", 1004]).to_numpy().tolist()]


def dated(form):
    return FRAME.assign(date=pd.to_datetime(FRAME.date).map(form)).to_csv(index=False)


SAVINGS = {
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no last newline": CLEAN.strip(),
    "semicolons and decimal commas": FRAME.to_csv(sep=";", decimal=",", index=False),
    "quoted decimal commas": FRAME.to_csv(decimal=",", index=False),
    "tabs": FRAME.to_csv(sep="\t", index=False),
    "title lines": "Panel, monthly\n\nSource: ours,,,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2020-02", "\n\n,,,,,,\n  \n2020-02"),
    "upper-case keys": CLEAN.replace("date,asset,ret_next,mktcap", " DATE, Asset ,RET_NEXT,MktCap"),
    "padded cells": CLEAN.replace(",1.5,", ", 1.5 ,").replace(",001004,", ", 001004 ,"),
    "pandas index": FRAME.to_csv(),
    "pandas index saved twice": FRAME.rename_axis("Unnamed: 0").reset_index().to_csv(),
    "R": FRAME.to_csv(quoting=2, na_rep="NA"),
    "spreadsheet formats": CLEAN.replace("0.0125", "1.25%").replace("1200.5", '"$1,200.50"').replace("-0.25", "(0.25)"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": zipped({"panel.csv": CLEAN}),
    "zip from macOS": zipped({"data/": "", "data/p.csv": CLEAN, "__MACOSX/data/._p.csv": "x", "README.txt": "Ours"}),
    "zipped Stata": zipped({"panel.dta": stata(FRAME)}),
    "pandas monthly periods": TIMESTAMPS.assign(date=TIMESTAMPS.date.dt.to_period("M")).set_index("date").to_parquet(),
    "pandas daily periods": TIMESTAMPS.assign(date=TIMESTAMPS.date.dt.to_period("D")).to_parquet(),
    "Stata 10": stata(FRAME, version=114),
    "Stata daily dates": stata(TIMESTAMPS, convert_dates={"date": "td"}),
    "Stata monthly dates": stata(TIMESTAMPS, convert_dates={"date": "tm"}),
    "Stata value labels": stata(FRAME.astype({"asset": "category", "sector": "category"})),
    # `FRAME`, written by ReadStat's command line: no Python library writes this form.
    "SAS": (Path(__file__).parent / "clean.sas7bdat").read_bytes(),
    "SAS transport 5": sas_transport(DATES, file_format_version=5),
    "SAS transport 8": sas_transport(DATES),
    "Excel": workbook({"panel": CELLS}),
    "Excel with notes": workbook(
        {"empty": [], "notes": [["Ours"]], "panel": [["Panel"], [], *CELLS[:3], [], *CELLS[3:]]}
    ),
    "parquet": FRAME,
    "parquet with timestamps and an index": FRAME.assign(date=pd.to_datetime(FRAME.date)).set_index(["date", "asset"]),
    "parquet with a time zone": FRAME.assign(date=pd.to_datetime(FRAME.date.str[:7]).dt.tz_localize("Asia/Tokyo")),
    "parquet with categories": FRAME.astype({"asset": "category", "sector": "category", "date": "category"}),
    "parquet with whole-number dates": FRAME.assign(date=FRAME.date.str.replace("-", "").astype(float)),
    "parquet with numbers as text": FRAME.astype({"beta": str}),
    "2020m1": dated(lambda date: f"{date.year}m{date.month}"),
    "1/31/2020": dated(lambda date: f"{date.month}/{date.day}/{date.year}"),
} | {
    form: dated(lambda date, form=form: date.strftime(form))
    for form in ("%Y-%m", "%Y%m", "%Y%m%d", "%d%b%Y", "%d.%m.%Y", "%Y-%m-%d %H:%M:%S", "%b %Y", "%B %d, %Y")
}


def test_the_clean_file_is_read_as_typed(read):
    panel = read(CLEAN)
    assert panel.month.tolist() == ["2020-01"] * 3 + ["2020-02"] * 2
    assert panel.asset.tolist() == ["001004", "1004", "NA", "001004", "1004"]
    assert panel.sector.tolist() == ["Retail", "Oil, gas", "NA", "Retail", "Oil, gas"]
    np.testing.assert_array_equal(panel.target, [0.0125, -0.5, 19.88, 0.03, np.nan])
    np.testing.assert_array_equal(panel.beta, [1.5, np.nan, 0.75, 1.25, 0.5])
    assert panel.attrs["columns"] == {
        **{"date": "date", "asset": "asset", "ret_next": "return", "mktcap": "market_cap", "sector": "label"},
        **dict.fromkeys(["beta", "value"], "characteristic"),
    }
    assert (panel.attrs["missing_values"], panel.attrs["missing_returns"]) == ({"beta": 1, "value": 0}, 1)


@pytest.mark.parametrize("saving", SAVINGS)
def test_another_saving_gives_the_same_panel(read, saving):
    pd.testing.assert_frame_equal(read(SAVINGS[saving]), read(CLEAN), check_exact=True)


@given(st.permutations(range(len(FRAME))), st.permutations(FRAME.columns.tolist()), st.booleans())
def test_the_order_of_rows_and_columns_changes_nothing(read, rows, columns, as_csv):
    shuffled = FRAME.iloc[rows][columns]
    pd.testing.assert_frame_equal(read(shuffled.to_csv(index=False) if as_csv else shuffled), read(CLEAN))


@pytest.mark.parametrize("missing", ["", "inf", "-inf", "Inf", "NaN", "nan", ".", "NA", " ", "#N/A", "NULL", ".a"])
def test_spellings_of_a_missing_characteristic(read, missing):
    panel = read(CLEAN.replace(",0.75,", f",{missing},"))
    np.testing.assert_array_equal(panel.beta, [1.5, np.nan, np.nan, 1.25, 0.5])
    assert panel.attrs["missing_values"]["beta"] == 2


def test_flags_are_characteristics_and_codes_stored_as_text_are_labels(read):
    frame = FRAME.assign(payer=FRAME.value > 0, sic=["10", "20", "10", "10", "20"])
    assert read(frame).payer.tolist() == read(frame.to_csv()).payer.tolist() == [0, 1, 1, 0, 1]
    assert read(frame).sic.tolist() == read(frame.to_csv(), labels="SIC").sic.tolist() == frame.sic.tolist()


def test_ids_stored_as_floats_lose_their_decimal_point(read):
    assert read(FRAME.assign(asset=[1.0, 2, 10, 1, 2])).asset.tolist() == ["1", "10", "2", "1", "2"]


def test_fields_choose_the_columns(read):
    renamed = FRAME.rename(columns={"date": "t", "asset": "firm", "ret_next": "y"}).assign(gvkey=7)
    fields = {"date": "T", "asset": "firm", "return": "y", "timing": "next"}
    pd.testing.assert_frame_equal(read(renamed, **fields), read(CLEAN))
    assert list(read(renamed, **fields, ignore="beta, sector").columns[4:]) == ["value"]
    assert list(read(renamed, **fields, characteristics="mktcap,beta").columns[4:]) == ["sector", "beta", "mktcap"]


def test_a_columns_role_does_not_depend_on_where_batches_end(read, refusal, monkeypatch):
    monkeypatch.setattr(text, "BATCH_BYTES", 1024)
    late = pd.DataFrame({"date": "2020-01", "asset": range(1000, 1400), "ret_next": 0.01, "x": "", "name": ""})
    late.loc[390:, ["x", "name"]] = "1.5", "word"
    panel = read(late.to_csv(index=False))
    assert read(late.drop(columns="name").to_csv(index=False)).x.sum() == 15
    assert (panel.x.sum(), panel.name.notna().sum()) == (15, 10)
    late.loc[[200, 300], "x"] = "NA", "1,000.5"
    assert read(late.to_csv(index=False)).x.sum() == 1015.5
    late.loc[3, "x"] = "oops"
    assert refusal(late.to_csv(index=False)).row == 4


@pytest.mark.parametrize("saving", [name for name in SAVINGS if name.startswith(("Stata", "SAS", "parquet"))])
@pytest.mark.parametrize("rows", [2, 5])
def test_a_typed_file_is_read_whole_in_batches(read, monkeypatch, saving, rows):
    monkeypatch.setattr(typed, "BATCH_CELLS", rows * FRAME.shape[1])
    panel = read(SAVINGS[saving])
    pd.testing.assert_frame_equal(panel, read(CLEAN), check_exact=True)
    assert panel.attrs["rows_read"] == 5


def test_excel_keeps_every_digit(read):
    panel = read(workbook({"panel": [["date", "asset", "ret_next", "x"], [202001, 10001, 1.23456789012345e-7, True]]}))
    assert panel[["month", "asset", "target", "x"]].values.tolist() == [["2020-01", "10001", 1.23456789012345e-7, 1]]


def test_a_month_with_no_returns_shows_its_decimal_commas_elsewhere(read):
    panel = read("date;asset;ret_next;mktcap;x\n2020-01;a;;1.234;0,5\n2020-01;b;;2.500,25;1,234\n")
    assert (panel.market_cap.tolist(), panel.x.tolist()) == ([1234, 2500.25], [0.5, pytest.approx(1.234)])


@pytest.mark.parametrize("saving", ["zip", "gzip", "Stata daily dates", "SAS", "SAS transport 8", "Excel", "parquet"])
@given(st.floats(0, 1), st.integers(0, 8), st.binary(max_size=4))
def test_a_damaged_binary_file_is_read_or_refused_and_never_crashes(read, saving, share, cut, noise):
    file = as_bytes(SAVINGS[saving])
    at = int(share * len(file))
    try:
        outcome = len(read(file[:at] + noise + file[at + cut :]))
    except ProblemError as error:
        outcome = error.problem.status
    assert outcome in (1, 2, 3, 4, 5, 413, 422)


@pytest.mark.parametrize(
    "column",
    [
        {"date": TIMESTAMPS.date.dt.to_period("Q")},
        {"date": TIMESTAMPS.date.dt.to_period("M").where(FRAME.index > 0)},
        {"bucket": pd.cut(FRAME.value, 2).astype("interval")},
        {"blob": b"\xff\xfe"},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_parquet_column_that_is_not_a_month_a_number_or_text_is_named(column):
    with pytest.raises(ProblemError, match=f"Column '{next(iter(column))}'"):
        Panel(FRAME.assign(**column))
