"""The loop, in every API process, that makes good whatever a crash or a lost message left undone."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from crosscut.jobs.broker import Broker
from crosscut.jobs.queue import expire_leases, queues_with_work
from crosscut.jobs.uploads import collect_uploads
from crosscut.jobs.workers import forget_dead_workers
from crosscut.store.database import Store
from crosscut.store.failures import is_unavailable
from crosscut.store.space import collect, shrink

INTERVAL_SECONDS = 1.0
TIDY_SECONDS = 600
# Longer than any upload takes between writing its first part and creating its job.
ORPHAN_SECONDS = 24 * 3600

log = logging.getLogger(__name__)


def reconcile(store: Store, broker: Broker) -> None:
    expire_leases(store)
    broker.wake_all(queues_with_work(store))


def tidy(store: Store, broker: Broker, older_than: float = ORPHAN_SECONDS) -> None:
    with store.write() as session:
        collect_uploads(session, older_than)
    collect(store)
    shrink(store)
    broker.prune()
    forget_dead_workers(store)


@contextmanager
def reconciling(store: Store, broker: Broker) -> Iterator[None]:
    stop = threading.Event()

    def loop() -> None:
        tidied = time.monotonic()
        while not stop.wait(INTERVAL_SECONDS):
            try:
                reconcile(store, broker)
                if time.monotonic() - tidied > TIDY_SECONDS:
                    tidied = time.monotonic()
                    tidy(store, broker)
            except Exception as error:
                log.warning(
                    "Reconciling failed, and will be tried again: %s", error, exc_info=not is_unavailable(error)
                )

    threading.Thread(target=loop, name="reconcile", daemon=True).start()
    try:
        yield
    finally:
        stop.set()
