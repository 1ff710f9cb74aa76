"""Refuse a body that is too large for its route while it arrives, before anything parses it."""

from fastapi import params
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscut.limits import Limits
from crosscut.problems import ProblemError
from crosscut.web.dependencies import is_multipart

# Starlette writes each piece of an upload from another thread, which is slow for the small ones that a socket gives.
PIECE_BYTES = 2**20
# Room for a form's boundaries and text fields, beside a file that has a limit of its own.
FIELD_BYTES = 2**16
# Pydantic describes every wrong value, at about a kilobyte each. The largest spec has a few values for each column.
MAX_JSON_VALUES = 20_000


class LimitBodies:
    """Starlette's own limit answers in plain text, and cannot name the setting to change."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self.app, self.limits = app, limits

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = commas = 0

        async def limited() -> Message:
            """Only a route reads a body, so by now the scope says which one."""
            nonlocal received, commas
            self._check(scope, int(Headers(scope=scope).get("content-length", 0)))
            pieces, start = [], received
            while True:
                message = await receive()
                pieces.append(message.get("body", b""))
                received += len(pieces[-1])
                self._check(scope, received)
                if _takes_json(scope):
                    commas += pieces[-1].count(b",")
                    require_few_values(commas)
                if not message.get("more_body") or received - start >= PIECE_BYTES:
                    return {**message, "body": b"".join(pieces)}

        await self.app(scope, limited if scope["type"] == "http" else receive, send)

    def _check(self, scope: Scope, size: int) -> None:
        if takes_form(scope) and is_multipart(Headers(scope=scope)):
            if scope["path"].startswith("/v1/factors/"):
                self.limits.check("max_factor_bytes", size - FIELD_BYTES, "Send monthly returns")
            self.limits.check("max_upload_bytes", size, "Send Parquet or gzipped CSV")
        elif getattr(scope.get("route"), "name", None) == "score":
            self.limits.check("max_score_bytes", size, "Send one month, as Parquet")
        else:
            self.limits.check("max_json_bytes", size, "Send a panel as the multipart field `file`")


def require_few_values(commas: int) -> None:
    if commas >= MAX_JSON_VALUES:
        raise ProblemError(422, f"The body has over {MAX_JSON_VALUES:,} values. Check its shape against /openapi.json.")


def takes_form(scope: Scope) -> bool:
    """Whether the route declares a form, which FastAPI parses."""
    field = getattr(scope.get("route"), "body_field", None)
    return field is not None and isinstance(field.field_info, params.Form)


def _takes_json(scope: Scope) -> bool:
    return getattr(scope.get("route"), "body_field", None) is not None and not takes_form(scope)
