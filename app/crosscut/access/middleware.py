import re
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool
from fastapi.security.utils import get_authorization_scheme_param
from sqlalchemy import bindparam, select, true
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from crosscut.access.keys import STATE, hash_of
from crosscut.access.roles import ROLES, is_open, role_for
from crosscut.catalogue.freshness import MAY_BE_BEHIND
from crosscut.models.served import SERVED_JOB, find_served
from crosscut.names import NAME_PATTERN
from crosscut.problems import ProblemError
from crosscut.store.database import AnyRow, Store
from crosscut.store.tables import Key
from crosscut.web.caching import edition
from crosscut_engine.specs import PolicySpec, PremiaSpec

RESULT_PATH = re.compile(rf"/v1/models/({NAME_PATTERN.strip('^$')})/")
# One query gives the key and, for the cache, the version that a result would be read from.
_SERVED = SERVED_JOB.add_columns(MAY_BE_BEHIND.label("may_be_behind")).subquery()
_ADMIT = (
    select(Key.name, Key.role, STATE.label("state"), _SERVED)
    .outerjoin_from(Key, _SERVED, true())
    .where(Key.sha256 == bindparam("sha256"))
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
            scope["state"]["key"] = found.name
            if found.state != "active":
                raise ProblemError(401, f"The key is {found.state}. Ask an admin for another.")
            if ROLES.index(found.role) < ROLES.index(needed := role_for(scope["method"], scope["path"])):
                raise ProblemError(403, f"This needs the role {needed}, and the key's is {found.role}. Ask an admin.")
        await self.app(scope, receive, send)

    def _look_up(self, key: str, scope: Scope) -> AnyRow | None:
        result = RESULT_PATH.match(scope["path"])
        number = QueryParams(scope["query_string"]).get("version", "")
        wanted: dict[str, Any] = {
            "name": result and result[1],
            "number": int(number) if re.fullmatch("[0-9]{1,9}", number) else None,
        }
        with self.store.reader.connect() as connection:
            found = connection.execute(_ADMIT, {"sha256": hash_of(key), **wanted}).first()
        if found and found.job_id and scope["method"] == "GET":
            scope["state"]["served"] = self._edition(**wanted) if found.may_be_behind else edition(found.job_id, {})
        return found

    def _edition(self, name: str, number: int | None) -> str | None:
        """If the model has just gone, the route will say so."""
        with suppress(ProblemError), self.store.read() as session:
            meta = find_served(session, name, number, PremiaSpec, PolicySpec).meta()
            return edition(meta["job"], meta["behind"])
        return None
