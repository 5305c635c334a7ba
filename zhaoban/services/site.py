"""What a service is built from."""

from dataclasses import dataclass
from pathlib import Path

from bot.bot import Bot
from zhaoban.sections import Settings


@dataclass(frozen=True)
class Site:
    folder: Path
    state: Path
    settings: Settings
    bot: Bot
    url: str
    """Where phones and nodes reach the coordinator."""
