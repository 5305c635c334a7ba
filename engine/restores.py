"""The last restore from a backup, and the runs that it puts in doubt."""

from dataclasses import dataclass

import sqlalchemy as sa

from engine.core.restoring import MARK
from engine.core.turn import Consent
from engine.run import Run
from engine.tables import metadata
from skills.workspace import Workspace

REDELIVERY_SECONDS = 180
"""How long a chat platform may go on delivering a message again. DingTalk has been seen to after a minute."""
RETRY_SECONDS = 86400
"""The same for a program, which may back off for hours."""
SETTLED = "不会再重发了"
HOW_TO_SETTLE = f"确认别的系统都发完了以后，请管理员对我说“{SETTLED}”，或者运行 zhaoban settle，之后就不再问。"

restores = sa.Table(
    "restores",
    metadata,
    sa.Column("taken_at", sa.Double, nullable=False),
    sa.Column("resumed_at", sa.Double),
    sa.Column("settled_at", sa.Double),
)
"""At most one row."""


@dataclass(frozen=True)
class Restore:
    taken_at: float
    resumed_at: float | None
    """The first start after it. Until then the original may have been at work."""
    settled_at: float | None = None
    """When an admin said that no program will repeat anything."""

    def covers(self, at: float | None) -> bool:
        return at is not None and (self.resumed_at is None or at < self.resumed_at)

    def first_sent(self, received_at: float) -> float:
        """The earliest that a program may have sent something with an unknown id and no time of its own."""
        may_be_repeated = self.settled_at is None and self.covers(received_at - RETRY_SECONDS)
        return self.taken_at if may_be_repeated else received_at

    def doubts(self, run: Run) -> bool:
        causes = (run.created_at, run.origin.due_at, run.origin.happened_at)
        return self.covers(run.confirmed_at) and any(map(self.covers, causes))

    def era(self, run: Run) -> str:
        """Ends the ids of a restored run's new actions. The original's may be in a ledger, for quite other actions."""
        return f"-{int(self.resumed_at or 0):x}" if self.covers(run.created_at) else ""

    def headline(self, workspace: Workspace) -> str:
        return f"照办是从 {workspace.local_time(self.taken_at):%m-%d %H:%M} 的备份恢复的"

    def consent(self, workspace: Workspace, run: Run, details: list[str]) -> Consent:
        warning = f"{self.headline(workspace)}，这件事在那之后可能已经办过了。请先核实，否则会做两遍。"
        if run.origin.happened_at == self.taken_at and self.settled_at is None:  # As `first_sent` dates it.
            details = [*details, f"我分不清它是新的还是重发的。{HOW_TO_SETTLE}"]
        return Consent("caution", f"{MARK}{self.resumed_at}", [warning, *details])


def last_restore(connection: sa.Connection) -> Restore | None:
    row = connection.execute(sa.select(restores)).first()
    return Restore(*row) if row else None


def note_restore(connection: sa.Connection, taken_at: float) -> None:
    """A backup of a restored workspace that was never started is as old as the first one."""
    earlier = last_restore(connection)
    if earlier is None or earlier.resumed_at is not None:
        connection.execute(sa.delete(restores))
        connection.execute(sa.insert(restores).values(taken_at=taken_at))
