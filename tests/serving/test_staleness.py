"""A model that is behind its data says so, and nothing new is built on data that has been superseded."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

from crosscut.client import Client
from crosscut.commands.cli import app
from crosscut.web.tables import warning_header
from tests.support.inline import LINEAR, OLS, factor_file, small_frame

FRAME = small_frame()
OLD, NEW = FRAME[FRAME.date < "2011-03"], FRAME[FRAME.date == "2011-03"]
RESTATED = FRAME[FRAME.date == "2011-02"].assign(value=lambda rows: -rows.value)
READS = [
    *(f"policy/{route}" for route in ("weights", "weights?month=2011-02", "sensitivities", "returns", "performance")),
    *(f"premia/{route}" for route in ("premia", "premia/summary", "forecasts", "importance", "sensitivities/inputs")),
]


@pytest.fixture
def fitted(api):
    api.upload("p", OLD)
    api.fit_all("p", {"policy": LINEAR, "premia": OLS})
    return api


def warned(api, path):
    return api.get(f"/v1/models/{path}").raise_for_status().json()["meta"]["warnings"]


def trades(api, **fields):
    return api.post("/v1/models/policy/trades", json={"holdings": [], **fields})


@pytest.mark.parametrize(("rows", "fields"), [(NEW, {}), (RESTATED, {"restate": True})], ids=["append", "restate"])
def test_every_read_warns_until_the_refit_and_no_cache_hides_it(fitted, rows, fields):
    tags = {path: fitted.get(f"/v1/models/{path}").headers["etag"] for path in READS}
    assert not any(warned(fitted, path) for path in READS)
    fitted.append("p", rows, **fields)
    for path, tag in tags.items():
        reply = fitted.get(f"/v1/models/{path}", headers={"If-None-Match": tag})
        (warning,) = reply.raise_for_status().json()["meta"]["warnings"]
        assert "version 1 of /v1/panels/p, which is now at version 2" in warning
        assert fitted.get(f"/v1/models/{path}", headers={"If-None-Match": reply.headers["etag"]}).status_code == 304
    assert fitted.get("/v1/models/policy").json()["warnings"] == warned(fitted, "policy/weights")
    assert (trades(fitted).status_code, len(trades(fitted, month="2011-02").json()["meta"]["warnings"])) == (409, 1)

    fitted.refit("policy", "premia")
    assert not any(warned(fitted, path) for path in READS)
    assert trades(fitted).json()["meta"]["warnings"] == []


def test_a_pinned_an_old_and_a_compared_version_warn(fitted):
    fitted.fit("other", "p", **LINEAR)
    fitted.append("p", NEW)
    fitted.refit("policy")
    assert "Version 1 of 'other' is out of date" in warned(fitted, "policy/performance?compare=other")[0]
    assert "Version 1 of 'policy' is out of date" in warned(fitted, "policy/weights?version=1")[0]
    fitted.put("/v1/models/policy/pin", json={"version": 1})
    assert ("no pin" in warned(fitted, "policy/weights")[0], trades(fitted).status_code) == (True, 409)
    fitted.append("p", RESTATED, restate=True)
    assert fitted.get("/v1/models/policy/weights").json()["meta"]["behind"] == {"/v1/panels/p": 3}


def test_a_month_that_a_version_lacks_is_refused_and_an_empty_span_warns(fitted):
    sorts = fitted.analyse("premia", kind="sorts", characteristic="value") + "?table=returns&"
    for path in ("policy/weights?", "policy/returns?", "policy/performance?", "premia/forecasts?", sorts):
        reply = fitted.get(f"/v1/models/{path}month=2011-03")
        assert (reply.status_code, "from 2010-12 to 2011-02" in reply.json()["detail"]) == (404, True), path
        assert warned(fitted, f"{path}from=2011-03") == ["There are no results from 2011-03 to the end."]
    assert len(fitted.table("policy/returns", **{"from": "2011-02", "to": "2030-01"})) == 1
    assert "'nobody' is in none of these months" in warned(fitted, "policy/weights?asset=nobody")[0]


@pytest.fixture
def reachable(fitted, monkeypatch):
    """The client and the commands talk to the service in this process."""
    monkeypatch.setattr("httpx.Client._transport_for_url", lambda *_: fitted.transport)
    monkeypatch.setenv("CROSSCUT_API_KEY", fitted.key)


@pytest.mark.usefixtures("reachable")
def test_the_refit_command_retrains_an_earlier_methods_windows_only_if_asked(fitted, monkeypatch):
    monkeypatch.setattr("crosscut.models.plan.METHOD_VERSION", -1)
    for flags, trained in (([], 0), (["--retrain"], 1)):
        job = CliRunner().invoke(app, ["refit", "premia", "--no-wait", *flags]).stdout.strip()
        assert fitted.finish(fitted.get(f"/v1/jobs/{job}"))["result"]["trained_windows"] == trained


@pytest.mark.usefixtures("reachable")
def test_the_client_and_the_commands_show_warnings_in_every_format(fitted, tmp_path):
    fitted.append("p", NEW)
    (said,) = warned(fitted, "policy/weights")
    stored = parquet.read_metadata(io.BytesIO(fitted.get("/v1/models/policy/weights?format=parquet").content))
    assert json.loads(stored.metadata[b"crosscut"])["warnings"] == [said]

    for frames in ("pandas", "polars"):
        client = Client(frames=frames)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            # The second is answered with 304.
            client.weights("policy")
            client.weights("policy")
            client.trades("policy", {}, month="2011-02")
            client.export("policy", tmp_path / "policy.zip")
        assert [(str(each.message), each.filename) for each in caught] == [(said, __file__)] * 4
    for format in ("table", "csv", "json", "parquet"):
        done = CliRunner().invoke(app, ["weights", "policy", "--format", format, "--output", tmp_path / "out"])
        assert (done.exit_code, done.stderr) == (0, f"Warning: {said}\n"), format
    assert CliRunner().invoke(app, ["weights", "policy", "--month", "2011-03"]).exit_code == 3


def test_the_header_of_warnings_is_short_and_plain():
    (value,) = warning_header(["né\r\n" * 20] * 100).values()
    assert (value.isascii() and value.isprintable(), len(value) < 3200) == (True, True)
    assert json.loads(value)[0] == "né\r\n" * 20
    assert json.loads(value)[-1].startswith(f"Warnings not shown: {101 - len(json.loads(value))}.")


def test_a_refit_with_the_months_key_follows_a_restatement(fitted):
    def refit():
        return fitted.post("/v1/models/policy/refits", headers={"Idempotency-Key": "policy-2011-02"})

    first = fitted.finish(refit())
    assert refit().json() == first
    restating = fitted.send_panel("p/months", RESTATED, restate=True)
    assert refit().status_code == 409
    fitted.finish(restating)
    queued = refit()
    assert refit().json()["id"] == queued.json()["id"] != first["id"]
    second = fitted.finish(queued)

    fitted.upload("right", pd.concat([OLD[OLD.date < "2011-02"], RESTATED]))
    fitted.fit("right", "right", **LINEAR)
    assert fitted.table("policy/weights").equals(fitted.table("right/weights"))
    assert not fitted.table("policy/weights").equals(fitted.table("policy/weights", version=2))
    # Once a later refit has caught up, running an old month's script again makes nothing.
    fitted.append("p", NEW)
    fitted.refit("policy")
    assert refit().json() == second


def test_a_first_fit_does_not_overtake_an_append(fitted):
    fitted.send_panel("p/months", NEW)
    assert "Wait with GET /v1/jobs/" in fitted.submit("early", "p", **OLS).json()["detail"]


@pytest.fixture
def on_betas(api):
    api.upload("p", OLD)
    api.upload_factors("f", factor_file())
    api.finish(api.post("/v1/panels/p/betas", json={"name": "b", "factors": ["f"], "min_months": 6}))
    api.fit("m", "b", **OLS, refit="month")
    return api


def restate_factors(api):
    return api.post("/v1/factors/f/months", files={"file": factor_file(scale=0.5)}, data={"restate": True})


def test_a_model_on_betas_follows_restated_factors(on_betas):
    def refit_betas():
        return on_betas.finish(on_betas.post("/v1/panels/b/refits", headers={"Idempotency-Key": "betas"}))

    first = refit_betas()
    on_betas.refit("m")
    before = on_betas.table("m/premia").raw
    on_betas.finish(restate_factors(on_betas))
    assert "version 1 of /v1/factors/f, which is now at version 2" in warned(on_betas, "m/premia")[0]
    for refused in (on_betas.post("/v1/models/m/refits"), on_betas.submit("new", "b", **OLS, refit="month")):
        assert (refused.status_code, "First POST /v1/panels/b/refits" in refused.json()["detail"]) == (409, True)

    assert refit_betas()["id"] == refit_betas()["id"] != first["id"]
    on_betas.refit("m")
    # Half the factor's returns give twice the betas, and so half the premium.
    np.testing.assert_allclose(on_betas.table("m/premia").raw, before / 2, rtol=1e-4)
    assert warned(on_betas, "m/premia") == []


@pytest.mark.parametrize("change", [lambda api: api.send_panel("p/months", NEW), restate_factors])
def test_nothing_is_built_on_betas_whose_sources_are_changing_however_far_back(on_betas, change):
    on_betas.upload_factors("g", factor_file())
    on_betas.finish(on_betas.post("/v1/panels/b/betas", json={"name": "c", "factors": ["g"], "min_months": 3}))
    on_betas.fit("far", "c", **OLS, refit="month")
    paths = ["models/m", "models/far", "panels/c"]
    queued = change(on_betas)
    for path in (*paths, "panels/b"):
        assert queued.json()["id"] in on_betas.post(f"/v1/{path}/refits").json()["detail"]
    on_betas.finish(queued)
    for path in paths:
        assert "First POST /v1/panels/b/refits" in on_betas.post(f"/v1/{path}/refits").json()["detail"]
    assert len(warned(on_betas, "far/premia")) == 1


def test_weights_that_are_the_benchmarks_say_so_wherever_they_are_read(api):
    # Every asset earns the same, so no tilt can beat the benchmark.
    api.upload("p", OLD.assign(ret_next=OLD.groupby("date").ret_next.transform("mean")))
    api.fit("policy", "p", **LINEAR | {"penalty": None})
    np.testing.assert_allclose(api.table("policy/weights").weight, 1 / 40)
    said = "the weights of 'policy' are its equal-weighted benchmark's"
    assert f"In 2011-02, {said}" in warned(api, "policy/weights")[0]
    assert said in trades(api).json()["meta"]["warnings"][0]
    for route in ("returns", "performance", "weights?from=2010-01"):
        assert f"In 3 of these 3 months, between 2010-12 and 2011-02, {said}" in warned(api, f"policy/{route}")[0]
