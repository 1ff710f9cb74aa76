"""The Python client, against the real service."""

import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from crosscut.client import Client, CrosscutError, JobError, RequestError
from crosscut.commands.processes import Processes
from crosscut.commands.supervising import SupervisingClient
from tests.support.results import same

pytestmark = pytest.mark.usually_on("embedded")


@pytest.fixture
def client(api):
    with Client(str(api.base_url), api.key) as client:
        yield client


@pytest.fixture
def year(frame):
    return frame[frame.date <= "2010-12"]


@pytest.mark.parametrize(
    ("method", "path", "query"),
    [
        ("premia", "network/premia", {"band": "newey_west", "characteristic": ["value", "size"], "by": "size"}),
        ("summary", "ols/premia/summary", {"lags": 0}),
        ("sensitivities", "network/sensitivities", {"from": "1900-01"}),
        ("forecasts", "ols/forecasts", {"asset": "10200"}),
        ("weights", "deep/weights", {}),
        ("returns", "deep/returns", {"cost": 0.001}),
        ("performance", "deep/performance", {"compare": "linear"}),
    ],
)
def test_a_frame_holds_what_json_does(api, client, method, path, query):
    reply = api.get(f"/v1/models/{path}", params=query).json()
    keywords = {name.replace("from", "from_"): value for name, value in query.items()}
    found = getattr(client, method)(path.partition("/")[0], **keywords)
    expected = pd.DataFrame(reply["data"]).astype(found.dtypes)
    assert (len(found), found.attrs) == (len(reply["data"]), reply["meta"])
    pd.testing.assert_frame_equal(*(each.astype(object).where(each.notna(), None) for each in (found, expected)))
    polars = getattr(Client(str(api.base_url), api.key, frames="polars"), method)(path.partition("/")[0], **keywords)
    same(polars.to_pandas(), found)


FORMS = {
    "path": lambda rows, file: rows.to_csv(file, index=False) or file,
    "polars": lambda rows, _: pl.from_pandas(rows),
    "lazy": lambda rows, _: pl.from_pandas(rows).lazy(),
    "indexed": lambda rows, _: rows.set_index(["date", "asset"]),
    "index-and-column": lambda rows, _: rows.set_index("date", drop=False),
    "periods": lambda rows, _: rows.assign(date=pd.PeriodIndex(rows.date, freq="M")).set_index("date"),
    "zoned": lambda rows, _: rows.assign(date=pd.to_datetime(rows.date).dt.tz_localize("Asia/Tokyo")),
    "categories": lambda rows, _: rows.astype({"date": "category", "industry": "category", "asset": int}),
    "shuffled": lambda rows, _: rows.sample(frac=1, random_state=0).convert_dtypes(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_as_users_hold_it_gives_the_same_panel(api, client, year, form, tmp_path):
    client.upload(form, FORMS[form](year, tmp_path / "my panel.csv"), labels=pd.Index(["industry"]))
    assert client.fit(form, form, kind="premia", estimator="ols")["result"]["reused_windows"] == 1
    same(client.forecasts(form), api.table("ols/forecasts", month="2010-12"))
    client.delete("models", form)
    client.delete("panels", form)


def test_the_monthly_cycle(client, frame, year, tmp_path):
    client.upload("cycle", year.rename(columns={"ret_next": "r"}), return_="r", timing="next")
    client.fit("cycle", "cycle", {"kind": "premia"}, estimator="ols")
    month = frame[frame.date == "2011-01"].rename(columns={"ret_next": "r"}).assign(value=lambda rows: 100 * rows.value)
    with pytest.warns(UserWarning, match="'value'"):
        appended = client.append("cycle", month, idempotency_key="january")
    assert client.append("cycle", month, idempotency_key="january", wait=False) == appended
    assert client.wait(client.refit("cycle", wait=False))["result"]["version"] == 2
    same(client.score("cycle", month)[["month", "asset", "forecast"]], client.forecasts("cycle"))
    client.pin("cycle", 1)
    with pytest.warns(UserWarning, match="Version 1 of 'cycle' is out of date"):
        assert set(client.forecasts("cycle").month) == {"2010-12"}
    assert client.versions("models", "cycle").served.tolist() == [True, False]
    client.unpin("cycle")
    assert client.describe("models", "cycle")["version"] == 2
    assert client.jobs(subject="/v1/models/cycle").state.tolist() == ["succeeded"] * 2
    assert client.coverage("cycle").month.max() == "2011-01"
    client.export("cycle", tmp_path / "model.zip")
    assert (tmp_path / "model.zip").read_bytes().startswith(b"PK")


def test_analyses_trades_and_pages(api, client):
    tables = client.analyse("ols", "universe", by=None, from_="2015-01")
    assert (list(tables), tables["groups"].month.min()) == (["groups", "changes"], "2015-01")
    weights = client.weights("deep")
    for holdings in (weights, weights.set_index("asset").weight, dict(zip(weights.asset, weights.weight, strict=True))):
        assert client.trades("deep", holdings, cost=0.01).trade.abs().max() == 0
    assert [row["name"] for row in client.transport.rows(["models"], limit=1)] == client.listing("models").name.tolist()
    assert len(Client(str(api.base_url), api.key, frames="polars").jobs()) >= 5


def test_changing_a_frame_does_not_change_the_next(api, client):
    for _ in range(3):
        weights = client.weights("deep")
        same(weights, api.table("deep/weights"))
        weights.loc[:, "weight"], weights.attrs["spec"]["kind"] = 0.0, weights.attrs["spec"]["kind"] + "!"
    assert weights.attrs["spec"]["kind"] == "policy!"


def test_errors_carry_the_services_detail(api, client, year):
    with pytest.raises(RequestError) as refused:
        client.premia("ols", bnad="rolling")
    assert (str(refused.value), refused.value.status) == (api.get("/v1/models/ols/premia?bnad=1").json()["detail"], 422)
    with pytest.raises(JobError, match="looks like percent") as failed:
        client.upload("percent", year.assign(ret_next=100 * year.ret_next))
    assert (failed.value.problem["column"], failed.value.job["state"]) == ("ret_next", "failed")
    with pytest.raises(RequestError, match="no valid key"):
        Client(str(api.base_url), "wrong").upload("refused", year)
    for name in ("..", "ols/pin", "ols?version=1", "ols#", ""):
        with pytest.raises(CrosscutError, match="name"):
            client.delete("models", name)
    with pytest.raises(CrosscutError, match="whole table"):
        client.weights("deep", limit=5)


def test_a_bar_follows_a_job(api, year, capsys, monkeypatch):
    monkeypatch.setattr("crosscut.client.progress.DELAY_SECONDS", 0)
    Client(str(api.base_url), api.key).upload("unwatched", year)
    assert capsys.readouterr().err == ""
    Client(str(api.base_url), api.key, progress=True).upload("watched", year)
    assert "upload watched: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("module", ["crosscut.client", "crosscut.commands.cli"])
def test_importing_it_loads_nothing_heavy(module):
    heavy = "{'torch', 'fastapi', 'sqlalchemy', 'celery', 'numpy', 'polars', 'pydantic'}"
    code = f"import sys, {module}; print(*{heavy} & sys.modules.keys(), end='')"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == ""


def test_an_interrupted_fit_is_resumed_and_a_finished_one_is_left(api, client):
    supervising = SupervisingClient(str(api.base_url), api.key, Processes({}), lambda: None)
    client.cancel(client.fit("resumed", "stocks", kind="premia", search={"draws": 1}, seed=77, wait=False))
    for _ in range(2):
        supervising.ensure("models", "resumed", lambda: pytest.fail("It was fitted again."))
        assert client.jobs(subject="/v1/models/resumed").state.tolist() == ["succeeded"]
