import re

from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy import bindparam, select
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from crosscut.access.keys import STATE, hash_of
from crosscut.access.roles import ROLES, is_open, role_for
from crosscut.models.served import SERVED_JOB
from crosscut.names import NAME_PATTERN
from crosscut.problems import ProblemError
from crosscut.store.database import AnyRow, Store
from crosscut.store.tables import Key

RESULT_PATH = re.compile(rf"/v1/models/({NAME_PATTERN.strip('^$')})/")
# One query gives the key and, for the cache, the version that a result would be read from.
_ADMIT = select(Key.name, Key.role, STATE.label("state"), SERVED_JOB.scalar_subquery().label("served")).where(
    Key.sha256 == bindparam("sha256")
)


class RequireKey:
    """Middleware, because FastAPI reads a request's whole body before it runs any dependency."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not is_open(scope["path"]):
            scheme, key = get_authorization_scheme_param(Headers(scope=scope).get("authorization"))
            found = await run_in_threadpool(self._look_up, key, scope) if scheme.lower() == "bearer" else None
            if not found:
                raise ProblemError(401, "The request has no valid key. Send the header `Authorization: Bearer KEY`.")
            scope["state"] |= {"key": found.name, "served": found.served}
            if found.state != "active":
                raise ProblemError(401, f"The key is {found.state}. Ask an admin for another.")
            if ROLES.index(found.role) < ROLES.index(needed := role_for(scope["method"], scope["path"])):
                raise ProblemError(403, f"This needs the role {needed}, and the key's is {found.role}. Ask an admin.")
        await self.app(scope, receive, send)

    def _look_up(self, key: str, scope: Scope) -> AnyRow | None:
        result = RESULT_PATH.match(scope["path"])
        number = QueryParams(scope["query_string"]).get("version", "")
        wanted = {
            "name": result and result[1],
            "number": int(number) if re.fullmatch("[0-9]{1,9}", number) else None,
        }
        with self.store.reader.connect() as connection:
            return connection.execute(_ADMIT, {"sha256": hash_of(key), **wanted}).first()
