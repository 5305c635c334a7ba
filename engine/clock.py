"""Between timestamps and the clock of a time zone."""

from datetime import datetime
from zoneinfo import ZoneInfo

from skills.workspace import Workspace


def zoned(workspace: Workspace, at: float) -> datetime:
    return datetime.fromtimestamp(at, ZoneInfo(workspace.timezone))


def timestamp(moment: datetime, timezone: str) -> float:
    """It is local time, unless it has a zone of its own."""
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(timezone)).timestamp()
