import re
import socket

import httpx
import pytest
from sqlalchemy import select

from crosscut.store.database import Store
from crosscut.store.tables import Key
from tests.support.servers import KEY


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


def test_keys_are_stored_hashed(api):
    with Store(api.database_url).read() as session:
        (row,) = session.execute(select(Key.__table__))
    assert KEY not in str(row)
