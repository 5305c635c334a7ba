"""Sign-ins, lessons and the indexes of the console."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
