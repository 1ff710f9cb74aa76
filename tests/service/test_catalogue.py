"""Listing, deleting, and requests that are sent twice."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.panels import simulated_frame

TINY = b"date,asset,ret_next,x\n2020-01,a,0.01,1\n2020-01,b,0.02,2\n"
OLS = {"kind": "premia", "estimator": "ols"}


def pages(api, url):
    while url:
        page = api.get(url).raise_for_status().json()
        yield page["data"]
        url = page["next"]


def test_pages_neither_skip_nor_repeat_while_things_are_deleted(empty):
    jobs = [empty.finish(empty.send_panel(name, TINY))["id"] for name in "cadeb"]
    listed = [job["id"] for page in pages(empty, "/v1/jobs?limit=2&state=succeeded") for job in page]
    assert listed[:5] == jobs[::-1]
    assert [job["id"] for job in empty.get("/v1/jobs?subject=/v1/panels/a").json()["data"]] == [jobs[1]]
    seen = []
    for page in pages(empty, "/v1/panels?limit=2"):
        seen.append([panel["name"] for panel in page])
        assert all(empty.delete(panel["url"]).status_code == 204 for panel in page)
    assert seen == [["a", "b"], ["c", "d"], ["e"]]
    assert empty.delete("/v1/panels/a").status_code == 404


def test_what_is_in_use_is_not_deleted_and_what_is_shared_stays(empty, frame):
    empty.upload("stocks", frame)
    fit = empty.fit("one", "stocks", **OLS)
    assert empty.fit("two", "stocks", **OLS)["result"]["reused_windows"] == 6
    before, analysis = empty.table("two/premia"), empty.analyse("one", kind="universe")
    refusal = empty.delete("/v1/panels/stocks")
    assert (refusal.status_code, "/v1/models/one, /v1/models/two" in refusal.json()["detail"]) == (409, True)
    assert analysis in empty.delete(f"/v1/jobs/{analysis.rsplit('/')[-1]}").json()["detail"]
    empty.delete(f"/v1/models/{analysis}").raise_for_status()
    assert empty.get("/v1/models/one/analyses").json()["data"] == []

    empty.delete(f"/v1/jobs/{fit['id']}").raise_for_status()
    assert empty.get("/v1/models/one/versions").json()["data"][0]["state"] == "succeeded"
    empty.delete("/v1/models/one").raise_for_status()
    assert [(model["name"], model["panel"]) for model in empty.get("/v1/models").json()["data"]] == [("two", "stocks")]
    assert empty.table("two/premia").equals(before)


def test_deleting_a_cancelled_first_fit_frees_its_name(api):
    job = api.submit("abandoned", "stocks", kind="premia", estimator="nn-j1-m", refit="month", seed=5).json()["id"]
    assert job in api.delete("/v1/models/abandoned").json()["detail"]
    assert api.delete(f"/v1/jobs/{job}").status_code == 409
    api.post(f"/v1/jobs/{job}/cancel")
    api.delete(f"/v1/jobs/{job}").raise_for_status()
    assert api.fit("abandoned", "stocks", **OLS)["result"]["version"] == 1


def test_deleted_data_frees_its_space(empty, column):
    def size():
        if column == "deployed":
            return empty.query("SELECT pg_total_relation_size('block_parts')")
        store = Path(empty.database_url.removeprefix("sqlite:///"))
        return sum(file.stat().st_size for file in store.parent.glob("store.db*"))

    empty.upload("large", simulated_frame(months=40, assets=3000))
    full = size()
    empty.delete("/v1/panels/large").raise_for_status()
    assert size() < full / 4


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("panels/again", {"files": {"file": TINY}}),
        ("panels/again/months", {"files": {"file": TINY.replace(b"-01", b"-02")}}),
        ("factors/again", {"files": {"file": b"date,a\n2020-01,0.01\n"}}),
        ("factors/again/months", {"files": {"file": b"date,a\n2020-02,0.01\n"}}),
        ("panels/stocks/betas", {"json": {"name": "again-betas", "factors": ["made-up"]}}),
        ("panels/again-betas/refits", {}),
        ("models", {"json": {"name": "again", "panel": "stocks", "spec": OLS}}),
        ("models/again/refits", {}),
        ("models/again/analyses", {"json": {"kind": "universe"}}),
    ],
)
def test_a_request_that_is_sent_again_makes_one_job(api, factors, path, body):
    def send(_=None):
        return api.post(f"/v1/{path}", headers={"Idempotency-Key": path}, **body)

    jobs = api.count("jobs")
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(send, range(4)))
    done = api.finish(replies[0])
    assert {(reply.status_code, reply.json()["id"]) for reply in replies} == {(202, done["id"])}
    assert (send().json(), api.count("jobs"), api.count("upload_parts")) == (done, jobs + 1, 0)


def test_a_key_is_not_reused_for_another_request(api):
    key = {"Idempotency-Key": "once"}
    api.finish(api.send_panel("once", TINY, headers=key))
    for reply in (api.send_panel("once", TINY + b"\n", headers=key), api.send_panel("twice", TINY, headers=key)):
        assert (reply.status_code, "Use a new key" in reply.json()["detail"]) == (422, True)


def test_every_post_that_makes_a_job_takes_a_key(api):
    for path, methods in api.get("/openapi.json").json()["paths"].items():
        if "202" in methods.get("post", {}).get("responses", {}) and not path.endswith("/retry"):
            assert "idempotency-key" in [parameter["name"] for parameter in methods["post"]["parameters"]], path
