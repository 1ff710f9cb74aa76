"""Record the format of each model's spec, and the keys of what each version has still to make."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("models", sa.Column("spec_format", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("model_versions", sa.Column("planned_keys", sa.JSON(none_as_null=True), nullable=True))
