"""The layouts of well-known sources, a second file of returns, `where` and the risk-free rate."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pydantic import ValidationError

from crosscut.ingest.schemas import UploadFields
from crosscut_engine.months import parse_month
from tests.support.ingest import Panel

NAN = np.nan
# 2 delists in March with both returns, 3 with only a delisting return, and 4 with an unknown one. 5 is a fund.
CRSP_OLD = """PERMNO,date,SHRCD,EXCHCD,PRC,RET,DLRET,SHROUT,RETX
1,20200131,10,1,-20,C,,100,C
2,20200131,11,3,10,0.01,,50,0.01
3,20200131,11,2,5,0.02,,10,0.02
4,20200131,11,2,6,0.02,,10,0.02
5,20200131,73,4,9,0.02,,10,0.02
1,20200228,10,1,21,0.05,,100,0.05
2,20200228,11,3,4,-0.6,,50,-0.6
3,20200228,11,2,,-99,,10,-99
4,20200228,11,2,7,B,,10,B
5,20200228,73,4,9,0.0,,10,0.0
1,20200331,10,1,22,0.03,A,100,0.03
2,20200331,11,3,2,-0.5,-0.3,50,-0.5
3,20200331,11,2,,-66,-1,10,-66
4,20200331,11,2,7,0.01,-55,10,0.01
"""
CRSP_NEW = """PERMNO,PrimaryExch,MthCalDt,MthCap,MthRet,MthRetx,MthPrevCap,YYYYMM
1,N,2020-01-31,2000,0.01,0.01,1980,202001
2,Q,2020-01-31,500,0.02,0.02,490,202001
1,N,2020-02-28,2100,0.05,0.04,2000,202002
1,N,2020-02-28,2100,0.05,0.04,2000,202002
2,Q,2020-02-28,,-0.9,-0.9,500,202002
"""
OSAP = """permno,yyyymm,BM,DelCOA,Mom12m
1,202001,0.5,,
2,202001,,,0.1
9,202001,1,,
1,202002,0.6,,0.2
2,202002,,0.3,
3,202002,0.7,,
2,202003,,,0.3
"""
GKX = """permno,DATE,mvel1,beta,sic2,RET
1,20200131,16100.0,1.1,37.0,0.01
2,20200131,1960.0,,,C
1,20200228,16261.0,1.2,37.0,-0.02
"""
JKP = """id,date,eom,size_grp,gvkey,permno,iid,excntry,crsp_exchcd,sic,me,ret,ret_exc,ret_exc_lead1m,be_me,ret_12_1
1,2020-01-30,2020-01-31,large,001004,1,01,USA,1,3711,900,0.011,0.01,0.02,0.5,0.3
300,2020-01-31,2020-01-31,micro,200001,,01W,GBR,,2834,12,0.031,0.03,-0.04,1.5,-0.1
"""


def characteristics(frame):
    return [name for name, role in frame.attrs["columns"].items() if "characteristic" in role]


def nyse(panel, month):
    return panel.months[parse_month(month)].market["nyse"]


def test_crsps_old_layout():
    panel = Panel(CRSP_OLD, timing="same")
    frame = panel.frame().set_index(["month", "asset"])
    assert_allclose(frame.target["2020-01"], [0.05, -0.6, NAN, NAN, 0])
    assert_allclose(frame.target["2020-02"], [0.03, 0.5 * 0.7 - 1, -1, 0.01, NAN])
    assert frame.loc["2020-03"].index.tolist() == ["1"]
    assert_allclose(frame.market_cap["2020-01"], [2000, 500, 50, 60, 90])
    assert_allclose(nyse(panel, "2020-01"), [1, 0, 0, 0, 0])
    assert (panel.shape.characteristics, panel.shape.labels) == ([], ["SHRCD"])
    report = panel.report
    assert (report.layout, report.delisting_rows, report.coded_returns, report.missing_market_caps) == (
        "crsp_old",
        3,
        4,
        1,
    )


@pytest.mark.parametrize("code", [*"ABCDE", ".B", -44, -55, -66.0, -77, -88, -99])
def test_each_of_crsps_codes_is_a_missing_return(read, code):
    assert_allclose(read(f"PERMNO,date,RET\n1,202001,{code}\n2,202001,-0.05\n", timing="lagged").target, [NAN, -0.05])


@pytest.mark.parametrize("permno", ["10000", "10000.0", '"10,000"', "10.000", "10 000"])
def test_a_permno_is_a_whole_number_however_it_is_formatted(read, permno):
    assert read(f"PERMNO,date,RET\n{permno},202001,0.01\n", timing="same").asset.tolist() == ["10000"]


def test_a_delisting_code_settles_which_rows_are_delistings(read):
    file = "PERMNO,date,RET,DLRET,DLSTCD\n1,202001,0.01,0,\n2,202001,0.01,,574\n3,202001,0.01,A,100\n"
    assert read(file, timing="same").asset.tolist() == ["1", "3"]


def test_crsps_new_layout():
    panel = Panel(CRSP_NEW, timing="same")
    assert_allclose(panel.frame()[["target", "market_cap"]], [[0.05, 2000], [-0.9, 500], [NAN, 2100], [NAN, NAN]])
    assert_allclose(nyse(panel, "2020-01"), [1, 0])
    assert (panel.report.layout, panel.report.duplicate_rows, panel.shape.characteristics) == ("crsp", 1, [])


def test_gu_kelly_and_xius_layout(read):
    frame = read(GKX, timing="lagged")
    assert (frame.month.tolist(), characteristics(frame)) == (["2019-12", "2019-12", "2020-01"], ["mvel1", "beta"])
    assert_allclose(frame[["target", "market_cap"]], [[0.01, 16100], [NAN, 1960], [-0.02, 16261]])
    assert (frame.attrs["columns"]["sic2"], frame.sic2[0]) == ("label", "37")
    ranked = GKX.replace("16100.0", "0.9").replace("1960.0", "0.1").replace("16261.0", "0.8")
    assert read(ranked, timing="lagged").market_cap.isna().all()


@pytest.mark.parametrize(("file", "usual"), [(GKX, "lagged"), (CRSP_OLD, "same"), (CRSP_NEW, "same")], ids=range(3))
def test_a_known_layout_suggests_its_timing_and_never_assumes_it(refusal, file, usual):
    assert f"usually `{usual}`" in refusal(file).detail


def test_jkps_layout_needs_no_fields(refusal):
    panel = Panel(JKP)
    assert (panel.shape.characteristics, panel.shape.labels) == (["be_me", "ret_12_1"], ["excntry", "sic", "size_grp"])
    assert (panel.report.columns["eom"], panel.frame().asset.tolist()) == ("date", ["1", "300"])
    assert_allclose(panel.frame()[["target", "market_cap"]], [[0.02, 900], [-0.04, 12]])
    assert_allclose(nyse(panel, "2020-01"), [1, NAN])
    assert Panel(JKP, asset="permno", where="excntry = USA").frame().asset.tolist() == ["1"]
    assert "excess returns already" in refusal(JKP, risk_free="ff").detail


def test_signals_and_a_second_file_of_returns(read):
    frame = read(OSAP, returns=CRSP_OLD, timing="same")
    assert (frame.asset.tolist(), characteristics(frame)) == (list("129123"), ["BM", "DelCOA", "Mom12m"])
    # 3 has no signals in March, and still gets March's return.
    assert_allclose(frame.target, [0.05, -0.6, NAN, 0.03, -0.65, -1])
    assert_allclose(frame.market_cap, [2000, 500, NAN, 2100, 200, NAN])
    assert (frame.attrs["returns_file"]["layout"], frame.attrs["delisting_rows"]) == ("crsp_old", 1)
    assert read(OSAP, returns=CRSP_OLD, timing="same", where="shrcd = 11").asset.tolist() == list("223")


def test_lagged_rows_take_market_data_from_the_month_that_they_are_known_in(read):
    frame = read("permno,date,x\n1,202002,1\n", returns=CRSP_NEW, timing="lagged")
    assert frame[["month", "target", "market_cap"]].values.tolist() == [["2020-01", 0.05, 2000]]


@pytest.mark.parametrize(
    ("returns", "said"),
    [
        (None, "send a second file as `returns`"),
        ("permno,date,ret\n1,202002,oops\n", "In the `returns` file: Column 'ret', row 1"),
        ("permno,date,ret\n001,202002,0.01\n", "it has '001' from 2020-02"),
    ],
)
def test_a_bad_second_file_is_explained(refusal, returns, said):
    assert said in refusal(OSAP, returns=returns, timing="same").detail


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        *((form, "1234") for form in ("shrcd in (10, 11)", "SHRCD=10,11", "shrcd in 10,11", "shrcd IN [10,11]")),
        *((form, "1234") for form in ("shrcd != 73", "shrcd not in (73)", "shrcd<20")),
        ("shrcd in (10, 11) and abs(prc) >= 6", "124"),
        ("exchcd == 2; prc > 5", "4"),
        ("permno in ('1', \"03\")", "1"),
    ],
)
def test_where_keeps_some_rows(read, where, kept):
    assert "".join(read(CRSP_OLD, timing="same", where=where).query("month == '2020-01'").asset) == kept


def test_a_stock_that_drops_out_of_where_keeps_the_return_that_took_it_out(read):
    frame = read(CRSP_OLD, timing="same", where="abs(prc) >= 10")
    assert frame[["asset", "target"]].values.tolist()[:3] == [["1", 0.05], ["2", -0.6], ["1", 0.03]]
    assert frame.attrs["excluded_rows"] == 10


def test_where_can_choose_between_two_rows_for_one_asset_and_month(read):
    file = "date,asset,ret_next,main,x\n2020-01,a,0.01,0,1\n2020-01,a,0.02,1,2\n2020-01,a,0.03,0,3\n"
    assert read(file, where="main = 1")[["target", "x"]].values.tolist() == [[0.02, 2]]


@pytest.mark.parametrize("where", ["shrcd", "shrcd = 10 or shrcd = 11", "prc > 1,5", "prc > low", "shrcd = 10 11"])
def test_a_where_that_is_unclear_is_refused(where):
    with pytest.raises(ValidationError, match="`where`"):
        UploadFields(where=where)


@pytest.mark.parametrize(
    ("where", "said"), [("code = 10", "named by the `where` field"), ("shrcd = 12", "No row meets")]
)
def test_a_where_that_fits_nothing_is_refused(refusal, where, said):
    assert said in refusal(CRSP_OLD, timing="same", where=where).detail


@pytest.mark.parametrize(
    ("timing", "expected"), [("next", [0.008, 0.017]), ("lagged", [0.009, 0.018]), ("same", [0.018, NAN])]
)
def test_the_risk_free_rate_is_that_of_the_month_that_the_return_was_earned_in(read, timing, expected):
    earned = {"2020-01": 0.001, "2020-02": 0.002, "2020-03": 0.003}
    rates = {parse_month(month) - 1: rate for month, rate in earned.items()}
    frame = read("date,asset,ret,x\n2020-01,a,0.01,1\n2020-02,a,0.02,1\n", timing=timing, rate=rates.get)
    assert_allclose(frame.target, expected)


def test_the_report_has_coverage_by_month_and_by_characteristic(read):
    report = read(OSAP, returns=CRSP_NEW, timing="same").attrs
    by_month = pd.DataFrame(report["coverage_by_month"])
    assert by_month.values.tolist() == [
        ["2020-01", 3, 2, 2, 0.3333],
        ["2020-02", 3, 0, 1, 0.4444],
        ["2020-03", 1, 0, 0, 0.3333],
    ]
    assert list(report["coverage_by_characteristic"][1].values()) == ["DelCOA", 0.1429, "2020-02", "2020-02"]
