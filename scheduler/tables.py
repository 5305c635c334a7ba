"""The tables of schedules, and of the troubles that the admin has been told of."""

import sqlalchemy as sa

from engine.tables import Words, metadata, serial

schedules = sa.Table(
    "schedules",
    metadata,
    serial(),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("owner", Words, index=True),
    sa.Column("file", Words, index=True),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("since", sa.Double, nullable=False, index=True),
    sa.Column("wake_at", sa.Double, index=True),
    sa.Column("quiet_at", sa.Double, index=True),
    sa.Column("follows_holidays", sa.Boolean, nullable=False, index=True),
    sa.Column("body", sa.Text, nullable=False),
)

firings = sa.Table(
    "firings",
    metadata,
    sa.Column("schedule", sa.BigInteger, primary_key=True),
    sa.Column("due_at", sa.Double, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("run", sa.Text),
    sa.Column("note", Words, nullable=False),
)

troubles = sa.Table(
    "troubles",
    metadata,
    sa.Column("key", Words, primary_key=True),
    sa.Column("recovery", Words, nullable=False),
)
