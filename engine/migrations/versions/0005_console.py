"""Sign-ins, lessons and the indexes of the console."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text(), primary_key=True),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("person", sa.Text()),
        sa.Column("account", sa.Text()),
        sa.Column("expires_at", sa.Double(), nullable=False),
    )
    op.create_table(
        "lessons",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("person", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("said", sa.Text(), nullable=False, unique=True),
        sa.Column("means", sa.Text(), nullable=False),
    )
    asked = sa.text("person IS NOT NULL")
    op.create_index("runs_by_person", "runs", ["person", "id"], sqlite_where=asked, postgresql_where=asked)
