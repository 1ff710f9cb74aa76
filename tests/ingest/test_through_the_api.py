"""The fields and checks of files, as a caller of the service meets them."""

import numpy as np
import pandas as pd
import pytest

from tests.support.files import workbook
from tests.support.inline import LINEAR, OLS, inline_service, small_frame

FRAME = small_frame()
HELD = FRAME.asset[FRAME.date == FRAME.date.max()][:3].tolist()
POSITIONS = "".join(f"{asset},{weight}\n" for asset, weight in zip(HELD, (0.5, 0.3, 0.2), strict=True))


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with inline_service(f"sqlite:///{folder}/store.db", folder) as api:
        api.upload("base", FRAME)
        api.fit("base", "base", **LINEAR)
        yield api


def trades(api, file, **fields):
    return api.post("/v1/models/base/trades", files={"file": ("holdings", file)}, data=fields)


def send_factors(api, name, file, **fields):
    return api.finish(api.post(f"/v1/factors/{name}", files={"file": ("factors", file)}, data=fields))["result"]


@pytest.mark.parametrize(
    ("file", "fields"),
    [
        (f"Symbol,Weight\n{POSITIONS}", {}),
        (f"asset,weight\n{POSITIONS}Total,1.0\n", {}),
        (f"asset,weight\nGrand Total,99.99%\n{POSITIONS}", {}),
        (f"Détail\nasset,weight\n{POSITIONS}".encode("cp1252"), {"encoding": "cp1252"}),
        (
            workbook({"a": [["asset", "weight"]], "b": [row.split(",") for row in ["id,weight", *POSITIONS.split()]]}),
            {"sheet": "b"},
        ),
    ],
    ids=range(5),
)
def test_holdings_as_reports_give_them(api, file, fields):
    expected = trades(api, f"asset,weight\n{POSITIONS}").json()
    assert sum(row["current"] for row in expected["data"]) == 1
    assert trades(api, file, **fields).json() == expected


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("AAPL,0.6\nMSFT,0.4\n", "None of the holdings is among the month's assets"),
        (f"{POSITIONS}Subtotal,0.8\n", "'Subtotal' is not an asset"),
        (f"{POSITIONS}Cash,0.1\n", "what is not listed is cash"),
        (f"0{POSITIONS}", f"but has '{HELD[0]}'"),
    ],
    ids=range(4),
)
def test_holdings_that_would_be_sold_for_their_names_are_refused(api, rows, said):
    reply = trades(api, f"asset,weight\n{rows}")
    assert (reply.status_code, said in reply.json()["detail"]) == (422, True)


def test_a_risk_free_rate_by_another_name_is_no_factor_and_is_subtracted(api):
    months = pd.period_range("2010-01", periods=16, freq="M").astype(str)
    factors = pd.DataFrame({"date": months, "MKT": np.sin(range(16)) / 20, "rate": np.linspace(0.001, 0.003, 16)})
    alphas = []
    for name in ("RF", "R_F"):
        assert send_factors(api, name.lower(), factors.rename(columns={"rate": name}).to_csv())["warnings"] == []
        alphas.append(api.get("/v1/models/base/performance", params={"factors": name.lower()}).json()["data"])
    assert alphas[0] == alphas[1]
    assert api.upload("excess", FRAME, risk_free="r_f")["report"]["risk_free"] == {"r_f": 1}
    restated = factors.assign(rate=factors.rate.mask(factors.date >= "2010-05", 0.0005)).rename(columns={"rate": "R_F"})
    (warning,) = send_factors(api, "r_f/months", restated.to_csv(), restate=True)["warnings"]
    assert "changed from 2010-05, and the stored returns of 'excess' keep" in warning


def test_appended_factors_are_read_with_the_first_files_fields(api):
    first, second = (f"Données\nt,RF,cpi\n{month},3.1,210.5\n".encode("cp1252") for month in ("2020-01", "2020-02"))
    result = send_factors(api, "rates", first, date="t", ignore="cpi", encoding="cp1252", unit="percent")
    assert "annual rate" in result["warnings"][0]
    send_factors(api, "rates/months", second)
    described = api.get("/v1/factors/rates").json()
    assert (described["last_month"], described["columns"]) == ("2020-02", ["RF"])


def test_a_characteristic_named_like_a_pattern_is_served(api):
    api.upload("odd", FRAME.rename(columns={"value": "^c.*$", "size": "*"}))
    api.fit("odd", "odd", **OLS)
    for route in ("premia", "premia/summary", "sensitivities"):
        for form in ("json", "csv"):
            reply = api.get(f"/v1/models/odd/{route}", params={"format": form})
            assert (reply.status_code, "^c.*$" in reply.text) == (200, True), route
