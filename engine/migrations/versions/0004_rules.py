"""Events, verdicts and actions."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def upgrade() -> None:
    number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "events",
        sa.Column("id", number, primary_key=True),
        *_required(sa.Text(), "source", "key", "object"),
        *_required(sa.Double(), "time", "recorded_at"),
        sa.Column("due_at", sa.Double()),
        *_required(sa.Text(), "collector"),
        *_required(sa.Boolean(), "is_live"),
        *_required(sa.Text(), "limits", "payload"),
        *_required(sa.LargeBinary(), "raw"),
    )
    op.create_index("events_by_key", "events", ["source", "key"], unique=True)
    op.create_index("events_by_source", "events", ["source", "id"])
    op.create_index("events_by_object", "events", ["source", "object", "time", "id"])
    op.create_index("events_by_age", "events", ["recorded_at"])
    op.create_table("rule_progress", *_required(sa.BigInteger(), "recorded", "evaluated"))
    op.execute("INSERT INTO rule_progress (recorded, evaluated) VALUES (0, 0)")
    op.create_table(
        "event_sources", sa.Column("name", sa.Text(), primary_key=True), *_required(sa.Double(), "heard_at")
    )
    op.create_table(
        "event_files",
        sa.Column("source", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        *_required(sa.Text(), "stamp", "sha256"),
    )
    op.create_table(
        "rules",
        sa.Column("name", sa.Text(), primary_key=True),
        *_required(sa.Text(), "file"),
        *_required(sa.Integer(), "version"),
    )
    op.create_table(
        "verdicts",
        sa.Column("event", number, primary_key=True, autoincrement=False),
        *_required(sa.Text(), "rule", "object", "outcome", "detail", "inputs"),
        *_required(sa.Integer(), "version"),
        *_required(sa.Double(), "at"),
        sa.Column("confidence", sa.Double()),
    )
    op.create_index("verdicts_by_rule", "verdicts", ["rule", "event"])
    op.create_index("verdicts_by_outcome", "verdicts", ["rule", "outcome", "event"])
    op.create_index("verdicts_by_object", "verdicts", ["rule", "outcome", "object", "event"])
    op.create_table(
        "rule_actions",
        sa.Column("event", number, primary_key=True, autoincrement=False),
        *_required(sa.Text(), "rule", "object", "state"),
        sa.Column("run", sa.Text()),
        sa.Column("detail", sa.Text()),
    )
    op.create_index("rule_actions_by_state", "rule_actions", ["state", "event"])
    op.create_index("rule_actions_by_object", "rule_actions", ["object", "state", "event"])
    op.create_table(
        "rule_counts",
        sa.Column("rule", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), primary_key=True),
        *_required(sa.BigInteger(), "total", "told"),
        *_required(sa.Double(), "last_at", "told_at"),
        *_required(sa.Text(), "detail"),
    )
