"""A bad file is refused by column and row."""

import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscut.ingest.forms.containers import Upload
from crosscut.ingest.panel import Delivery, read_panel
from crosscut.ingest.schemas import UploadFields
from crosscut.limits import Limits
from crosscut.problems import ProblemError
from tests.support.files import workbook, zipped

HEADER = "date,asset,ret_next,half_spread,x\n"
ROWS = "2020-01-31,a,0.01,0.001,1\n2020-01-31,b,0.02,0.001,2\n2020-02-29,a,0.03,0.001,3\n"
SHEET = [line.split(",") for line in (HEADER + ROWS).splitlines()]


@pytest.mark.parametrize(
    ("row", "column", "said"),
    [
        ("2020-02-29,b,0.01,0.001,oops", "x", "'oops' is not a number"),
        ('2020-02-29,b,0.01,0.001,"1,5"', "x", "'1,5' is not a number"),
        ("2020-02-29,b,0.01,0.001,1e60", "x", "beyond the limit"),
        ("2020-02-29,b,C,0.001,4", "ret_next", "'C' is not a number"),
        ("2020-02-29,b,-66,0.001,4", "ret_next", "far more than 100%"),
        ("2020-02-29,b,inf,0.001,4", "ret_next", "not a return"),
        ("2020-02-29,b,0.01,25,4", "half_spread", "0.0025"),
        ("2020-02-30,b,0.01,0.001,4", "date", "'2020-02-30' is not a date"),
        ("2/29/20,b,0.01,0.001,4", "date", "four-digit year"),
        (",b,0.01,0.001,4", "date", "missing"),
        ("2020-02-29,,0.01,0.001,4", "asset", "missing"),
        (f"2020-02-29,{'b' * 65},0.01,0.001,4", "asset", "64 bytes"),
        ("2020-02-29,a,0.03,0.001,4", "x", "'a' has duplicate rows for 2020-02: row 3"),
        ("2020-02-28,a,0.03,0.001,3", "date", "daily"),
        ("2020-02-29,b,0.01", None, "has 3"),
        ("2020-02-29,b,0.01,0.001,4,5", None, "has 6"),
    ],
)
def test_a_bad_row_is_named(refusal, row, column, said):
    problem = refusal(f"A title\n{HEADER}{ROWS}{row}\n")
    assert (problem.column, problem.row) == (column, 4)
    assert said in problem.detail
    assert "line 6" in problem.detail


@pytest.mark.parametrize("blank", ["", " ", ",,,,", ",,"])
def test_empty_lines_count_towards_a_rows_number(refusal, blank):
    assert refusal(f"{HEADER}{blank}\n{ROWS}{blank}\n2020-02-29,b,0.01,0.001,oops\n").row == 6


@pytest.mark.parametrize(
    ("file", "fields", "said"),
    [
        ("", {}, "empty"),
        (HEADER, {}, "no rows"),
        (b"PAR1 cut short", {}, "cannot be read"),
        (gzip.compress((HEADER + ROWS).encode(), mtime=0)[:-12], {}, "cannot be read"),
        ((HEADER + ROWS).encode("utf-16"), {}, "UTF-8"),
        (b"PK\x03\x04", {}, "cannot be read"),
        (b"<stata_dta> cut short", {}, "cannot be read"),
        (b"HEADER RECORD*******LIBRARY", {}, "cannot be read"),
        (zipped({"a.csv": HEADER + ROWS, "b.csv": HEADER + ROWS}), {}, "2 files: 'a.csv', 'b.csv'"),
        (workbook(dict.fromkeys(["US", "UK"], SHEET)), {}, "2 sheets of data: 'US', 'UK'"),
        (workbook({"US": [*SHEET, ["2020-02", "b", 0.01, 0.001, "oops"]]}), {}, "row 4 (line 5 of the file): 'oops'"),
        ('date,asset,ret_next,x\n2020-01,a,,"1,234"\n', {}, "'1,234' is not a number"),
        (HEADER.replace("asset", "firm") + ROWS, {}, "`asset` field. The header has 'date', 'firm'"),
        (HEADER.replace(",x", ",DATE") + ROWS, {}, "twice"),
        (HEADER + ROWS, {"market_cap": "me"}, "'me' is named by the `market_cap` field"),
        (HEADER + ROWS, {"characteristics": "x,ret_next"}, "is the return column"),
        (HEADER.replace("ret_next", "ret") + ROWS, {}, "Set `timing`"),
        ("date,asset,ret,return,x\n" + ROWS, {"timing": "next"}, "could be 'ret' or 'return'"),
        (HEADER + "01/02/2020,a,0.01,0,1\n01/03/2020,a,0.01,0,1\n", {}, "day or its month first"),
        (HEADER + "31/01/2020,a,0.01,0,1\n02/29/2020,a,0.01,0,1\n", {}, "does not order day and month"),
        (HEADER + '2020-01,a,0.01,0,"1,5"\n2020-01,b,0.02,0,"2,5"\n', {}, "'1,5' is not a number"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else str(value)[:20],
)
def test_a_bad_file_is_explained(refusal, file, fields, said):
    assert said in refusal(file, **fields).detail


def test_identical_rows_collapse_and_are_counted(read):
    panel = read(HEADER + (ROWS + "2020-02-29,b,,,\n") * 3)
    assert (len(panel), panel.attrs["duplicate_rows"]) == (4, 8)


def test_a_market_cap_that_is_not_positive_is_missing_and_counted(read):
    panel = read("date,asset,ret_next,mktcap,x\n2020-01,a,0,5,1\n2020-01,b,0,0,1\n2020-01,c,0,-3,1\n2020-01,d,0,,1\n")
    np.testing.assert_array_equal(panel.market_cap, [5, np.nan, np.nan, np.nan])
    assert panel.attrs["missing_market_caps"] == 3


@given(st.integers(0, len(HEADER + ROWS)), st.integers(0, 3), st.text(',;"\n\r\t\0 -.e1x%(é', max_size=4))
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, at, cut, noise):
    text = HEADER + ROWS
    try:
        outcome = len(read(text[:at] + noise + text[at + cut :]))
    except ProblemError as error:
        outcome = error.problem.status
    assert outcome in (1, 2, 3, 422)


@pytest.mark.parametrize("pack", [lambda text: gzip.compress(text.encode()), lambda text: zipped({"a.csv": text})])
def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, pack):
    (tmp_path / "file").write_bytes(pack(HEADER + ROWS * 1000))
    with pytest.raises(ProblemError, match="CROSSCUT_MAX_UNPACKED_BYTES"):
        read_panel(Delivery(Upload(tmp_path / "file", Limits(max_unpacked_bytes=10_000)), UploadFields()))
