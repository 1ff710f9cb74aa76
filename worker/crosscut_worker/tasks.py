"""The Celery application, and its one task."""

import gc
import logging
import os
import signal
import threading
import time
from contextlib import suppress

from billiard import active_children
from celery import signals

from crosscut.commands.processes import STOP_SECONDS, stop_with_supervisor
from crosscut.jobs.broker import DRAIN_TASK, Queue
from crosscut.jobs.leases import stopping
from crosscut.jobs.queue import queues_with_work
from crosscut.jobs.workers import beat
from crosscut.logs import configure_logs
from crosscut.scratch import remove_abandoned_folders
from crosscut.service import Service
from crosscut.settings import Settings
from crosscut.store.failures import STORE_ERRORS
from crosscut_worker import QUEUE_VARIABLE
from crosscut_worker.runner import drain, load_tasks

# The pool replaces the handler of any signal that ends a process by default.
STOP_SIGNAL = signal.SIGURG
PATROL_SECONDS = 3

log = logging.getLogger(__name__)
busy = threading.Lock()
service = Service(Settings())
celery = service.broker.celery
celery.conf.update(
    # OpenMP and CUDA do not survive a fork.
    worker_pool_start_method="spawn",
    worker_proc_alive_timeout=120,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    # Redis runs a late-acknowledged long task twice, and can lose it all the same. Leases do that job instead.
    task_acks_late=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)


@celery.task(name=DRAIN_TASK)  # type: ignore[untyped-decorator]
def drain_queue(queue: Queue) -> None:
    with busy:
        drain(service, queue)


def _patrol(queue: Queue) -> None:
    """After Redis restarts, Celery can stop taking messages for good. Then work starts a little later, not never."""
    while not stopping.wait(PATROL_SECONDS):
        try:
            with suppress(*STORE_ERRORS):
                if not busy.locked() and queue in queues_with_work(service.store):
                    drain_queue.run(queue)
        except Exception:
            log.exception("The patrol failed, and will look again")


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _prepare(**_: object) -> None:
    signal.signal(STOP_SIGNAL, lambda *_: stopping.set())
    stop_with_supervisor()
    configure_logs(service.settings)
    remove_abandoned_folders()
    # What imports make lasts as long as the process, and collecting garbage among it takes a fifth of the start-up.
    gc.disable()
    load_tasks()
    gc.freeze()
    gc.enable()
    from crosscut_engine.networks.devices import describe_device

    queue = os.environ[QUEUE_VARIABLE]
    device = describe_device(service.settings.device if queue == "long" else "cpu")
    threading.Thread(target=beat, args=(service.store, queue, device), name="beat", daemon=True).start()
    threading.Thread(target=_patrol, args=(queue,), name="patrol", daemon=True).start()


@signals.worker_process_shutdown.connect  # type: ignore[untyped-decorator]
def _let_the_patrol_hand_back(**_: object) -> None:
    stopping.set()
    busy.acquire(timeout=STOP_SECONDS)


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def _configure_logs(**_: object) -> None:
    configure_logs(service.settings)


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def _stop_pool(**_: object) -> None:
    """Celery waits for the task, which would last as long as there is work. This has it hand its unit back."""
    threading.Thread(target=_stop_children, name="stop", daemon=True).start()


def _stop_children() -> None:
    """The signal is repeated for a process that is still starting."""
    deadline = time.monotonic() + STOP_SECONDS
    while (children := active_children()) and time.monotonic() < deadline:
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(child.pid, STOP_SIGNAL)
        time.sleep(0.1)
    # The pool's own clean-up takes seconds, and can wait for ever on a lock that a dead process held.
    os._exit(0)
