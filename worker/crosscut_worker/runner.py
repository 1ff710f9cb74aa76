"""Claim units and run them, until the queue has none left."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module

from sqlalchemy.exc import IntegrityError
from structlog.contextvars import bound_contextvars

from crosscut.jobs.broker import Queue
from crosscut.jobs.leases import Commit, Lease, LeaseLostError, StoppingError, stopping
from crosscut.jobs.queue import claim, queues_with_work
from crosscut.problems import ProblemError
from crosscut.service import Service
from crosscut.store.failures import STORE_ERRORS, disk_full, is_unavailable
from crosscut.store.space import collect, shrink
from crosscut_engine.errors import InputError
from crosscut_worker.memory import out_of_memory

# Each task is the function `run` in the module of its name.
TASKS = ("ingest", "ingest_factors", "betas", "train", "score", "publish", "analyse")
PATIENCE_SECONDS = 60
# A conflict on this attempt, or a later one, fails the job.
MAX_CONFLICTS = 3

Task = Callable[[Service, Lease], Commit]

log = logging.getLogger(__name__)


@cache
def load_tasks() -> dict[str, Task]:
    """Only the pool's processes call this, so the one that supervises them never loads PyTorch."""
    return {name: import_module(f"crosscut_worker.{name}").run for name in TASKS}


def drain(service: Service, queue: Queue) -> None:
    tasks = load_tasks()
    called_another = False
    while not stopping.is_set() and (lease := claim(service.store, queue, service.settings.lease_seconds)):
        # Each woken process calls one more, so a single message reaches as many workers as there is work for.
        if not called_another and queue in queues_with_work(service.store):
            service.broker.wake(queue)
        context = {"job_id": lease.job_id, "unit": lease.unit_id, "task": lease.task, "attempt": lease.attempt}
        with suppress(LeaseLostError), bound_contextvars(**context):
            opened = _run(service, lease, tasks[lease.task])
            service.broker.wake_all(opened - {queue})
            called_another = queue not in opened


def _run(service: Service, lease: Lease, task: Task) -> set[Queue]:
    try:
        opened = lease.finish(task(service, lease))
    except LeaseLostError:
        log.info("unit lost to a cancellation or to another attempt")
    except StoppingError:
        lease.hand_back()
    except (SystemExit, KeyboardInterrupt):
        # SIGTERM to the whole process group reaches this process directly.
        with suppress(LeaseLostError):
            lease.hand_back()
        raise
    # A panic in Polars, or in any other Rust library, is not an `Exception`.
    except BaseException as error:
        if is_unavailable(error):
            log.warning("unit abandoned, because the database is not available")
            _when_stored(lease.hand_back)
        elif isinstance(error, IntegrityError) and lease.attempt < MAX_CONFLICTS:
            # An output that the unit meant to reuse may have been deleted meanwhile. The next attempt makes it.
            log.warning("unit handed back after a conflict in the store: %s", error.orig)
            _when_stored(lease.hand_back)
        else:
            _fail(lease, error)
    else:
        log.info("unit finished", extra={"seconds": round(time.monotonic() - lease.started, 3)})
        return opened
    return set()


def _fail(lease: Lease, error: BaseException) -> None:
    problem = _explained(error)
    log.log(
        logging.INFO if problem and problem.problem.status < 500 else logging.ERROR,
        "unit failed: %s",
        error,
        exc_info=not problem,
    )
    unexpected = f"A worker failed with {type(error).__name__} in the {lease.task} stage. Its log has the cause."
    _when_stored(lambda: lease.fail(problem or ProblemError(500, unexpected)))
    with suppress(*STORE_ERRORS):
        if collect(lease.store):
            shrink(lease.store)


def _explained(error: BaseException) -> ProblemError | None:
    """The problem to report, unless the error is unexpected."""
    if isinstance(error, ProblemError):
        return error
    if isinstance(error, InputError):
        return ProblemError(422, str(error))
    return disk_full(error) or (out_of_memory(error) if isinstance(error, Exception) else None)


def _when_stored(write: Callable[[], None]) -> None:
    """Keep trying while the database is away or full. If that lasts, the lease runs out instead."""
    for _ in range(PATIENCE_SECONDS):
        with suppress(*STORE_ERRORS):
            return write()
        if stopping.wait(1):
            break
    return None
