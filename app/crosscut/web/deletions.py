"""A request that overlaps a deletion gets what it would have got before it, or else 404."""

from fastapi.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crosscut.access.roles import stores_nothing
from crosscut.problems import ProblemError
from crosscut.store.database import Store
from crosscut.store.failures import is_unavailable
from crosscut.store.resources import first_deleted
from crosscut.store.sightings import Identities, noting_sightings


class NoticeDeletions:
    """Reads hold no snapshot. What is published never changes, so a reply is right if all that it read still exists."""

    def __init__(self, app: ASGIApp, store: Store) -> None:
        self.app, self.store = app, store

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] == "DELETE":
            return await self.app(scope, receive, send)
        streaming = False

        async def checking(message: Message) -> None:
            nonlocal streaming
            # A streamed table goes on being read after it starts, so it is checked again before it ends.
            if message["type"] == "http.response.start" or (streaming and not message.get("more_body")):
                await self._require_still_there(seen)
            streaming = message.get("more_body", False)
            await send(message)

        with noting_sightings() as seen:
            try:
                await self.app(scope, receive, checking if stores_nothing(scope["method"], scope["path"]) else send)
            except Exception as error:
                if not is_unavailable(error):
                    await self._require_still_there(seen)
                raise

    async def _require_still_there(self, seen: Identities) -> None:
        def find() -> str | None:
            with self.store.read() as session:
                return first_deleted(session, seen)

        if seen and (path := await run_in_threadpool(find)):
            raise ProblemError(404, f"{path} was deleted during this request. If it has been made again, ask again.")
