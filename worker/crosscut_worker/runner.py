"""Claim units and run them, until the queue has none left."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module

from sqlalchemy.exc import IntegrityError, OperationalError

from crosscut.jobs.broker import Queue
from crosscut.jobs.leases import Commit, Lease, LeaseLostError, StoppingError, claim, queues_with_work, stopping
from crosscut.problems import ProblemError
from crosscut.service import Service

# Each task is the function `run` in the module of its name.
TASKS = ("ingest", "ingest_factors", "betas", "train", "score", "publish", "analyse")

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
        with suppress(LeaseLostError):
            opened = _run(service, lease, tasks[lease.task])
            service.broker.wake_all(opened - {queue})
            called_another = queue not in opened


def _run(service: Service, lease: Lease, task: Task) -> set[Queue]:
    try:
        return lease.finish(task(service, lease))
    except (LeaseLostError, OperationalError):
        # With the database away, the lease runs out and the unit is tried again.
        raise
    except StoppingError:
        lease.hand_back()
    except SystemExit:
        # SIGTERM to the whole process group reaches this process directly.
        with suppress(LeaseLostError):
            lease.hand_back()
        raise
    except IntegrityError:
        # An output that the unit meant to reuse was deleted meanwhile. The next attempt makes it.
        lease.hand_back(lost=True)
    except ProblemError as error:
        lease.fail(error)
    except Exception as error:
        log.exception("A %s unit of job %s failed", lease.task, lease.job_id)
        detail = f"A worker failed with {type(error).__name__} in the {lease.task} stage. Its log has the cause."
        lease.fail(ProblemError(500, detail))
    return set()
