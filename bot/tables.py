"""The bot's tables."""

import sqlalchemy as sa

from engine.tables import Words, metadata, serial

inbox = sa.Table(
    "inbox",
    metadata,
    serial(),
    sa.Column("chat", Words, nullable=False),
    sa.Column("message", Words, nullable=False),
    sa.Column("sender", Words, nullable=False),
    sa.Column("received_at", sa.Double, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("is_done", sa.Boolean, nullable=False, index=True),
    sa.Column("reading", sa.Text),
    sa.Column("run", sa.Text, index=True),
    sa.UniqueConstraint("chat", "message", name="inbox_once"),
    sa.Index("inbox_by_sender", "chat", "sender"),
)

outbox = sa.Table(
    "outbox",
    metadata,
    serial(),
    sa.Column("chat", Words, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),
    sa.Column("unanswered", sa.Integer, nullable=False),
    sa.Column("error", Words),
    sa.Column("run", sa.Text, index=True),
    sa.Column("tag", sa.Text),
    sa.Column("fallback", Words),
    sa.Column("account", Words),
    sa.Column("receipt", Words, index=True),
    sa.Index("outbox_by_state", "state", "chat", "id"),
)

cards = sa.Table(
    "cards",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("chat", Words, nullable=False),
    sa.Column("person", Words),
    sa.Column("hold", sa.Text, index=True),
    sa.Column("code", sa.Text, index=True),
    sa.Column("created_at", sa.Double, nullable=False),
    sa.Column("is_open", sa.Boolean, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("cards_by_person", "is_open", "chat", "person"),
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("chat", Words, primary_key=True),
    sa.Column("person", Words, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

preferences = sa.Table(
    "preferences",
    metadata,
    sa.Column("person", Words, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

requests = sa.Table(
    "requests",
    metadata,
    sa.Column("run", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

run_keys = sa.Table(
    "run_keys",
    metadata,
    sa.Column("key", Words, primary_key=True),
    sa.Column("run", sa.Text, nullable=False),
)

admissions = sa.Table(
    "admissions",
    metadata,
    sa.Column("chat", Words, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

learned_values = sa.Table(
    "learned_values",
    metadata,
    sa.Column("dataset", sa.Text, primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
)

allowances = sa.Table(
    "allowances",
    metadata,
    sa.Column("channel", sa.Text, primary_key=True),
    sa.Column("pool", sa.Text, primary_key=True),
    sa.Column("month", sa.Text, primary_key=True),
    sa.Column("used", sa.Integer, nullable=False),
    sa.Column("warned", sa.Integer, nullable=False),
)

reports = sa.Table(
    "reports",
    metadata,
    serial(),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("chat", Words),
    sa.Column("person", Words),
    sa.Column("built_at", sa.Double, nullable=False, index=True),
    sa.Column("sha256", sa.Text, nullable=False, index=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("limits", sa.JSON, nullable=False),
    sa.Column("place", sa.Text, nullable=False),
    sa.Column("moves", sa.JSON, nullable=False),
    sa.Column("is_placed", sa.Boolean, nullable=False, index=True),
)

web_messages = sa.Table(
    "web_messages",
    metadata,
    serial(),
    sa.Column("chat", Words, nullable=False),
    sa.Column("key", Words, nullable=False),
    sa.Column("card", sa.Text, index=True),
    sa.Column("at", sa.Double, nullable=False),
    sa.Column("sender", Words),
    sa.Column("body", sa.Text, nullable=False),
    sa.UniqueConstraint("chat", "key", name="web_messages_once"),
    sa.Index("web_messages_by_chat", "chat", "id"),
)

listeners = sa.Table(
    "listeners",
    metadata,
    sa.Column("node", Words, primary_key=True),
    sa.Column("token", sa.Text, nullable=False, index=True),
    sa.Column("body", sa.Text, nullable=False),
)
