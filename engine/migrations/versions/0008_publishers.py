"""Whose rights bound each version of a workflow or a rule."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("versions", sa.Column("publisher", sa.Text()))
    op.execute(
        "UPDATE versions SET publisher = (SELECT person FROM versions AS earlier"
        " WHERE earlier.kind = versions.kind AND earlier.name = versions.name AND earlier.number <= versions.number"
        " AND earlier.person IS NOT NULL ORDER BY earlier.number DESC LIMIT 1)"
    )
