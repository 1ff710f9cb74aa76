"""Create the store."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("request_id", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audit_entries")),
    )
    op.create_index("ix_audit_entries_subject", "audit_entries", ["subject"])

    op.create_table(
        "blocks",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("format", sa.Integer(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("touched_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("hash", name=op.f("pk_blocks")),
    )
    op.create_table(
        "factors",
        sa.Column("fields", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_factors")),
        sa.UniqueConstraint("name", name=op.f("uq_factors_name")),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("submitted_by", sa.Text(), nullable=False),
        sa.Column("idempotency_key", sa.Text(), nullable=True),
        sa.Column("fingerprint", sa.Text(), nullable=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("error", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("served_at", sa.Double(), nullable=True),
        sa.Column("ended_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("submitted_by", "idempotency_key", name=op.f("uq_jobs_submitted_by_idempotency_key")),
    )
    op.create_index("ix_jobs_served_at", "jobs", ["served_at"])
    op.create_index("ix_jobs_subject", "jobs", ["subject"])

    op.create_table(
        "keys",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("expires_at", sa.Double(), nullable=True),
        sa.Column("revoked_at", sa.Double(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("name", name=op.f("uq_keys_name")),
        sa.UniqueConstraint("sha256", name=op.f("uq_keys_sha256")),
    )
    op.create_table(
        "panels",
        sa.Column("uses", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_panels")),
        sa.UniqueConstraint("name", name=op.f("uq_panels_name")),
    )
    op.create_table(
        "unit_times",
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("bound", sa.Double(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("task", "bound", name=op.f("pk_unit_times")),
    )
    op.create_table(
        "upload_parts",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("job_id", "field", "part", name=op.f("pk_upload_parts")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "block_parts",
        sa.Column("hash", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["hash"], ["blocks.hash"], name=op.f("fk_block_parts_hash"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("hash", "part", name=op.f("pk_block_parts")),
    )
    op.create_table(
        "factor_versions",
        sa.Column("factors_id", sa.Integer(), nullable=False),
        sa.Column("columns", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("first_month", sa.Integer(), nullable=False),
        sa.Column("last_month", sa.Integer(), nullable=False),
        sa.Column("block", sa.Text(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("published_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["block"], ["blocks.hash"], name=op.f("fk_factor_versions_block")),
        sa.ForeignKeyConstraint(
            ["factors_id"], ["factors.id"], name=op.f("fk_factor_versions_factors_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_factor_versions")),
        sa.UniqueConstraint("factors_id", "number", name=op.f("uq_factor_versions_factors_id_number")),
        sa.UniqueConstraint("job_id", name=op.f("uq_factor_versions_job_id")),
    )
    op.create_index("ix_factor_versions_block", "factor_versions", ["block"])

    op.create_table(
        "models",
        sa.Column("panel_id", sa.Integer(), nullable=False),
        sa.Column("spec", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("pinned", sa.Integer(), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["panel_id"], ["panels.id"], name=op.f("fk_models_panel_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("name", name=op.f("uq_models_name")),
    )
    op.create_index("ix_models_panel_id", "models", ["panel_id"])

    op.create_table(
        "outputs",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("block", sa.Text(), nullable=False),
        sa.Column("ids", sa.Text(), nullable=True),
        sa.Column("details", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["block"], ["blocks.hash"], name=op.f("fk_outputs_block")),
        sa.ForeignKeyConstraint(["ids"], ["blocks.hash"], name=op.f("fk_outputs_ids")),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_outputs")),
    )
    op.create_index("ix_outputs_block", "outputs", ["block"])
    op.create_index("ix_outputs_ids", "outputs", ["ids"])

    op.create_table(
        "panel_versions",
        sa.Column("panel_id", sa.Integer(), nullable=False),
        sa.Column("characteristics", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("assets", sa.Integer(), nullable=False),
        sa.Column("shape", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("report", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("betas", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("published_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["panel_id"], ["panels.id"], name=op.f("fk_panel_versions_panel_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_panel_versions")),
        sa.UniqueConstraint("job_id", name=op.f("uq_panel_versions_job_id")),
        sa.UniqueConstraint("panel_id", "number", name=op.f("uq_panel_versions_panel_id_number")),
    )
    op.create_table(
        "units",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("stage", sa.Integer(), nullable=False),
        sa.Column("task", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=True),
        sa.Column("payload", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("lost_leases", sa.Integer(), nullable=False),
        sa.Column("started_at", sa.Double(), nullable=True),
        sa.Column("lease_ends_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_units_job_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_units")),
    )
    op.create_index("ix_units_job_id", "units", ["job_id"])
    op.create_index("ix_units_lane", "units", ["lane"])
    op.create_index("ix_units_state_queue_id", "units", ["state", "queue", "id"])

    op.create_table(
        "model_versions",
        sa.Column("model_id", sa.Integer(), nullable=False),
        sa.Column("panel_version_id", sa.Integer(), nullable=False),
        sa.Column("ledger", sa.Text(), nullable=True),
        sa.Column("trained_windows", sa.Integer(), nullable=False),
        sa.Column("reused_windows", sa.Integer(), nullable=False),
        sa.Column("environment", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("published_at", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(["ledger"], ["blocks.hash"], name=op.f("fk_model_versions_ledger")),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name=op.f("fk_model_versions_model_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["panel_version_id"], ["panel_versions.id"], name=op.f("fk_model_versions_panel_version_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_model_versions")),
        sa.UniqueConstraint("job_id", name=op.f("uq_model_versions_job_id")),
        sa.UniqueConstraint("model_id", "number", name=op.f("uq_model_versions_model_id_number")),
    )
    op.create_index("ix_model_versions_ledger", "model_versions", ["ledger"])
    op.create_index("ix_model_versions_panel_version_id", "model_versions", ["panel_version_id"])

    op.create_table(
        "panel_months",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("month", sa.Integer(), nullable=False),
        sa.Column("assets", sa.Integer(), nullable=False),
        sa.Column("with_return", sa.Integer(), nullable=False),
        sa.Column("with_market_cap", sa.Integer(), nullable=False),
        sa.Column("with_half_spread", sa.Integer(), nullable=False),
        sa.Column("ids", sa.Text(), nullable=False),
        sa.Column("characteristics", sa.Text(), nullable=False),
        sa.Column("market", sa.Text(), nullable=False),
        sa.Column("labels", sa.Text(), nullable=False),
        sa.Column("returns", sa.Text(), nullable=False),
        sa.Column("spare", sa.Text(), nullable=False),
        sa.Column("present", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["characteristics"], ["blocks.hash"], name=op.f("fk_panel_months_characteristics")),
        sa.ForeignKeyConstraint(["ids"], ["blocks.hash"], name=op.f("fk_panel_months_ids")),
        sa.ForeignKeyConstraint(["labels"], ["blocks.hash"], name=op.f("fk_panel_months_labels")),
        sa.ForeignKeyConstraint(["market"], ["blocks.hash"], name=op.f("fk_panel_months_market")),
        sa.ForeignKeyConstraint(["present"], ["blocks.hash"], name=op.f("fk_panel_months_present")),
        sa.ForeignKeyConstraint(["returns"], ["blocks.hash"], name=op.f("fk_panel_months_returns")),
        sa.ForeignKeyConstraint(["spare"], ["blocks.hash"], name=op.f("fk_panel_months_spare")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["panel_versions.id"], name=op.f("fk_panel_months_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_id", "month", name=op.f("pk_panel_months")),
    )
    op.create_index("ix_panel_months_characteristics", "panel_months", ["characteristics"])
    op.create_index("ix_panel_months_ids", "panel_months", ["ids"])
    op.create_index("ix_panel_months_labels", "panel_months", ["labels"])
    op.create_index("ix_panel_months_market", "panel_months", ["market"])
    op.create_index("ix_panel_months_present", "panel_months", ["present"])
    op.create_index("ix_panel_months_returns", "panel_months", ["returns"])
    op.create_index("ix_panel_months_spare", "panel_months", ["spare"])

    op.create_table(
        "analyses",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name=op.f("fk_analyses_job_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["version_id"], ["model_versions.id"], name=op.f("fk_analyses_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_analyses")),
    )
    op.create_index("ix_analyses_version_id", "analyses", ["version_id"])

    op.create_table(
        "model_outputs",
        sa.Column("version_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("month", sa.Integer(), nullable=False),
        sa.Column("known_at", sa.Integer(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["key"], ["outputs.key"], name=op.f("fk_model_outputs_key")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["model_versions.id"], name=op.f("fk_model_outputs_version_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("version_id", "role", "month", name=op.f("pk_model_outputs")),
    )
    op.create_index("ix_model_outputs_key", "model_outputs", ["key"])

    op.create_table(
        "analysis_tables",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("block", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["block"], ["blocks.hash"], name=op.f("fk_analysis_tables_block")),
        sa.ForeignKeyConstraint(
            ["job_id"], ["analyses.job_id"], name=op.f("fk_analysis_tables_job_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", "name", "part", name=op.f("pk_analysis_tables")),
    )
    op.create_index("ix_analysis_tables_block", "analysis_tables", ["block"])
    if op.get_bind().dialect.name == "postgresql":
        # Floats do not compress, and Postgres can read part of a value only if it is stored uncompressed.
        for table in ("block_parts", "upload_parts"):
            op.execute(f"ALTER TABLE {table} ALTER COLUMN data SET STORAGE EXTERNAL")
