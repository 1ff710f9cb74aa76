"""Celery workers: claim a unit of work, call the engine, commit."""
