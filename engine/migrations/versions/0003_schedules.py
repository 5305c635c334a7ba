"""Schedules, their firings, and the troubles that the admin has been told of."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "schedules",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), index=True),
        sa.Column("file", sa.Text(), index=True),
        sa.Column("basis", sa.Text(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False, index=True),
        sa.Column("wake_at", sa.Double(), index=True),
        sa.Column("quiet_at", sa.Double(), index=True),
        sa.Column("follows_holidays", sa.Boolean(), nullable=False, index=True),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_table(
        "firings",
        sa.Column("schedule", sa.BigInteger(), primary_key=True),
        sa.Column("due_at", sa.Double(), primary_key=True),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("run", sa.Text()),
        sa.Column("note", sa.Text(), nullable=False),
    )
    op.create_table(
        "troubles",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("recovery", sa.Text(), nullable=False),
    )
