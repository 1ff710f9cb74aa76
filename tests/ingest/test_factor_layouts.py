"""Factor files as their publishers write them."""

import numpy as np
import pandas as pd
import pytest

from crosscut.factors.schemas import FactorFields, is_risk_free
from crosscut.ingest.factors import CheckedFactors, read_factors
from crosscut.ingest.forms.containers import Upload
from crosscut.problems import ProblemError
from crosscut_engine.months import format_month
from tests.support.files import as_bytes, stata, workbook

MONTHS = pd.period_range("2010-01", periods=26, freq="M")
PERCENT = pd.DataFrame(np.random.default_rng(0).normal(0.5, 4, (26, 2)).round(2), columns=["MKT", "SMB"])
DECIMAL = (PERCENT / 100).round(4)
RATES = np.linspace(0.1, 0.35, 26).round(2)


def dated(frame=DECIMAL, form="%Y-%m", name="date"):
    return pd.concat([pd.Series(MONTHS.strftime(form), name=name), frame], axis=1)


def csv(frame, **options):
    return frame.to_csv(**{"index": False} | options)


BLOCK = csv(dated(PERCENT, "%Y%m", ""))
FRENCH = "This file was created by us using the 201202 CRSP database.\n\n  Value Weighted Returns -- Monthly\n" + BLOCK
AQR = [
    ["Made-up factors"],
    [],
    [None, "COUNTRIES"],
    ["DATE", "MKT", "SMB"],
    *dated(form="%m/28/%Y").to_numpy().tolist(),
]
LONG = dated().melt("date", var_name="name", value_name="ret").assign(location="usa", freq="monthly", n_stocks=500)
YEARS = pd.DataFrame({"year": MONTHS.year, "month": MONTHS.month})
IN_PERCENT = {"unit": "percent"}
LAYOUTS = {
    "French's portfolios": (f"{FRENCH}\n\n  Equal Weighted -- Monthly\n{csv(dated(-PERCENT, '%Y%m', ''))}", {}),
    "French's, under a title": ("Our copy\n" + FRENCH + "\n Annual\n,MKT,SMB\n2010,1.5,2.5\n\nCopyright 2012\n", {}),
    "French's, with no preamble": (BLOCK + ",,\nAnnual Factors:,,\n,MKT,SMB\n2010,7.5,1\n", IN_PERCENT),
    "years after an empty row": (BLOCK + "\n2010,7.5,1\n", IN_PERCENT),
    "a note at the end": (csv(dated()) + "Source: ours\n", {}),
    "year and month": (csv(YEARS.join(PERCENT)), IN_PERCENT),
    "year and month as floats": (csv(YEARS.astype(float).join(PERCENT)), IN_PERCENT),
    "a line of spaces": (csv(dated()).replace("\n2011-01", "\n  \n2011-01"), {}),
    "named year and month": (YEARS.set_axis(["y", "m"], axis=1).join(DECIMAL), {"date": "y,m"}),
    "a date and its parts": (csv(dated(YEARS.join(PERCENT))), IN_PERCENT),
    "ids and counts": (csv(dated().assign(permno=7, series_id=3, n_stocks=500, Quarter=1)), {}),
    "a text column": (csv(dated().assign(frequency="monthly")), {}),
    "an ignored column": (csv(dated().assign(cpi=210.5)), {"ignore": "CPI"}),
    "JKP": (csv(LONG.sample(frac=1, random_state=0).sort_values("name")), {}),
    "JKP in Parquet": (LONG, {}),
    "JKP in Stata": (stata(LONG.astype({"name": "category"})), {}),
    "AQR": (workbook({"QMJ": AQR, "Sources": [["Ours"]]}), {}),
    "one of AQR's sheets": (workbook({"MKT": AQR[:6], "QMJ": AQR}), {"sheet": "qmj"}),
    "AQR, with no name for the date": (workbook({"a": [*AQR[:3], [None, "MKT", "SMB"], *AQR[4:]]}), {}),
    "comments and tabs": (
        "% Ours\n%\n% " + csv(dated(form="%Y%m", name="Month"), sep="\t").replace("\n2011", "\t\n2011"),
        {},
    ),
    "month first": (csv(dated(form="%m/1/%Y")), {}),
    "day first": (csv(dated(form="1/%m/%Y")), {}),
    "R": (csv(dated(form="%Y.%m", name="ym"), index=True, quoting=2), {"date": "ym"}),
    "R, through a spreadsheet": (csv(dated(form="%Y.%m").astype({"date": float})), {}),
    "cp1252": (("Données\n" + csv(dated())).encode("cp1252"), {"encoding": "cp1252"}),
}


@pytest.fixture
def read(tmp_path):
    def read(file, stored=None, **fields):
        (tmp_path / "file").write_bytes(as_bytes(file))
        return read_factors(Upload(tmp_path / "file"), FactorFields(**fields), stored)

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_factors(read, layout):
    factors = read(LAYOUTS[layout][0], **LAYOUTS[layout][1])
    assert (format_month(factors.first_month), factors.columns) == ("2010-01", ["MKT", "SMB"])
    np.testing.assert_allclose(factors.values, DECIMAL)
    several = "The file has several monthly tables. Only the first was read, under 'Value Weighted Returns -- Monthly'."
    assert factors.warnings == [several] * (layout == "French's portfolios")


def test_the_q_factors_need_no_fields(read):
    factors = read(csv(YEARS.assign(R_F=RATES, R_MKT=PERCENT.MKT)))
    np.testing.assert_allclose(factors.values, np.column_stack([RATES / 100, DECIMAL.MKT]))
    assert list(map(is_risk_free, factors.columns)) == [True, False]


def test_a_long_file_of_several_countries_has_a_factor_for_each(read):
    factors = read(pd.concat([LONG, LONG.assign(location="gbr", ret=-LONG.ret)[1:]]))
    assert factors.columns == ["usa_MKT", "usa_SMB", "gbr_MKT", "gbr_SMB"]
    np.testing.assert_allclose(factors.values[:, 2], [np.nan, *-DECIMAL.MKT[1:]])


def test_minus_99_is_missing(read):
    assert np.isnan(read("date,a\n2010-01,-99\n2010-02,0.01\n").values[0, 0])


def changed(first, columns=PERCENT.columns):
    return dated(
        PERCENT.assign(**{name: PERCENT[name].where(PERCENT.index >= first, DECIMAL[name]) for name in columns})
    )


@pytest.mark.parametrize(
    ("file", "fields", "said"),
    [
        (dated(pd.DataFrame({"RF": RATES})), {}, "risk-free rate looks like percent"),
        (dated().assign(risk_free=RATES), {}, "risk-free rate looks like percent"),
        (dated().assign(RF=0.01), {}, "risk-free rate looks like percent"),
        (changed(14), IN_PERCENT, "larger from 2011-03"),
        (changed(14, ["SMB"]), {}, "'SMB' has returns that are about"),
        (dated(PERCENT).assign(t=range(26)), IN_PERCENT, "'t' holds counts, codes or levels"),
        (dated(PERCENT).assign(cpi=210.5), IN_PERCENT, "'cpi' holds counts, codes or levels"),
        (dated(), {"ignore": "HML"}, "'HML' is named by a field"),
        (pd.concat([LONG, LONG[:1]]), {}, "'MKT' has a second row for '2010-01'"),
        (LONG.assign(name=LONG.name.mask(LONG.index == 3, "MKT.")), {}, "Spell each in one way"),
        (csv(LONG) + ",,0.5,Total,,\n", {}, "the date is missing"),
        (workbook({"MKT": AQR, "QMJ": AQR}), {}, "'MKT', 'QMJ'. Choose one with `sheet`"),
        (workbook({"MKT": AQR}), {"sheet": "QMJ"}, "no sheet 'QMJ'"),
        (csv(dated()[:9]) + "More\n" + csv(dated()[9:]), {}, "row 10"),
        (csv(dated()) + "20123,0.01,0.01\n", {}, "'20123' is not a date"),
        ("date,a\n" + "".join(f"1/{day}/2020,0.01\n" for day in (2, 3, 6, 7, 8, 9, 10)), {}, "day or its month first"),
    ],
    ids=range(16),
)
def test_a_file_that_would_give_wrong_factors_is_refused(read, file, fields, said):
    with pytest.raises(ProblemError, match=said):
        read(file, **fields)


@pytest.mark.parametrize(
    ("frame", "said"),
    [
        (pd.DataFrame({"RF": 12 * RATES}), "looks like an annual rate"),
        (PERCENT.assign(RF=RATES / 100), "'RF' looks like decimals"),
        (PERCENT.assign(SMB=DECIMAL.SMB), "'SMB' looks like decimals"),
    ],
    ids=range(3),
)
def test_a_doubtful_unit_is_flagged(read, frame, said):
    (warning,) = read(dated(frame), unit="percent").warnings
    assert said in warning


def test_a_column_that_is_stored_as_a_factor_is_still_read(read):
    stored = CheckedFactors(0, ["year", "MKT"], np.zeros((1, 2)), "percent")
    assert read("date,year,MKT\n2020-01,2020,1.5\n", stored).columns == stored.columns
