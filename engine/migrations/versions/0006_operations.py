"""What backups and retention keep track of."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "restores",
        sa.Column("taken_at", sa.Double(), nullable=False),
        sa.Column("resumed_at", sa.Double()),
    )
