"""ETags for every GET, and a cache for the results that depend on nothing but a model version.

A version never changes, so its bodies can be kept, for as long as it is no further behind its data. Which version is
served, and how far behind it is, are asked on every request, like the key.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version

from cachetools import LRUCache
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscut.web.compression import accepts_gzip

CACHE_BYTES, MAX_BODY_BYTES, ENTRY_BYTES = 128 * 2**20, 32 * 2**20, 2048
# A reply has this header, with its `edition`, if it depends on nothing else. It goes no further than here.
FIXED_BY = "crosscut-fixed-by"
RELEASE = version("crosscut")
REVALIDATE = (b"cache-control", b"private, no-cache"), (b"vary", b"Accept-Encoding")


@dataclass(frozen=True)
class Kept:
    tag: str
    headers: tuple[tuple[bytes, bytes], ...]
    body: bytes
    operation: str


class CacheReplies:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        # Only the event loop touches this, so it needs no lock. A URL's new version takes the old one's place.
        self._kept: LRUCache[object, Kept] = LRUCache(CACHE_BYTES, lambda kept: len(kept.body) + ENTRY_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "GET":
            return await self.app(scope, receive, send)
        request = Headers(scope=scope)
        known = {tag.strip().removeprefix("W/") for tag in request.get("if-none-match", "").split(",")}
        gzip, served = accepts_gzip(request), scope.get("state", {}).get("served")
        if served and (tag := _version_tag(scope, served)) in known:
            return await _not_modified(tag, send)
        if served and (kept := self._kept.get((_place(scope), gzip))) and kept.tag == tag:
            scope["state"]["operation"] = kept.operation
            await send({"type": "http.response.start", "status": 200, "headers": list(kept.headers)})
            return await send({"type": "http.response.body", "body": kept.body})
        start: Message | None = None

        async def tagging(message: Message) -> None:
            nonlocal start
            if message["type"] == "http.response.start" and message["status"] == 200:
                start = message
                return
            first, start = start, None
            if first:
                headers, whole, body = MutableHeaders(scope=first), not message.get("more_body"), message["body"]
                fixed_by = headers.get(FIXED_BY)
                del headers[FIXED_BY]
                tag = _version_tag(scope, fixed_by) if fixed_by else _tag(body) if whole else None
                if whole and tag in known:
                    await _not_modified(tag, send)
                    return
                first["headers"] += REVALIDATE
                if tag:
                    headers["etag"] = f"W/{tag}"
                if fixed_by and whole and len(body) <= MAX_BODY_BYTES:
                    self._kept[_place(scope), gzip] = Kept(
                        _version_tag(scope, fixed_by), tuple(first["headers"]), body, scope["route"].name
                    )
                await send(first)
            await send(message)

        return await self.app(scope, receive, tagging)


def edition(job_id: str, behind: Mapping[str, int]) -> str:
    """A model version, with the newest version of each source that has moved on since. Its warnings name those."""
    return json.dumps([job_id, behind])


def _place(scope: Scope) -> tuple[object, ...]:
    """A page's `next` holds the scheme and the host."""
    return scope["scheme"], Headers(scope=scope).get("host"), scope["path"], scope["query_string"]


def _version_tag(scope: Scope, fixed_by: str) -> str:
    return _tag(repr((RELEASE, fixed_by, _place(scope))).encode())


def _tag(content: bytes) -> str:
    return f'"{hashlib.sha256(content).hexdigest()[:32]}"'


async def _not_modified(tag: str, send: Send) -> None:
    await send({"type": "http.response.start", "status": 304, "headers": [*REVALIDATE, (b"etag", f"W/{tag}".encode())]})
    await send({"type": "http.response.body"})
