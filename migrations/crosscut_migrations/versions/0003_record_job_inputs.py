"""Record which panels, factors and models each job reads, by identity."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    inputs = op.create_table(
        "job_inputs",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_job_inputs_job_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "path", name=op.f("pk_job_inputs")),
    )
    op.create_index(op.f("ix_job_inputs_path"), "job_inputs", ["path"])
    op.bulk_insert(inputs, _inputs_of_unfinished_analyses())


def _inputs_of_unfinished_analyses() -> list[dict[str, Any]]:
    """They name factors and compared models. No other job reads anything that its subject does not hold."""
    connection, rows = op.get_bind(), {}
    units = sa.text(
        "SELECT jobs.id, jobs.created_at, payload FROM jobs JOIN units ON job_id = jobs.id "
        "WHERE kind = 'analysis' AND jobs.state <> 'succeeded'"
    )
    for job_id, submitted_at, payload in connection.execute(units.columns(payload=sa.JSON)).all():
        request = payload["request"]
        named = [("models", name) for name in request.get("compare", ())]
        named += [("factors", name) for name in request.get("factors", ())]
        for table, name in named:
            # One that is younger than the job has only taken the name. No time of creation is zero.
            found = sa.text(f"SELECT created_at FROM {table} WHERE name = :name AND created_at <= :submitted_at")
            created_at = connection.scalar(found, {"name": name, "submitted_at": submitted_at})
            rows[job_id, f"/v1/{table}/{name}"] = created_at or 0
    return [{"job_id": job_id, "path": path, "created_at": at} for (job_id, path), at in rows.items()]
