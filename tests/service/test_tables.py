"""Pages, formats and filters."""

import csv
import io

import pandas as pd
import pytest

PER_ASSET = ["ols/sensitivities", "network/sensitivities", "network/forecasts", "deep/weights"]


@pytest.mark.parametrize("path", ["network/premia", "network/premia/summary", "deep/returns", *PER_ASSET[1:]])
def test_pages_csv_and_parquet_hold_the_same_rows(api, path):
    months = {"from": "2015-10", "to": "2016-03"}
    whole, rows = api.table(path, **months), []
    page = api.get(f"/v1/models/{path}", params=months | {"limit": len(whole) // 3 - 1}).json()
    while rows.extend(page["data"]) or page["next"]:
        assert "version=1" in page["next"]
        page = api.get(page["next"]).json()
    assert (page["meta"]["rows"], page["meta"]["version"], page["meta"]["panel_version"]) == (len(whole), 1, 1)
    text = api.get(f"/v1/models/{path}", params=months | {"format": "csv"}).text
    for other in (
        pd.DataFrame(rows),
        pd.read_csv(io.StringIO(text), dtype={"asset": str}),
    ):
        pd.testing.assert_frame_equal(
            other.astype(whole.dtypes).fillna(0), whole.fillna(0), check_dtype=False, rtol=1e-7
        )


@pytest.mark.parametrize("path", PER_ASSET)
def test_an_assets_history_is_its_rows_of_every_month(api, path):
    whole = api.history(path)
    for asset in (whole.asset.min(), whole.asset.max(), whole.asset.value_counts().idxmin()):
        expected = whole[whole.asset == asset].reset_index(drop=True)
        pd.testing.assert_frame_equal(api.table(path, asset=asset), expected, check_exact=True)


@pytest.mark.parametrize("path", ["ols/premia", "deep/returns", *PER_ASSET])
def test_a_span_with_no_results_is_an_empty_table(api, path):
    assert api.get(f"/v1/models/{path}", params={"to": "1990-01"}).json()["data"] == []
    assert list(api.table(path, to="1990-01")) == list(api.table(path))


@pytest.mark.parametrize("path", ["deep/returns", "ols/premia", "pooled/premia", *PER_ASSET])
def test_a_month_with_no_results_is_refused(api, path):
    assert api.get(f"/v1/models/{path}", params={"month": "1990-01"}).status_code == 404


@pytest.mark.parametrize("asset", ["1000", "100011", "' OR 1=1 --", "é" * 100])
def test_an_unknown_asset_has_no_rows(api, asset):
    assert api.table("deep/weights", asset=asset).empty


def test_users_text_stays_text(api, frame):
    odd = ["=1+1", "@SUM(A1)", "-2+3", '"a",b', "001004", "NA", "Ünï", "-5"]
    panel = frame[frame.date <= "2010-12"].rename(columns={"value": "=cmd", "size": "^.*$"})
    api.upload("odd", panel.replace({"asset": dict(zip(panel.asset[-8:], odd, strict=True))}))
    api.fit("odd", "odd", kind="premia", estimator="ols")
    for asset in odd:
        (row,) = api.get("/v1/models/odd/sensitivities", params={"asset": asset}).json()["data"]
        assert (row["asset"], "=cmd" in row, "^.*$" in row) == (asset, True, True)
    header, *rows = csv.reader(io.StringIO(api.get("/v1/models/odd/sensitivities?format=csv").text))
    assert "'=cmd" in header
    assert {row[1] for row in rows} >= {"'=1+1", "'@SUM(A1)", "'-2+3", *odd[3:]}
