"""Which worker processes are alive. This informs people: only a lease decides who holds a unit."""

import logging
import os
import socket
import time
import uuid

from sqlalchemy import delete

from crosscut.store.clock import Now
from crosscut.store.database import Store, upsert
from crosscut.store.failures import STORE_ERRORS
from crosscut.store.tables import Worker

BEAT_SECONDS, SILENT_SECONDS = 3, 10
ALIVE = Worker.seen_at > Now() - SILENT_SECONDS

log = logging.getLogger(__name__)


def beat(store: Store, queue: str, device: str) -> None:
    """For as long as the process lives."""
    own = {"id": uuid.uuid4().hex, "host": socket.gethostname(), "pid": os.getpid(), "queue": queue, "device": device}
    while True:
        try:
            with store.write() as session:
                row = upsert(session, Worker).values(own)
                session.execute(row.on_conflict_do_update(index_elements=[Worker.id], set_={"seen_at": Now()}))
        except STORE_ERRORS as error:
            log.warning("Could not report this worker as alive: %s", type(error).__name__)
        time.sleep(BEAT_SECONDS)


def forget_dead_workers(store: Store) -> None:
    with store.write() as session:
        session.execute(delete(Worker).where(~ALIVE))
