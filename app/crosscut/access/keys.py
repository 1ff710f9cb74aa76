"""Keys are stored as SHA-256 hashes. A generated key has 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets

from sqlalchemy import case, exists, select
from sqlalchemy.orm import Session

from crosscut.access.audit import Act
from crosscut.access.schemas import ExpiryRequest, KeyReply, KeyRequest, NewKey
from crosscut.problems import ProblemError
from crosscut.store.clock import Now
from crosscut.store.database import AnyRow, Store, upsert
from crosscut.store.tables import Key
from crosscut_engine.names import quote

FIRST_KEY = "admin"
STATE = case((Key.revoked_at.is_not(None), "revoked"), (Key.expires_at <= Now(), "expired"), else_="active")
KEYS = select(Key.name, Key.role, STATE.label("state"), Key.created_at, Key.expires_at, Key.revoked_at)


def new_key() -> str:
    return "cc_" + secrets.token_urlsafe(32)


def hash_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


def set_first_key(store: Store, key: str) -> None:
    """A new value ends the old one. The same value stays revoked, if it was."""
    with store.write() as session:
        if session.scalar(select(exists().where(Key.sha256 == hash_of(key)))):
            return
        row = upsert(session, Key).values(name=FIRST_KEY, sha256=hash_of(key), role="admin")
        fresh = {"sha256": row.excluded.sha256, "role": "admin", "expires_at": None, "revoked_at": None}
        session.execute(row.on_conflict_do_update(index_elements=[Key.name], set_=fresh))
        Act("(CROSSCUT_API_KEY)", "create_key").record(session, _path(FIRST_KEY), role="admin")


def has_keys(store: Store) -> bool:
    with store.read() as session:
        return bool(session.scalar(select(exists(Key))))


def key_reply(row: AnyRow) -> KeyReply:
    return KeyReply.model_validate(row, from_attributes=True)


def create_key(store: Store, act: Act, request: KeyRequest) -> NewKey:
    key, expires_at = new_key(), request.expires_at and request.expires_at.timestamp()
    with store.write() as session:
        row = upsert(session, Key).values(
            name=request.name, role=request.role, sha256=hash_of(key), expires_at=expires_at
        )
        if not session.scalar(row.on_conflict_do_nothing().returning(Key.id)):
            raise ProblemError(
                409, f"A key has been named {quote(request.name)}. Names are never reused: choose another."
            )
        act.record(session, _path(request.name), **request.model_dump(mode="json", exclude={"name"}))
        return NewKey(**_describe(session, request.name).model_dump(), key=key)


def expire_key(store: Store, act: Act, name: str, request: ExpiryRequest) -> KeyReply:
    with store.write() as session:
        _find(session, name).expires_at = request.expires_at.timestamp() if request.expires_at else None
        act.record(session, _path(name), **request.model_dump(mode="json"))
        return _describe(session, name)


def revoke_key(store: Store, act: Act, name: str) -> None:
    with store.write() as session:
        if (key := _find(session, name)).revoked_at is None:
            key.revoked_at = session.scalar(select(Now()))
            act.record(session, _path(name))


def _find(session: Session, name: str) -> Key:
    if key := session.scalar(select(Key).filter_by(name=name)):
        return key
    raise ProblemError(404, f"There is no key named {quote(name)}. GET /v1/keys lists the names.")


def _describe(session: Session, name: str) -> KeyReply:
    return key_reply(session.execute(KEYS.where(Key.name == name)).one())


def _path(name: str) -> str:
    return f"/v1/keys/{name}"
