"""The console's tables."""

import sqlalchemy as sa

from engine.tables import Words, metadata, serial

sessions = sa.Table(
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("is_link", sa.Boolean, nullable=False),
    sa.Column("person", Words),
    sa.Column("account", Words),
    sa.Column("expires_at", sa.Double, nullable=False),
)

lessons = sa.Table(
    "lessons",
    metadata,
    serial(),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("person", Words),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("said", Words, nullable=False, unique=True),
    sa.Column("means", Words, nullable=False),
)
