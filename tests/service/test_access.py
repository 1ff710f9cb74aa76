import re
import socket
from datetime import UTC, datetime, timedelta
from itertools import product

import httpx
import pytest
from sqlalchemy import select
from typer.testing import CliRunner

from crosscut.commands.cli import app
from crosscut.store.database import Store
from crosscut.store.tables import Key
from tests.support.servers import KEY, Api, clean_environment, free_port, running

FOR_ADMINS = {"create_key", "list_keys", "expire_key", "revoke_key", "read_audit"}
FOR_ANALYSTS = {
    *("upload_panel", "append_months", "estimate_betas", "refit_betas", "delete_panel"),
    *("upload_factors", "append_factor_months", "delete_factors"),
    *("create_model", "refit_model", "pin_version", "unpin_version", "delete_model"),
    *("create_analysis", "delete_analysis", "cancel_job", "retry_job", "delete_job"),
}
POSTS_FOR_READERS = {"score", "list_trades"}


@pytest.fixture(scope="module")
def roles(api):
    made = {role: api.post("/v1/keys", json={"name": role, "role": role}).json() for role in ("reader", "analyst")}
    return {"admin": api} | {role: Api(api.port, key=key["key"]) for role, key in made.items()}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Basic {KEY}"}])
def test_every_v1_route_needs_a_key(api, headers):
    with httpx.Client(base_url=api.base_url, headers=headers) as stranger:
        paths = stranger.get("/openapi.json").json()["paths"]
        assert len(paths) > 10
        for path, methods in paths.items():
            for method in methods:
                response = stranger.request(method, re.sub(r"{\w+}", "stocks", path))
                assert response.status_code == (401 if path.startswith("/v1") else 200), (method, path)


def first_reply(api, key, size):
    """What the service says to a request whose body is announced and never sent."""
    with socket.create_connection(("127.0.0.1", api.port), timeout=20) as connection:
        head = f"POST /v1/panels/big HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\nContent-Length: {size}\r\n"
        connection.sendall(f"{head}Content-Type: multipart/form-data; boundary=b\r\n\r\n".encode())
        return connection.recv(4096).decode()


def test_the_key_is_checked_before_the_body_is_read(api):
    reply = first_reply(api, "wrong", 1_000_000)
    assert reply.startswith("HTTP/1.1 401")
    assert "www-authenticate: Bearer" in reply


def test_an_upload_past_the_limit_is_refused_before_it_is_read(api):
    assert first_reply(api, KEY, 20_000_001).startswith("HTTP/1.1 413")


def test_json_past_the_limit_is_refused_even_with_no_length(api):
    response = api.post("/v1/models", content=iter([b" " * 2**19] * 3), headers={"Content-Type": "application/json"})
    assert (response.status_code, response.headers["content-type"]) == (413, "application/problem+json")


def test_keys_are_stored_hashed(api, roles):
    with Store(api.database_url).read() as session:
        rows = str(session.execute(select(Key.__table__)).all())
    assert "reader" in rows
    assert not any(client.key in rows for client in roles.values())


def test_every_route_against_every_role(api, roles):
    """A request that is let in fails on its unknown parameter, and so changes nothing."""
    paths = api.get("/openapi.json").json()["paths"]
    routes = [(method, path, spec["operationId"]) for path in paths for method, spec in paths[path].items()]
    assert {name for _, _, name in routes} >= FOR_ADMINS | FOR_ANALYSTS | POSTS_FOR_READERS
    for method, path, name in (route for route in routes if route[1].startswith("/v1")):
        assert method == "get" or name in FOR_ADMINS | FOR_ANALYSTS | POSTS_FOR_READERS, f"Who may call {name}?"
        allowed = {"admin": True, "analyst": name not in FOR_ADMINS, "reader": name not in FOR_ADMINS | FOR_ANALYSTS}
        for (role, client), filler in product(roles.items(), ("stocks", "score", "keys")):
            status = client.request(method, re.sub(r"{\w+}", filler, path), params={"unknown": 1}).status_code
            assert status == (422 if allowed[role] else 403), (role, name, filler)


def test_a_key_expires_and_is_revoked_at_once_in_every_api_process(api, tmp_path):
    port, environment = free_port(), clean_environment(**api.settings)
    with running("api", "--port", port, environment=environment, folder=tmp_path):
        client = Api(
            port, key=api.post("/v1/keys", json={"name": "brief", "role": "reader"}).json()["key"]
        ).once_ready()

        def said():
            return client.get("/v1/models/ols/premia").json().get("detail", "served")

        assert said() == said() == "served"
        assert api.patch("/v1/keys/brief", json={"expires_at": "2020-01-01T00:00:00Z"}).json()["state"] == "expired"
        assert "is expired" in said()
        api.patch("/v1/keys/brief", json={"expires_at": "2199-01-01T00:00:00+01:00"})
        assert said() == "served"
        api.delete("/v1/keys/brief").raise_for_status()
        assert "is revoked" in said()
    assert api.post("/v1/keys", json={"name": "brief", "role": "admin"}).status_code == 409


def test_keys_on_the_command_line(api):
    def keys(*words):
        done = CliRunner().invoke(app, ["keys", *words], env={"CROSSCUT_DATABASE_URL": api.database_url})
        return done.output.strip()

    client = Api(api.port, key=keys("create", "shell", "--role", "analyst", "--expires", "2199-01-01"))
    assert client.get("/v1/panels").status_code == 200
    assert "shell\tanalyst\tactive\t2199-01-01" in keys("list")
    keys("expire", "shell")
    assert "is expired" in client.get("/v1/panels").json()["detail"]
    keys("revoke", "shell")
    trail = api.get("/v1/audit?subject=/v1/keys/shell").json()["data"]
    assert [entry["action"] for entry in trail] == ["revoke_key", "expire_key", "create_key"]
    assert "no key named 'nobody'" in keys("revoke", "nobody")


def test_the_audit_trail_says_who_did_what_and_outlives_it(api, roles, frame):
    analyst, began = roles["analyst"], datetime.now(UTC)
    analyst.upload("audited", frame[frame.date < "2011-01"])
    analyst.append("audited", frame[frame.date == "2010-12"], restate=True)
    job = analyst.fit("audited", "audited", kind="premia", estimator="ols")
    analyst.put("/v1/models/audited/pin", json={"version": 1}, headers={"X-Request-ID": "desk-7"})
    assert analyst.delete("/v1/panels/audited").status_code == 409
    analyst.delete("/v1/models/audited")
    trail = api.get("/v1/audit?actor=analyst").json()["data"][::-1]
    assert [(entry["action"], entry["subject"], entry["details"].get("version")) for entry in trail] == [
        ("upload_panel", "/v1/panels/audited", 1),
        ("append_months", "/v1/panels/audited", 2),
        ("create_model", "/v1/models/audited", 1),
        ("pin_version", "/v1/models/audited", 1),
        ("delete_model", "/v1/models/audited", None),
    ]
    assert (trail[1]["details"]["restate"], trail[2]["details"]["job"], trail[3]["request_id"]) == (
        True,
        job["id"],
        "desk-7",
    )
    assert began - timedelta(seconds=1) < datetime.fromisoformat(trail[0]["at"]) < datetime.now(UTC)
    assert job["submitted_by"] == "analyst"
