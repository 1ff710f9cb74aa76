"""Celery workers: claim a unit of work, call the engine, commit."""

# How a pool's processes learn which queue they serve.
QUEUE_VARIABLE = "CROSSCUT_QUEUE"
