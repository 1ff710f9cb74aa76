from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscut.limits import Limits

# Starlette writes each piece of an upload from another thread, which is slow for the small ones that a socket gives.
PIECE_BYTES = 2**20


class LimitBodies:
    """Starlette's own limit answers in plain text, and cannot name the setting to change."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def limited() -> Message:
            nonlocal received
            self._check(scope, int(Headers(scope=scope).get("content-length", 0)))
            pieces, start = [], received
            while True:
                message = await receive()
                pieces.append(message.get("body", b""))
                received += len(pieces[-1])
                self._check(scope, received)
                if not message.get("more_body") or received - start >= PIECE_BYTES:
                    return {**message, "body": b"".join(pieces)}

        await self.app(scope, limited if scope["type"] == "http" else receive, send)

    def _check(self, scope: Scope, size: int) -> None:
        multipart = Headers(scope=scope).get("content-type", "").lower().startswith("multipart/")
        if multipart and scope["path"].startswith(("/v1/panels/", "/v1/factors/")):
            self.limits.check("max_upload_bytes", size, "Send Parquet or gzipped CSV")
        elif scope["path"].startswith("/v1/models/") and scope["path"].endswith("/score"):
            self.limits.check("max_score_bytes", size, "Send one month, as Parquet")
        else:
            self.limits.check("max_json_bytes", size, "Send a panel as the multipart field `file`")
