"""Schedules, and the watch over what runs by itself."""

from contextlib import suppress

from bot.schedules.service import Schedules
from bot.service import Service
from bot.vigil import Vigil
from scheduler.signs import Credential, Credentials
from zhaoban.errors import StartError
from zhaoban.sections import load_section
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    def read() -> dict[str, Credential]:
        section = load_section(site.folder, "credentials", Credentials, is_used_here=False)
        return section.root if section else {}

    credentials = read()

    def current() -> dict[str, Credential]:
        nonlocal credentials
        with suppress(StartError, OSError):  # A file that is being edited leaves them as they were.
            credentials = read()
        return credentials

    return [Schedules(site.bot, site.folder / "schedules"), Vigil(site.bot, current)]
