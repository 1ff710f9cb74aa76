"""Keys are stored as SHA-256 hashes. A generated key has 256 random bits, so a slow hash would add nothing."""

import hashlib
import secrets

from sqlalchemy import exists, select

from crosscut.store.database import Store, upsert
from crosscut.store.tables import Key

FIRST_KEY = "admin"


def new_key() -> str:
    return "cc_" + secrets.token_urlsafe(32)


def set_first_key(store: Store, key: str) -> None:
    """Setting it to a new value ends the old one."""
    with store.write() as session:
        row = upsert(session, Key).values(name=FIRST_KEY, sha256=hash_of(key))
        session.execute(row.on_conflict_do_update(index_elements=[Key.name], set_={"sha256": row.excluded.sha256}))


def has_keys(store: Store) -> bool:
    with store.read() as session:
        return bool(session.scalar(select(exists(Key))))


def hash_of(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()
