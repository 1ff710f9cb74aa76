"""gzip, through ISA-L. With the standard library's, which Starlette uses, compressing takes longer than the reply."""

import re

from fastapi.concurrency import run_in_threadpool
from isal import isal_zlib
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MIN_BYTES, THREAD_BYTES = 1024, 2**20
TEXT = ("application/json", "text/")
GZIP_FRAMING = 31


def accepts_gzip(request: Headers) -> bool:
    return re.search(r"\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))", request.get("accept-encoding", "")) is not None


class Compress:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not accepts_gzip(Headers(scope=scope)):
            return await self.app(scope, receive, send)
        start: Message | None = None
        packer: isal_zlib.Compress | None = None

        async def compressing(message: Message) -> None:
            nonlocal start, packer
            if message["type"] == "http.response.start":
                start = message
                return
            first, start = start, None
            body, more = message.get("body", b""), message.get("more_body", False)
            headers = MutableHeaders(scope=first or {"headers": []})
            text = headers.get("content-type", "").startswith(TEXT) and "content-range" not in headers
            if text and (more or len(body) >= MIN_BYTES):
                packer = isal_zlib.compressobj(1, wbits=GZIP_FRAMING)
            if packer:
                packed = (
                    await run_in_threadpool(packer.compress, body)
                    if len(body) > THREAD_BYTES
                    else packer.compress(body)
                )
                message = {**message, "body": packed if more else packed + packer.flush()}
                headers["content-encoding"] = "gzip"
                del headers["content-length"]
                if not more:
                    headers["content-length"] = str(len(message["body"]))
            if first:
                await send(first)
            await send(message)

        return await self.app(scope, receive, compressing)
