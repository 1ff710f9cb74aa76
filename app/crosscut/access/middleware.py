from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from crosscut.access.keys import is_valid
from crosscut.problems import ProblemError
from crosscut.store.database import Store
from crosscut.web.errors import problem_response

OPEN_PATHS = frozenset({"/health/live", "/health/ready", "/openapi.json"})


class RequireKey:
    """Middleware, because FastAPI reads a request's whole body before it runs any dependency."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            scheme, key = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
            if scheme.lower() != "bearer" or not await run_in_threadpool(is_valid, self.store, key):
                error = ProblemError(401, "The request has no valid key. Send the header `Authorization: Bearer KEY`.")
                app = problem_response(error, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)
