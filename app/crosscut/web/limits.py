from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_JSON_BYTES, MAX_SCORE_BYTES = 2**20, 128 * 2**20
# Starlette writes each piece of an upload from another thread, which is slow for the small ones that a socket gives.
PIECE_BYTES = 2**20


class LimitBodies:
    """Starlette's own limit answers in plain text, and cannot name the setting to change."""

    def __init__(self, app: ASGIApp, max_upload_bytes: int) -> None:
        self.app, self.max_upload_bytes = app, max_upload_bytes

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
            limit, remedy = self.max_upload_bytes, "Send Parquet or gzipped CSV, or raise CROSSCUT_MAX_UPLOAD_BYTES."
        elif scope["path"].startswith("/v1/models/") and scope["path"].endswith("/score"):
            limit, remedy = MAX_SCORE_BYTES, "Send one month, as Parquet."
        else:
            limit, remedy = MAX_JSON_BYTES, "Send a panel as the multipart field `file`."
        if size > limit:
            raise HTTPException(413, f"The request's body is past the limit of {limit:,} bytes. {remedy}")
