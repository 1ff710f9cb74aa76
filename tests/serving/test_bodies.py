"""Wrongly shaped bodies, as large as each route takes, sent to a real API process on loopback."""

import json
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from crosscut.limits import Limits
from crosscut.results.posted import ScoreRows
from crosscut.web.json_rows import parse_rows
from tests.support import servers
from tests.support.inline import LINEAR, inline_service, small_frame

LIMITS = Limits(max_upload_bytes=24 * 2**20, max_score_bytes=24 * 2**20)
JSON, FORM = "application/json", "multipart/form-data; boundary=b"
SPARE_BYTES, CPU_SECONDS = 150 * 2**20, 5


@contextmanager
def api_process(folder):
    urls = {"database_url": f"sqlite:///{folder}/store.db", "broker_url": f"sqla+sqlite:///{folder}/broker.db"}
    with inline_service(urls["database_url"], folder) as inline:
        inline.upload("p", small_frame())
        inline.fit("m", "p", **LINEAR)
    port, environment = servers.free_port(), servers.clean_environment(**urls, **LIMITS.model_dump())
    with servers.running("api", "--port", port, environment=environment, folder=folder) as process:
        yield servers.Api(port, urls, [process]).once_ready()


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    with api_process(tmp_path_factory.mktemp("bodies")) as api:
        yield api


def filled(size, head, unit, tail):
    return head + unit * ((size - len(head) - len(tail)) // len(unit)) + tail


def part(name, content, file=False):
    disposition = b'form-data; name="%b"%b' % (name, b'; filename="f"' * file)
    return b"--b\r\nContent-Disposition: %b\r\n\r\n%b\r\n" % (disposition, content)


SHAPES = {
    "numbers": (JSON, b"[", b"1,", b"1]"),
    "nesting": (JSON, b"", b"[", b""),
    "one long row": (JSON, b"[{", b'"a":[],', b'"a":1}]'),
    "rows of numbers": (JSON, b'{"rows":[', b"1,", b"1]}"),
    "holdings of nothing": (JSON, b'{"holdings":[', b"{},", b"{}]}"),
    "a long field": (JSON, b'{"rows":[{"a":1}],"columns":[', b"1,", b"1]}"),
    "a long spec": (JSON, b'{"spec":{"kind":"premia","universe":{"characteristics":[', b"1,", b"1]}}}"),
    "text that never ends": (JSON, b'[{"a":"', b"\\\\", b""),
    "another type": ("multipart/mixed", b"", b"[", b""),
    "separators": ("application/x-www-form-urlencoded", b"", b"a=1&", b""),
    "no parts": (FORM, b"", b"1,", b""),
    "many fields": (FORM, b"", part(b"a", b"x" * 1000), b"--b--"),
    "many files": (FORM, b"", part(b"a", b"x" * 100_000, file=True), b"--b--"),
}


def limit_of(path, content_type):
    if path.endswith("/score"):
        return LIMITS.max_score_bytes
    if content_type == FORM and path.endswith(("/months", "/panels/p", "/factors/p")):
        return LIMITS.max_factor_bytes if "/factors/" in path else LIMITS.max_upload_bytes
    return LIMITS.max_json_bytes


def routes_with_a_body(api):
    for template, operations in api.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            if "requestBody" in operation or template.endswith("/refits"):
                yield method, template.replace("{name}", "m" if "/models/" in template else "p")


def refused_within_bounds(api, method, path, content_type, body):
    """The reply, once it is known to have cost little, and to have let health checks through."""
    process, headers = psutil.Process(api.processes[0].pid), {"Content-Type": content_type, "Idempotency-Key": "k"}
    memory, seconds, checks = process.memory_info().rss, sum(process.cpu_times()[:2]), []
    with ThreadPoolExecutor(1) as thread:
        sent = thread.submit(api.request, method, path, content=body, headers=headers)
        while not sent.done():
            # The API's own processor time is counted, so that a busy machine does not fail this.
            before = sum(process.cpu_times()[:2])
            api.get("/health/live").raise_for_status()
            checks.append(sum(process.cpu_times()[:2]) - before)
            assert process.memory_info().rss - memory < SPARE_BYTES, path
            time.sleep(0.02)
    assert sum(process.cpu_times()[:2]) - seconds < CPU_SECONDS, path
    assert max(checks, default=0) < 1, path
    assert 400 <= sent.result().status_code < 500, (path, sent.result().text)
    return sent.result().json()["detail"]


@pytest.mark.parametrize("shape", SHAPES)
def test_every_route_refuses_a_wrong_shape_at_its_limit(live, shape):
    content_type, *pieces = SHAPES[shape]
    for method, path in routes_with_a_body(live):
        body = filled(limit_of(path, content_type), *pieces)
        assert "past the limit" not in refused_within_bounds(live, method, path, content_type, body)


@pytest.mark.parametrize(
    ("content_type", "pieces", "said"),
    [
        (JSON, (b"[", b"{},", b"{}]"), "over 250,000 rows"),
        (FORM, (part(b"file", b"", file=True)[:-2], b"1,", b"\r\n--b--"), ""),
        (FORM, (part(b"file", b"", file=True)[:-2], b"1\n", b"\r\n--b--"), ""),
    ],
)
def test_score_refuses_what_is_no_cross_section(live, content_type, pieces, said):
    body = filled(LIMITS.max_score_bytes, *pieces)
    assert said in refused_within_bounds(live, "POST", "/v1/models/m/score", content_type, body)


@pytest.mark.parametrize("path", ["panels/p/betas", "panels/p/refits"])
def test_a_route_that_takes_no_file_has_no_room_for_one(live, path):
    reply = live.post(f"/v1/{path}", files={"file": bytes(2 * LIMITS.max_json_bytes)})
    assert "CROSSCUT_MAX_JSON_BYTES" in reply.json()["detail"]


def test_a_wrong_row_is_named_in_a_long_body(live):
    holdings = [{"asset": str(number), "weight": 0} for number in range(5000)]
    for wrong, said in (({"asset": "a", "weight": "much"}, "'holdings.5000.weight'"), ([1], "'holdings.5000'")):
        assert said in live.post("/v1/models/m/trades", json=[*holdings, wrong]).json()["detail"]


AWKWARD = st.text('{}[]",:\\ \né', max_size=5)
CELLS = st.one_of(AWKWARD, st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False))


@given(st.lists(st.dictionaries(AWKWARD, CELLS, max_size=3), min_size=1, max_size=4), AWKWARD, st.booleans())
def test_rows_are_read_as_the_standard_library_reads_them(rows, ignore, spaced):
    for body in (rows, {"rows": rows, "ignore": ignore}, {"ignore": ignore, "rows": rows, "month": None}):
        parsed = parse_rows(json.dumps(body, indent=1 if spaced else None).encode(), ScoreRows, "rows")
        assert (list(parsed.rows), parsed.ignore) == (rows, None if body is rows else ignore)


def test_sigterm_during_an_upload_is_answered_so_that_a_client_tries_again(tmp_path):
    with api_process(tmp_path) as api, socket.create_connection(("127.0.0.1", api.port)) as upload:
        head = f"Authorization: Bearer {api.key}\r\nContent-Type: {FORM}\r\nContent-Length: 99999\r\n"
        upload.sendall(f"POST /v1/panels/new HTTP/1.1\r\nHost: a\r\nExpect: 100-continue\r\n{head}\r\n".encode())
        assert b"100 Continue" in upload.recv(1000)
        api.processes[0].send_signal(signal.SIGTERM)
        reply = upload.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 %d" % httpx.codes.SERVICE_UNAVAILABLE)
    assert b"retry-after" in reply
    assert b"The service is stopping" in reply
