"""The editor of workflows and rules."""

from bot.editor.forms import Forms
from bot.editor.library import Library
from bot.editor.rules import RuleEditing
from bot.editor.workflows import Workflows
from bot.service import Service
from zhaoban.services.reloading import Reloading
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    bot = site.bot
    library = Library(bot.engine, site.folder / "workflows", lambda: bot.service(Reloading).reload())
    return [Forms(bot), Workflows(bot, library), RuleEditing(bot)]
