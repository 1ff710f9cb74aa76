import re
from urllib.parse import parse_qs

from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy import bindparam, select
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from crosscut.access.keys import hash_of
from crosscut.models.served import SERVED_JOB
from crosscut.names import NAME_PATTERN
from crosscut.problems import ProblemError
from crosscut.store.database import AnyRow, Store
from crosscut.store.tables import Key
from crosscut.web.errors import problem_response

OPEN_PATHS = frozenset({"/health/live", "/health/ready", "/openapi.json"})
RESULT_PATH = re.compile(rf"/v1/models/({NAME_PATTERN.strip('^$')})/")
# One query gives the key and, for the cache, the version that a result would be read from.
_ADMIT = select(Key.id, SERVED_JOB.scalar_subquery().label("served")).where(Key.sha256 == bindparam("sha256"))


class RequireKey:
    """Middleware, because FastAPI reads a request's whole body before it runs any dependency."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            scheme, key = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
            if scheme.lower() == "bearer" and (found := await run_in_threadpool(self._look_up, key, scope)):
                scope.setdefault("state", {})["served"] = found.served
            else:
                error = ProblemError(401, "The request has no valid key. Send the header `Authorization: Bearer KEY`.")
                app = problem_response(error, {"WWW-Authenticate": "Bearer"})
        await app(scope, receive, send)

    def _look_up(self, key: str, scope: Scope) -> AnyRow | None:
        result = RESULT_PATH.match(scope["path"])
        number = parse_qs(scope["query_string"]).get(b"version", [b""])[0]
        wanted = {
            "name": result and result[1],
            "number": int(number) if number.isdigit() and len(number) < 10 else None,
        }
        with self.store.reader.connect() as connection:
            return connection.execute(_ADMIT, {"sha256": hash_of(key), **wanted}).first()
