"""Events and rules."""

from bot.rules.service import Rules
from bot.schedules.service import Schedules
from bot.service import Service
from scheduler.rules.settings import RulesSettings, Sources
from zhaoban.errors import StartError
from zhaoban.sections import load_section
from zhaoban.services.site import Site
from zhaoban.settings import wrong


def build(site: Site) -> list[Service]:
    settings = load_section(site.folder, "rules", RulesSettings) or RulesSettings()
    sources = declared.root if (declared := load_section(site.folder, "sources", Sources)) else {}
    for name, source in sources.items():
        if source.dataset and source.dataset not in site.settings.workspace.datasets:
            raise StartError(wrong(site.folder, ("sources", name, "dataset"), f"没有叫「{source.dataset}」的数据"))
    rules = Rules(site.bot, site.folder, settings, sources)
    rules.pipeline.book.on_removed = lambda *removal: site.bot.service(Schedules).timetable.delete_queries(*removal)
    return [rules]
