"""`python -m crosscut_worker QUEUE PROCESSES`, as `crosscut worker` and `crosscut serve` run it."""

import os
import sys
import warnings

from crosscut.commands.processes import SUPERVISOR, stop_with_supervisor
from crosscut.settings import Settings
from crosscut_worker import QUEUE_VARIABLE

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# By default glibc gives each large array's pages back, and faulting them in again takes a tenth of a fit's time.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20)}


def main(queue: str, processes: str) -> None:
    settings = Settings()
    stop_with_supervisor()
    # The pool's processes inherit these, and each numerical library reads them as it loads.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(settings.threads)))
    os.environ.update(KEEP_MEMORY | dict(os.environ))
    os.environ.update({QUEUE_VARIABLE: queue, SUPERVISOR: str(os.getpid())})
    # Removing the pool's semaphores is left to their tracker, which would warn of it.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:semaphore_tracker")
    if queue == "long" and settings.device == "cuda":
        from crosscut_engine.networks.devices import choose_device

        try:
            choose_device(settings.device)
        except RuntimeError as error:
            sys.exit(f"CROSSCUT_DEVICE: {error}")

    from crosscut_worker.tasks import celery

    # Celery warns of running as root because it can unpickle messages. This application accepts only JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

    options = [f"--queues={queue}", f"--concurrency={processes}", f"--hostname={queue}-{os.getpid()}@%h"]
    celery.worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat", *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
