"""The engine's tables. Higher packages add theirs to the same `metadata`, and to the same migration history."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


class Words(sa.TypeDecorator[str]):
    """Text from outside, in which PostgreSQL would refuse a NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Any) -> str | None:
        return value.replace("\0", "\ufffd") if value else value


def serial() -> sa.Column[int]:
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


leader = sa.Table("leader", metadata, sa.Column("epoch", sa.Integer, nullable=False))

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("person", sa.Text),
    sa.Column("chat", sa.Text),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("runs_by_state", "state", "id"),
    sa.Index(
        "runs_by_chat",
        "chat",
        "id",
        sqlite_where=sa.text("chat IS NOT NULL"),
        postgresql_where=sa.text("chat IS NOT NULL"),
    ),
    sa.Index(
        "runs_by_person",
        "person",
        "id",
        sqlite_where=sa.text("person IS NOT NULL"),
        postgresql_where=sa.text("person IS NOT NULL"),
    ),
)

steps = sa.Table(
    "steps",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("skill", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
)

audit = sa.Table(
    "audit",
    metadata,
    serial(),
    sa.Column("run", sa.Text, nullable=False, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("entries", sa.Text, nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

journal = sa.Table(
    "journal",
    metadata,
    serial(),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("person", Words),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("subject", Words, nullable=False),
    sa.Column("detail", Words, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", Words, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("person", Words),
    sa.Column("text", Words, nullable=False),
    sa.Column("publisher", Words),
)
