"""Events, verdicts and actions. The first and the last are also the durable queues between the stages."""

import sqlalchemy as sa

from engine.tables import Words, metadata, serial

events = sa.Table(
    "events",
    metadata,
    serial(),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("key", sa.Text, nullable=False),
    sa.Column("object", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("recorded_at", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double),
    sa.Column("collector", sa.Text, nullable=False),
    sa.Column("is_live", sa.Boolean, nullable=False),
    sa.Column("limits", sa.Text, nullable=False),
    sa.Column("payload", sa.Text, nullable=False),
    sa.Column("raw", sa.LargeBinary, nullable=False),
    sa.Index("events_by_key", "source", "key", unique=True),
    sa.Index("events_by_source", "source", "id"),
    sa.Index("events_by_object", "source", "object", "time", "id"),
    sa.Index("events_by_age", "recorded_at"),
)

progress = sa.Table(
    "rule_progress",
    metadata,
    sa.Column("recorded", sa.BigInteger, nullable=False),
    sa.Column("evaluated", sa.BigInteger, nullable=False),
)
"""One row: the numbers of the last event recorded and of the last evaluated. Numbers have no gaps."""

sources = sa.Table(
    "event_sources",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("heard_at", sa.Double, nullable=False),
)

taken_files = sa.Table(
    "event_files",
    metadata,
    sa.Column("source", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("stamp", sa.Text, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
)

rules = sa.Table(
    "rules",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
)
"""Those in force, so that a restart with a broken file still has its last good version."""

verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("event", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    sa.Column("rule", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("object", sa.Text, nullable=False),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("outcome", sa.Text, nullable=False),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("confidence", sa.Double),
    sa.Column("inputs", sa.Text, nullable=False),
    sa.Index("verdicts_by_rule", "rule", "event"),
    sa.Index("verdicts_by_outcome", "rule", "outcome", "event"),
    sa.Index("verdicts_by_object", "rule", "outcome", "object", "event"),
)

actions = sa.Table(
    "rule_actions",
    metadata,
    sa.Column("event", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True, autoincrement=False),
    sa.Column("rule", sa.Text, nullable=False),
    sa.Column("object", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("run", sa.Text),
    sa.Column("detail", Words),
    sa.Index("rule_actions_by_state", "state", "event"),
    sa.Index("rule_actions_by_object", "object", "state", "event"),
)

counts = sa.Table(
    "rule_counts",
    metadata,
    sa.Column("rule", sa.Text, primary_key=True),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("total", sa.BigInteger, nullable=False),
    sa.Column("last_at", sa.Double, nullable=False),
    sa.Column("detail", Words, nullable=False),
    sa.Column("told", sa.BigInteger, nullable=False),
    sa.Column("told_at", sa.Double, nullable=False),
)
