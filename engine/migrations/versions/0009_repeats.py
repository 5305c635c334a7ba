"""Whether senders may still repeat what the original of a restored workspace has handled."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("restores", sa.Column("settled_at", sa.Double()))
