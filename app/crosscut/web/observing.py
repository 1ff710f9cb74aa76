"""Give each request an id, a line in the log and a place in the latency histogram."""

import logging
import re
import secrets
import time
from asyncio import CancelledError

from polars.exceptions import PanicException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bound_contextvars

from crosscut.operations.metrics import REQUEST_SECONDS
from crosscut.web.errors import response_for

REQUEST_ID = re.compile(r"[\w.-]{1,100}", re.ASCII)

log = logging.getLogger(__name__)


class Observe:
    """It also answers for errors in the middleware below it, so that those have an id too.

    Two kinds are not an `Exception`: a panic in Polars, and Uvicorn's cancelling of a request as it stops.
    """

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        given, state = Headers(scope=scope).get("x-request-id", ""), scope.setdefault("state", {})
        request_id = state["request_id"] = given if REQUEST_ID.fullmatch(given) else secrets.token_hex(8)
        start, status = time.perf_counter(), 0

        async def marking(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = (b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")
                message = {**message, "headers": [*message["headers"], *added]}
            await send(message)

        with bound_contextvars(request_id=request_id):
            try:
                await self.app(scope, receive, marking)
            except (Exception, PanicException, CancelledError) as error:
                if status:
                    # Dropping the connection is the only way left to say that the body is not whole.
                    raise
                await response_for(error, scope)(scope, receive, marking)
            finally:
                seconds, route = time.perf_counter() - start, scope.get("route")
                REQUEST_SECONDS.labels(getattr(route, "name", None) or state.get("operation", "none"), status).observe(
                    seconds
                )
                facts = {"method": scope["method"], "path": scope["path"], "status": status, "key": state.get("key")}
                routine = scope["method"] == "GET" and status < 400
                log.log(
                    logging.DEBUG if routine else logging.INFO, "request", extra=facts | {"seconds": round(seconds, 4)}
                )
