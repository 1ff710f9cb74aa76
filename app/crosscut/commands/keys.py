"""`crosscut keys`. It works on the store itself, so it also serves when no admin key is left."""

import getpass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from crosscut.access.roles import Role
from crosscut.commands.options import StoreDir

if TYPE_CHECKING:
    from crosscut.access.audit import Act

app = typer.Typer(help="Create, list, expire and revoke API keys.", no_args_is_help=True)

When = Annotated[datetime | None, typer.Option(help="In UTC.")]


@app.command()
def create(name: str, role: Annotated[Role, typer.Option()], expires: When = None, data_dir: StoreDir = None) -> None:
    """Print a new key. It is never shown again."""
    from crosscut.access.keys import create_key
    from crosscut.access.schemas import KeyRequest
    from crosscut.commands.deployment import opened_store

    with opened_store(data_dir) as store:
        request = KeyRequest(name=name, role=role, expires_at=expires and expires.replace(tzinfo=UTC))
        print(create_key(store, _act("create_key"), request).key)


@app.command("list")
def list_keys(data_dir: StoreDir = None) -> None:
    """Print each key's name, role, state and expiry."""
    from crosscut.access.keys import KEYS, key_reply
    from crosscut.commands.deployment import opened_store

    with opened_store(data_dir) as store, store.read() as session:
        for key in map(key_reply, session.execute(KEYS.order_by("name"))):
            print(key.name, key.role, key.state, key.expires_at or "never expires", sep="\t")


@app.command()
def expire(name: str, at: When = None, data_dir: StoreDir = None) -> None:
    """Set when a key stops working: by default, now."""
    from crosscut.access.keys import expire_key
    from crosscut.access.schemas import ExpiryRequest
    from crosscut.commands.deployment import opened_store

    with opened_store(data_dir) as store:
        request = ExpiryRequest(expires_at=at.replace(tzinfo=UTC) if at else datetime.now(UTC))
        expire_key(store, _act("expire_key"), name, request)


@app.command()
def revoke(name: str, data_dir: StoreDir = None) -> None:
    """End a key at once, and for good."""
    from crosscut.access.keys import revoke_key
    from crosscut.commands.deployment import opened_store

    with opened_store(data_dir) as store:
        revoke_key(store, _act("revoke_key"), name)


def _act(action: str) -> "Act":
    from crosscut.access.audit import Act

    return Act(f"({getpass.getuser()}, on the command line)", action)
