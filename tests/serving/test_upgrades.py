"""Stored models, and unfinished fits, outlive a change of method or of the request rules."""

import lzma
from contextlib import contextmanager
from pathlib import Path

import pytest
from sqlalchemy import update

from crosscut.jobs.queue import claim
from crosscut.models import plan
from crosscut.store.tables import Model
from crosscut_engine.specs import SPECS
from crosscut_engine.specs.stored import SPEC_FORMAT, read_spec
from crosscut_worker import train
from crosscut_worker.runner import load_tasks
from tests.support.inline import LINEAR, OLS, inline_service, small_frame
from tests.support.panels import simulated_frame
from tests.support.results import same

STORES = Path(__file__).parents[1] / "stores"
FRAME = simulated_frame(months=38, assets=30)


@contextmanager
def opened(archive, folder):
    (folder / "store.db").write_bytes(lzma.decompress((STORES / archive).read_bytes()))
    with inline_service(f"sqlite:///{folder}/store.db", folder) as api:
        yield api


def method_versions(api, model):
    return [window["method_version"] for window in api.get(f"/v1/models/{model}").json()["windows"]]


@pytest.fixture
def upgrade(monkeypatch):
    """As a new release would be: another method version, in processes that have just started."""

    def to(version):
        for module in (plan, train):
            monkeypatch.setattr(module, "METHOD_VERSION", version)
        plan.plan_of.cache_clear()

    return to


def test_fits_that_the_first_release_left_unfinished_are_finished(tmp_path):
    with opened("unfinished/0.1.0.db.xz", tmp_path) as api:
        assert [job["state"] for job in api.get("/v1/jobs?state=queued").json()["data"]] == ["queued"] * 3
        api.work()
        assert {job["state"] for job in api.get("/v1/jobs").json()["data"]} == {"succeeded"}
        now = plan.METHOD_VERSION
        assert (method_versions(api, "scoring"), method_versions(api, "training")) == ([2, 2, 2], [now, now, 2])
        for model in ("scoring", "training"):
            assert api.history(f"{model}/forecasts").month.nunique() == 26
            assert api.table(f"{model}/premia").raw.count() == 36 * 2
        assert api.history("queued/weights").groupby("month").weight.sum().tolist() == pytest.approx([1] * 22)


def test_a_first_release_model_keeps_its_past_until_it_is_retrained(tmp_path):
    with opened("0.1.0/store.db.xz", tmp_path) as api:
        paths = "network/forecasts", "network/premia", "deep/weights"
        api.delete("/v1/models/deep/pin").raise_for_status()
        before, spec = {path: api.history(path) for path in paths}, api.get("/v1/models/network").json()["spec"]
        api.append("stocks", (STORES / "0.1.0/next-month.csv").read_bytes())
        assert [result["trained_windows"] for result in api.refit("network", "deep")] == [0, 0]
        for path, served in before.items():
            after = api.history(path)
            same(after[after.month < "2011-08"], served)
            assert after.month.max() == "2011-08"

        assert api.finish(api.post("/v1/models/network/refits?retrain=true"))["result"]["reused_windows"] == 0
        assert method_versions(api, "network") == [plan.METHOD_VERSION]
        assert api.get("/v1/models/network").json()["spec"] == spec
        assert api.fit("fresh", "stocks", **spec)["result"]["trained_windows"] == 0


@pytest.mark.parametrize("spec", [OLS, {"kind": "premia"}])
def test_a_plain_refit_adds_windows_and_redoes_only_restated_ones(api, upgrade, spec):
    upgrade(100)
    api.upload("stocks", FRAME[FRAME.date < "2012-06"])
    api.fit("model", "stocks", **spec)
    upgrade(101)
    api.append("stocks", FRAME[FRAME.date >= "2012-06"])
    api.refit("model")
    assert method_versions(api, "model") == [100, 100, 101]
    api.append("stocks", FRAME[FRAME.date == "2011-03"].assign(value=lambda rows: -rows.value), restate=True)
    api.refit("model")
    assert method_versions(api, "model") == [100, 101, 101]


def test_an_upgrade_in_the_middle_of_a_fit_does_not_strand_it(api, upgrade):
    api.upload("stocks", FRAME)
    job = api.submit("model", "stocks", kind="premia")
    planned = plan.plan_of(api.service.store, job.json()["id"]).parts()
    lease = claim(api.service.store, "long", 60)
    lease.finish(load_tasks()[lease.task](api.service, lease))
    upgrade(100)
    api.finish(job)
    assert plan.plan_of(api.service.store, job.json()["id"]).parts() == planned


def test_a_stored_spec_that_a_request_could_no_longer_have_is_still_served(api):
    api.upload("stocks", small_frame())
    api.fit("policy", "stocks", **LINEAR)
    spec = api.get("/v1/models/policy").json()["spec"] | {"layers": 99}
    assert api.submit("refused", "stocks", **spec).status_code == 422
    with api.service.store.write() as session:
        session.execute(update(Model).values(spec=spec))
    assert api.get("/v1/models/policy").json()["spec"] == spec
    assert api.get("/v1/models/policy/versions").json()["data"][0]["spec"] == spec
    api.refit("policy")
    assert api.table("policy/weights").weight.sum() == pytest.approx(1)


@pytest.mark.parametrize("spec", [OLS, {"kind": "premia"}, {"kind": "policy", "utility": "crra"}])
def test_a_spec_reads_back_as_it_was_stored(spec):
    checked = SPECS.validate_python(spec)
    assert read_spec(checked.model_dump(), SPEC_FORMAT).model_dump() == checked.model_dump()
