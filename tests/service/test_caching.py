"""ETags and compression, and what a cached body must never hide."""

import httpx
import pytest

OLS = {"kind": "premia", "estimator": "ols"}


@pytest.mark.parametrize("path", ["models/deep/weights", "models/ols/premia?format=csv", "models/ols", "panels/stocks"])
def test_an_unchanged_reply_is_not_sent_again_and_text_is_compressed(api, path):
    plain = api.get(f"/v1/{path}", headers={"Accept-Encoding": "gzip;q=0"})
    first, again = api.get(f"/v1/{path}"), api.get(f"/v1/{path}")
    assert first.content == again.content == plain.content
    assert (again.headers["content-encoding"], plain.headers.get("content-encoding")) == ("gzip", None)
    assert again.num_bytes_downloaded < 0.6 * plain.num_bytes_downloaded
    reply = api.get(f"/v1/{path}", headers={"If-None-Match": f'"other", {first.headers["etag"]}'})
    assert (reply.status_code, reply.content, reply.headers["etag"]) == (304, b"", first.headers["etag"])
    stranger = httpx.get(first.url, headers={"Authorization": "Bearer other", "If-None-Match": first.headers["etag"]})
    assert stranger.status_code == 401


def test_a_cached_body_follows_refits_pins_and_deletion(empty, frame):
    def read():
        reply = empty.get("/v1/models/m/forecasts", headers={"If-None-Match": tags[-1]})
        tags.append(reply.raise_for_status().headers["etag"])
        return reply.json()["data"][0]["month"]

    tags = [""]
    empty.upload("stocks", frame[frame.date < "2016-03"])
    empty.fit("m", "stocks", **OLS)
    assert read() == "2016-02"
    empty.append("stocks", frame[frame.date == "2016-03"])
    empty.refit("m")
    assert read() == "2016-03"
    empty.put("/v1/models/m/pin", json={"version": 1})
    # The rows are those of the first read, but now they come with a warning.
    assert (read(), tags[-1] in tags[:-1]) == ("2016-02", False)
    empty.delete("/v1/models/m")
    assert empty.get("/v1/models/m/forecasts").status_code == 404
    empty.fit("m", "stocks", **OLS)
    assert read() == "2016-03"


def test_a_reply_that_reads_more_than_its_version_is_not_kept(empty, frame):
    empty.upload("stocks", frame[frame.date < "2012-01"])
    empty.fit("m", "stocks", **OLS)
    for resamples in (2, 3):
        empty.analyse("m", kind="bootstrap", resamples=resamples)
        assert empty.get("/v1/models/m/premia?band=bootstrap").json()["meta"]["bootstrap"]["resamples"] == resamples
