"""Retries, and where the key goes, against a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from typer.testing import CliRunner

from crosscut.client import Client, CrosscutError, RequestError, UnreachableError
from crosscut.client.address import find_address
from crosscut.commands.cli import app
from tests.support.servers import free_port

JOB = {"id": "1", "state": "queued"}
DROP, CUT = "drop", "cut"


@pytest.fixture
def server(monkeypatch):
    """It gives the answers in `script` in turn, and keeps each request in `seen`."""
    monkeypatch.setattr("crosscut.client.transport.FIRST_PAUSE", 0.001)

    class Scripted(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.seen.append((self.path, self.headers["idempotency-key"], body))
            if (step := server.script.pop(0)) != DROP:
                status, document = (200, "half a body") if step == CUT else step
                text = json.dumps(document).encode()
                self.send_response(status)
                self.send_header("content-length", len(text) + (step == CUT))
                self.send_header("content-type", "application/problem+json" if "detail" in document else "text/html")
                self.end_headers()
                self.wfile.write(text)

        do_GET = do_POST = do_DELETE = answer  # noqa: N815

    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_an_upload_is_sent_again_whole_with_the_same_idempotency_key(server, tmp_path):
    (file := tmp_path / "panel.csv").write_text("date,asset\n" * 20_000)
    server.script = [DROP, (503, {"status": 503, "detail": "Away."}), (502, "<html>"), CUT, (202, JOB), (202, JOB)]
    for _ in range(2):
        assert Client(server.url, "key").upload("us", file, wait=False) == JOB
    *repeated, another = (key for _, key, _ in server.seen)
    assert (len(repeated), set(repeated), another != repeated[0]) == (5, {repeated[0]}, True)
    assert all(file.read_bytes() in body for _, _, body in server.seen)


@pytest.mark.parametrize(("step", "error"), [(DROP, UnreachableError), ((503, "<html>"), RequestError)])
def test_a_deletion_that_may_have_happened_is_not_sent_again(server, step, error):
    server.script = [step, (204, "")]
    with pytest.raises(error):
        Client(server.url, "key").delete("models", "m")
    assert len(server.seen) == 1


def test_a_refusal_is_final_and_patience_runs_out(server):
    server.script = [(422, {"status": 422, "detail": "No."}), *[(503, {"status": 503, "detail": "Away."})] * 100]
    with pytest.raises(RequestError, match=r"^No\.$"):
        Client(server.url, "key").job("1")
    assert len(server.seen) == 1
    with pytest.raises(RequestError, match=r"^Away\.$"):
        Client(server.url, "key", patience=0.05).job("1")
    assert 3 < len(server.seen) < 10
    with pytest.raises(UnreachableError, match="crosscut serve"):
        Client(f"http://127.0.0.1:{free_port()}", "key", patience=0.01).job("1")


def test_pages_are_read_from_the_clients_own_host_and_prefix(server):
    elsewhere = f"http://127.0.0.1:{free_port()}/v1/models?after=a"
    server.script = [
        (200, {"data": [{"name": "a"}], "next": elsewhere}),
        (200, {"data": [{"name": "b"}], "next": None}),
    ]
    assert Client(f"{server.url}/desk/v1/", "key").listing("models").name.tolist() == ["a", "b"]
    assert [path for path, _, _ in server.seen] == ["/desk/v1/models", "/desk/v1/models?after=a"]


def test_a_download_that_is_cut_short_leaves_the_old_file(server, tmp_path):
    (file := tmp_path / "weights.csv").write_text("last month's")
    server.script = [CUT]
    done = CliRunner().invoke(app, ["weights", "m", "-o", file, "--url", server.url], env={"CROSSCUT_API_KEY": "key"})
    assert (done.exit_code, file.read_text(), list(tmp_path.iterdir())) == (4, "last month's", [file])


def test_the_saved_key_is_only_for_this_machine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CROSSCUT_URL", "CROSSCUT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "crosscut-data").mkdir()
    (tmp_path / "crosscut-data/api-key").write_text("saved\n")
    found = find_address(None, None)
    assert (str(found.url), found.key, "saved" in repr(found)) == ("http://127.0.0.1:8000/v1/", "saved", False)
    with pytest.raises(CrosscutError, match="no API key"):
        find_address("https://desk.invalid", None)
    (tmp_path / ".env").write_text("CROSSCUT_URL=https://desk.invalid\nCROSSCUT_API_KEY=written\n")
    assert (find_address(None, None).url.host, find_address(None, None).key) == ("desk.invalid", "written")
    monkeypatch.setenv("CROSSCUT_API_KEY", "set")
    assert (find_address(None, None).key, find_address(None, "given").key) == ("set", "given")
    for url in ("localhost:8000", "http://", "http://me:secret@desk.invalid", "http://desk.invalid:port"):
        with pytest.raises(CrosscutError, match="Write the service's URL"):
            find_address(url, "key")
