"""Events and rules."""

from pathlib import Path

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
        if source.folder and not source.dataset:
            sources[name] = source.model_copy(update={"dataset": _limited_in(site, name, site.folder / source.folder)})
    rules = Rules(site.bot, site.folder, settings, sources)
    rules.pipeline.book.on_gone = lambda *change: site.bot.service(Schedules).timetable.follow_rules(*change)
    return [rules]


def _limited_in(site: Site, source: str, folder: Path) -> str | None:
    """The limited data set whose files lie in a watched folder. Their rows must not get out as events."""
    found = []
    for name, dataset in site.settings.workspace.datasets.items():
        path = (site.folder / dataset.source).resolve()
        is_there = folder.resolve() in (path, None if path.is_dir() else path.parent)
        if dataset.kind == "files" and is_there and (dataset.people is not None or dataset.groups is not None):
            found.append(name)
    if len(found) > 1:
        why = f"里面有几份有权限限制的数据（{'、'.join(found)}），请分开放，或者用 dataset 写明按哪一份的权限"
        raise StartError(wrong(site.folder, ("sources", source, "folder"), why))
    return next(iter(found), None)
