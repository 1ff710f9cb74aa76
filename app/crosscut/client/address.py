"""Where the service is, and the key to send it."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from dotenv import dotenv_values

from crosscut.client.errors import CrosscutError
from crosscut.defaults import DATA_DIR, HOST, KEY_FILE, PORT


@dataclass(frozen=True)
class Address:
    url: httpx.URL
    key: str = field(repr=False)

    @property
    def local(self) -> bool:
        return _is_local(self.url)


def find_address(url: str | None, key: str | None) -> Address:
    """From the arguments, then the environment, then `.env`. The key that `serve` saved never leaves this machine."""
    saved = dotenv_values(".env")
    url = url or os.environ.get("CROSSCUT_URL") or saved.get("CROSSCUT_URL") or f"http://{HOST}:{PORT}"
    key = key or os.environ.get("CROSSCUT_API_KEY") or saved.get("CROSSCUT_API_KEY")
    try:
        parsed = httpx.URL(url.strip())
    except httpx.InvalidURL:
        parsed = httpx.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise CrosscutError("Write the service's URL as http://HOST:PORT or https://HOST, with no user or password.")
    if not key and _is_local(parsed) and (file := Path(DATA_DIR, KEY_FILE)).exists():
        key = file.read_text()
    if not key:
        raise CrosscutError("There is no API key. Set CROSSCUT_API_KEY, or work in the folder where `serve` was run.")
    if not (key := key.strip()).isascii() or not key.isprintable():
        raise CrosscutError("The API key has a character that no key has. Copy it again.")
    return Address(parsed.copy_with(path=parsed.path.rstrip("/").removesuffix("/v1") + "/v1/"), key)


def _is_local(url: httpx.URL) -> bool:
    return url.host in (HOST, "localhost", "::1")
