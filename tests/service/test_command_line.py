"""The commands that call a service."""

import io
import json
import re
import shlex

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from crosscut.client import Client
from crosscut.commands.cli import app
from crosscut.commands.results import RESULTS
from tests.support.files import workbook
from tests.support.results import same
from tests.support.servers import free_port

pytestmark = pytest.mark.usually_on("embedded")
OF_A_POLICY = ("weights", "returns", "performance")


@pytest.fixture
def crosscut(api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        environment = {"CROSSCUT_URL": str(api.base_url), "CROSSCUT_API_KEY": api.key}
        done = CliRunner().invoke(app, shlex.split(line), env=environment, catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.stderr if status else done.stdout

    return run


@pytest.mark.parametrize("command", sorted(RESULTS.keys() - {"changes"}))
def test_every_result_in_every_format(api, crosscut, command):
    model = "deep" if command in OF_A_POLICY else "network"
    query = {"characteristic": "value", "month": "2015-06"} if command == "explain" else {}
    line = " ".join([command, model, *(f"--{name} {value}" for name, value in query.items())])
    path = f"{model}/{RESULTS[command].route}"
    reply = api.get(f"/v1/models/{path}", params=query).json()
    assert json.loads(crosscut(f"{line} --format json")) == {"data": reply["data"], "meta": reply["meta"]}
    assert crosscut(line) == api.get(f"/v1/models/{path}", params=query | {"format": "csv"}).text
    assert crosscut(f"{line} -o out.parquet") == ""
    same(pd.read_parquet("out.parquet"), api.table(path, **query))
    caption, header, *rows = crosscut(f"{line} --format table").splitlines()
    assert caption == f"{model}, version 1. Units: {reply['meta']['units']}."
    assert header.split()[:3] == list(reply["data"][0])[:3]
    assert len([row for row in rows if not row.startswith(("...", "This is"))]) == min(len(reply["data"]), 40)


def test_pages_of_json_are_joined_whatever_their_text_holds(api, frame):
    odd = '],"meta":{}, "next":"x"}'
    api.upload("joined", frame[frame.date <= "2010-12"].assign(asset=odd + frame.asset).rename(columns={"size": odd}))
    api.fit("joined", "joined", kind="premia", estimator="ols")
    transport, path = Client(str(api.base_url), api.key).transport, ["models", "joined", "sensitivities"]
    for query in ({"limit": 7}, {"to": "1990-01"}):
        whole = api.get("/v1/models/joined/sensitivities", params=query | {"limit": 1000}).json()
        assert json.loads(b"".join(transport.joined_pages("GET", path, query))) | {"next": None} == whole


def test_the_commands_cover_every_result_and_parameter(api):
    paths, commands = api.get("/openapi.json").json()["paths"], typer.main.get_command(app).commands
    routes = {f"/v1/models/{{name}}/{result.route}": name for name, result in RESULTS.items()}
    tables = {path for path, methods in paths.items() if "text/csv" in str(methods.get("get", {}).get("responses"))}
    assert tables - routes.keys() == {"/v1/panels/{name}/coverage", "/v1/models/{name}/analyses/{id}"}
    for path, name in routes.items():
        known = {parameter["name"] for parameter in paths[path]["get"]["parameters"]} - {"name", "limit", "offset"}
        offered = {option.name.removesuffix("_") for option in commands[name].params} - {
            "model",
            "url",
            "output",
            "rows",
        }
        assert offered == known - ({"from", "to"} if name in ("explain", "inputs", "extremes") else set()), name


def test_the_monthly_cycle(api, crosscut, frame, tmp_path):
    frame[frame.date <= "2011-12"].to_csv("all.csv", index=False)
    frame[frame.date == "2012-01"].to_csv("new.csv", index=False)
    assert "rows_read: 3000" in crosscut("upload typed all.csv --dry-run")
    assert "version: 1" in crosscut("upload typed all.csv --ignore noise_1,noise_2")
    job = crosscut("fit typed typed --kind policy network=linear utility.gamma=10 max_weight=null --no-wait").strip()
    assert "trained_windows: 1" in crosscut(f"wait {job}")
    spec = json.loads(crosscut("describe models typed --json"))["spec"]
    assert (spec["utility"]["gamma"], spec["max_weight"]) == (10, None)
    assert "version: 2" in crosscut("append typed new.csv")
    assert json.loads(crosscut("refit typed --json"))["result"]["reused_windows"] == 1
    assert crosscut("score typed new.csv") == crosscut("weights typed")
    assert "before,after,change" in crosscut("changes typed --newest")
    assert f"{job},fit,succeeded,models/typed" in crosscut("jobs")
    crosscut("pin typed 1")
    assert pd.read_csv(io.StringIO(crosscut("list models typed"))).served.tolist() == [True, False]
    crosscut("unpin typed")
    assert "2012-01,value,120" in crosscut("coverage typed --from 2012-01")
    assert "mean_change" in crosscut("analyse typed universe by=null --table changes")
    stored = json.loads(crosscut("analyses typed -f json"))["data"][0]["id"]
    assert "market_share" in crosscut(f"analyses typed {stored}")
    crosscut("export typed model.zip")
    assert "typed" in crosscut("delete panels typed --yes", 3)
    crosscut("delete models typed --yes")
    assert "typed" not in crosscut("list models -f table")


def test_factors_and_betas(crosscut, factors):
    factors[:-1].to_csv("factors.csv")
    factors[-1:].to_csv("month.csv")
    crosscut("upload-factors typed factors.csv")
    assert "version: 2" in crosscut("append-factors typed month.csv")
    crosscut("betas typed-betas stocks --factors typed window_months=36")
    assert "window_months: 36" in crosscut("describe panels typed-betas")
    assert "version: 2" in crosscut("refit-betas typed-betas")


HOLDINGS = {
    "plain": b"asset,weight\n10200,0.02\n007,-0.015\n",
    "european": "\ufeffMy book\r\nNote;Weight;PERMNO\r\nx;0,02;10200\r\n;-0,015;007\r\n".encode(),
    "percent": b"ticker\tweight\n10200 \t2%\n007\t(1.5%)\n\n",
    "excel": workbook({"book": [["Asset", "Weight"], [10200, 0.02], ["007", -0.015]]}),
}


@pytest.mark.parametrize("form", HOLDINGS)
def test_holdings_as_users_save_them(api, crosscut, tmp_path, form):
    (tmp_path / "held").write_bytes(HOLDINGS[form])
    listed = [{"asset": "10200", "weight": 0.02}, {"asset": "007", "weight": -0.015}]
    assert crosscut("trades deep held") == api.post("/v1/models/deep/trades?format=csv", json={"holdings": listed}).text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((f'asset,weight\n"{asset}",0.1\n', "but has '10200'") for asset in ("10200.0", "10,200", "10 200", "010200")),
        ("asset,shares\n1,5\n", "`weight`"),
        ("asset,weight\n1,\n", "row 1"),
        ("asset,weight\n1,60\n2,40\n", "decimals"),
    ],
)
def test_unclear_holdings_are_refused(crosscut, tmp_path, text, cause):
    (tmp_path / "held").write_text(text)
    assert cause in crosscut("trades deep held", 3)


def test_each_kind_of_failure_has_its_exit_code(crosscut, tmp_path, monkeypatch):
    monkeypatch.setattr("crosscut.client.transport.FIRST_PATIENCE", 0)
    (tmp_path / "bad.csv").write_text("date,asset,ret_next,x\n2020-01,1,oops,1\n")
    assert "'oops' is not a number" in crosscut("upload bad bad.csv", 1)
    assert "absent.csv" in crosscut("upload bad absent.csv", 2)
    assert "--format" in re.sub(r"\x1b\[[\d;]*m", "", crosscut("weights deep -o weights.xlsx", 2))
    assert "YYYY-MM" in crosscut("weights deep --month 2015-1", 3)
    assert "Unknown field 'universe.version'" in crosscut("analyse deep universe version=1", 3)
    assert "no model named 'absent'" in crosscut("weights absent -o weights.csv", 3)
    assert "crosscut serve" in crosscut(f"jobs --url http://127.0.0.1:{free_port()}", 4)
    assert [file.name for file in tmp_path.iterdir()] == ["bad.csv"]
    job = crosscut("fit stopped stocks --kind premia search.draws=500 --no-wait").strip()
    crosscut(f"cancel {job}")
    assert "cancelled" in crosscut(f"wait {job}", 1)
    assert json.loads(crosscut(f"retry {job} --no-wait --json"))["state"] == "queued"
    crosscut(f"cancel {job}")
