"""Alembic migrations. `crosscut migrate` applies them, and `python -m crosscut_migrations MESSAGE` drafts one."""
