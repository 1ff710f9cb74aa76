"""Vendors' columns that are not characteristics, and layouts that need a field or a reshaping."""

import gzip
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet
from pydantic import ValidationError

from crosscut.ingest.forms import typed
from crosscut.ingest.schemas import UploadFields
from tests.support.files import sas_transport, stata, workbook
from tests.support.ingest import Panel

CLEAN = """date,asset,ret_next,mktcap,x
2020-01-01,1,0.01,100,1.5
2020-01-01,20,0.02,200,2.5
2020-02-01,1,0.03,110,3.5
2020-02-01,20,-0.04,190,4.5
"""
FRAME = pd.read_csv(io.StringIO(CLEAN))
STAMPS = pd.to_datetime(FRAME.date)
CELLS = [list(FRAME), *FRAME.to_numpy().tolist()]
TIDY = """permno,date,calculation_date,ret,shrout,prc,primaryexch,siccd,mktcap,mktcap_lag,exchange,industry,ret_excess
1,2020-01-01,2020-01-31,0.011,1000,20,N,3711,20,19,NYSE,Manufacturing,0.01
2,2020-01-01,2020-01-31,0.021,500,10,Q,7372,5,4,NASDAQ,Services,0.02
1,2020-02-01,2020-02-28,0.031,1000,21,N,3711,21,20,NYSE,Manufacturing,0.03
2,2020-02-01,2020-02-28,-0.299,500,7,Q,7372,3.5,5,NASDAQ,Services,-0.3
"""
CRSP = """PERMNO,MthCalDt,MthRet,MthPrc,ShrOut,MthDelFlg,x
1,2020-01-31,0.01,20,100,N,1
2,2020-01-31,0.02,10,50,N,2
1,2020-02-28,0.05,21,100,N,3
2,2020-02-28,-0.7,1,50,A,4
"""


def with_type(column, values, kind):
    table = pa.table(FRAME.drop(columns=column, errors="ignore")).append_column(column, pa.array(values).cast(kind))
    parquet.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def decimals(column):
    return [Decimal(str(value)) for value in FRAME[column]]


def first_nyse(panel):
    return panel.months[min(panel.months)].market["nyse"].tolist()


YEARS = FRAME.drop(columns="date").assign(year=2020, month=[1, 1, 2, 2])
ALIKE = {
    "words in the header": (CLEAN.replace("ret_next,mktcap", "Ret Next,Market Cap"), {}),
    "R's names": (CLEAN.replace("ret_next", "ret.next").replace("asset", "Symbol"), {}),
    "a line break in the header": (CLEAN.replace("ret_next", '"Ret\r\nNext"'), {}),
    "a line break in a sheet's header": (
        workbook({"a": [["date", "asset", "ret\nnext", "mktcap", "x"], *CELLS[1:]]}),
        {},
    ),
    "a stray quote in the title": ('"Our panel\n' + CLEAN, {}),
    "rows that describe the columns": (workbook({"a": [CELLS[0], list("月码益值因"), ["无"] * 5, *CELLS[1:]]}), {}),
    "a chosen sheet": (workbook({"old": CELLS[:2], "New": CELLS}), {"sheet": "new"}),
    "an empty row in the middle of a month": (CLEAN.replace("\n2020-02-01,1", "\n2020-02-09,1,,,\n2020-02-01,1"), {}),
    "year and month": (YEARS, {}),
    "named year and month": (YEARS.rename(columns={"year": "y", "month": "m"}), {"date": "y, m"}),
    "UTF-16": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "an encoding and a workbook": (workbook({"a": CELLS}), {"encoding": "utf-16"}),
    "+05:30": (FRAME.assign(date=STAMPS.dt.tz_localize("+05:30")), {}),
    "-03:30": (FRAME.assign(date=STAMPS.dt.tz_localize("-03:30")), {}),
    "+09:00": (FRAME.assign(date=STAMPS.dt.tz_localize("+09:00")), {}),
    "decimal ids": (with_type("asset", decimals("asset"), pa.decimal128(10, 2)), {}),
    "wide decimal ids": (with_type("asset", decimals("asset"), pa.decimal256(76, 38)), {}),
    "wide decimal returns": (with_type("ret_next", decimals("ret_next"), pa.decimal256(76, 38)), {}),
} | {
    f"SAS {form}": (
        sas_transport(FRAME.assign(date=(STAMPS - pd.Timestamp("1960")).dt.days), variable_format={"date": form}),
        {},
    )
    for form in ("MONYY7.", "YYMMN6.", "YYMON7.", "YYMMDDN8.", "MMDDYYS10.", "DATE9.")
}


@pytest.mark.parametrize("name", ALIKE)
def test_another_layout_gives_the_same_panel(read, name):
    file, fields = ALIKE[name]
    pd.testing.assert_frame_equal(read(file, **fields), read(CLEAN), check_exact=True)


@pytest.mark.parametrize("missing", ["#N/A N/A", "#N/A Field Not Applicable", "#DIV/0!", "#VALUE!"])
def test_bloombergs_and_excels_errors_are_missing(read, missing):
    np.testing.assert_array_equal(read(CLEAN.replace("2.5", missing)).x, [1.5, np.nan, 3.5, 4.5])


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "Énergie"), ("gbk", "银行")])
def test_an_encoding_is_given_and_never_guessed(refusal, encoding, label):
    old, new = (part.assign(sector=label).to_csv().encode(encoding) for part in (FRAME[:2], FRAME[2:]))
    assert "Set `encoding`" in refusal(old).detail
    assert set(Panel(old, encoding=encoding).append(new).frame().sector) == {label}
    late = FRAME[:1].assign(sector="a" * 200).to_csv(index=False)
    assert (
        "Set `encoding`" in refusal((late + late.splitlines(True)[1] * 100).encode() + b"2020-01,3,0,1,1,\xc9").detail
    )


@pytest.mark.parametrize("encoding", ["klingon", "zlib", "punycode", "a\0"])
def test_what_is_not_an_encoding_is_refused(encoding):
    with pytest.raises(ValidationError, match="is not an encoding"):
        UploadFields(encoding=encoding)


WIDE = "date,AAA,BBB,CCC\n2020-01,0.01,0.02,0.03\n2020-02,0.04,0.05,0.06\n"


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (WIDE, "wide, with a column for each asset."),
        (WIDE.removeprefix("date"), "wide, with a column for each asset."),
        (pd.read_csv(io.StringIO(WIDE), parse_dates=["date"]), "wide, with a column for each asset."),
        (workbook({"a": [["Returns"], [], *(line.split(",") for line in WIDE.split())]}), "wide"),
        ("Price,Close,Close\nTicker,A,B\nDate,,\n2020-01-01,1,2\n2020-02-01,3,4\n", "several header rows"),
        ("ticker,2020-01,2020-02,2020-03\nA,0.01,0.02,0.03\nB,0.04,0.05,0.06\n", "a column for each month"),
        (CLEAN.replace("asset,ret_next", "firm,y"), "no asset column"),
        (gzip.compress(b"RDX2\nX\n\0\0\0\2", mtime=0), "R data files are not read"),
        (b"X\n\0\0\0\3", "R data files are not read"),
        (b"ARROW1\0\0\xff", "Feather"),
        (workbook({"a": CELLS, "b": CELLS}), "Choose one with `sheet`"),
        (with_type("nested", [[Decimal(1)]] * 4, pa.list_(pa.decimal256(50, 2))), "cannot be read"),
    ],
    ids=range(12),
)
def test_a_layout_that_is_not_read_is_named(refusal, file, said):
    assert said in refusal(file, timing="same").detail


@pytest.mark.parametrize("name", ["^c.*$", "*", "a.b"])
@pytest.mark.parametrize("as_csv", [True, False])
def test_a_columns_name_is_never_a_pattern(read, name, as_csv):
    frame = FRAME.rename(columns={"x": name}).assign(cash=1.0, a="word")
    assert read(frame.to_csv() if as_csv else frame)[name].tolist() == FRAME.x.tolist()


def test_a_sas_file_takes_few_passes_however_long_it_is(read, monkeypatch):
    passed, read_xport = [], pyreadstat.read_xport

    def counting(*given, **options):
        passed.append(options.get("row_offset", 0))
        return read_xport(*given, **options)

    monkeypatch.setattr(pyreadstat, "read_xport", counting)
    monkeypatch.setattr(typed, "BATCH_CELLS", 30)
    frame = pd.DataFrame({"date": 202001, "asset": np.arange(2000), "ret_next": 0.01})
    assert len(read(sas_transport(frame))) == 2000
    assert sum(passed) < 10 * len(frame)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("permno,date,ret", "NAMEENDT DLSTDT NAMEDT SHRENDDT linkenddt ipo_date"),
        ("permno,mthcaldt,mthret", "DelistingDt DelDtPrc DelRet DelNextPrc DelPERMNO DelDivAmt DelActionType"),
        ("permno,yyyymm,ret_next", "dlstdt dlstcd delret year"),
        ("id,eom,ret_exc_lead1m", "ret_exc_wins ret_exc ret"),
    ],
)
def test_what_a_vendor_records_is_no_characteristic(header, columns):
    names = columns.split()
    row = ",".join("20201231" if "d" in name[-4:].lower() and "cd" not in name else "" for name in names)
    panel = Panel(f"{header},DelCOA,{','.join(names)}\n1,202001,0.01,0.5,{row}\n", timing="next")
    assert panel.shape.characteristics == ["DelCOA"]


def test_crsps_new_layout_drops_a_delisting_and_makes_a_market_cap(read):
    columns = ["month", "asset", "market_cap"]
    panel = read(CRSP, timing="same")
    assert panel[columns].values.tolist() == [["2020-01", "1", 2000], ["2020-01", "2", 500], ["2020-02", "1", 2100]]
    assert (panel.target[1], panel.attrs["delisting_rows"]) == (-0.7, 1)
    signals = "permno,yyyymm,x\n2,202001,1\n1,202002,1\n2,202002,1\n"
    assert read(signals, returns=CRSP, timing="same").asset.tolist() == ["2", "1"]
    assert len(read(CRSP.replace("MthRet", "ret_next"))) == 3
    assert len(read(CRSP, timing="lagged")) == 4


def test_a_panel_keeps_the_roles_that_it_was_stored_with():
    header, *rows = CRSP.splitlines(keepends=True)
    panel = Panel(header + "".join(rows[:2]), timing="same", ignore="MthPrc,ShrOut,MthDelFlg")
    panel.shape.fields = panel.shape.fields.model_copy(update={"ignore": None})
    frame = panel.append(header + "".join(rows[2:])).frame()
    assert (frame.asset.tolist(), frame.market_cap.count()) == (["1", "2", "1"], 0)


@pytest.mark.parametrize("absent", [[], ["primaryexch"]])
def test_tidy_finances_layout(absent):
    panel = Panel(pd.read_csv(io.StringIO(TIDY)).drop(columns=absent), timing="same")
    assert (panel.report.layout, panel.shape.characteristics, first_nyse(panel)) == ("tidy_finance", [], [1, 0])
    assert panel.frame()[["target", "market_cap"]][:2].values.tolist() == [[0.03, 20], [-0.3, 5]]
    assert "exchange" in panel.shape.labels


def test_a_delisting_return_is_not_added_to_an_excess_return_that_has_it(read):
    frame = pd.read_csv(io.StringIO(TIDY)).assign(dlret=[None, None, None, -0.3], dlstcd=[None, None, None, 574])
    assert read(frame, timing="same").target[:2].tolist() == [0.03, -0.3]


@pytest.mark.parametrize("name", ["ret_excess", "exret", "Excess Return"])
def test_the_excess_return_is_the_target_unless_a_risk_free_rate_is_given(name):
    frame = FRAME.rename(columns={"ret_next": "ret"}).assign(**{name: FRAME.ret_next - 0.003})
    for fields, target in (({}, name), ({"risk_free": "ff"}, "ret")):
        panel = Panel(frame, timing="next", **fields)
        assert (panel.shape.singles["return"], panel.shape.characteristics) == (target, ["x"])


def test_statas_labels_hide_no_code_and_may_repeat():
    codes = {"exchcd": [1, 3, 1, 3], "shrcd": [10, 11, 10, 73], "sector": [1, 2, 1, 3]}
    labels = {
        "exchcd": {1: "Big Board", 3: "Nasdaq"},
        "shrcd": {10: "Common", 11: "Common", 73: "Fund"},
        "sector": {1: "Other", 2: "Other"},
    }
    file = stata(FRAME.rename(columns={"asset": "permno"}).assign(**codes), value_labels=labels)
    for where in ("shrcd in (10, 11)", "shrcd = Common"):
        panel = Panel(file, where=where, labels="sector")
        assert first_nyse(panel) == [1, 0]
        assert panel.frame()[["sector", "shrcd"]].values.tolist() == [["Other", "Common"]] * 3


def test_a_column_of_exchanges_with_no_nyse_stock_is_flagged():
    assert "marks no stock as NYSE" in Panel("permno,date,ret_next,exchcd\n1,202001,0,Big Board\n").report.warnings[0]
