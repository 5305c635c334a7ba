"""Metrics, retention, backups, logs and the disk."""

from bot.service import Service
from zhaoban.operations.aftermath import Aftermath
from zhaoban.operations.backup_log import BackupLog
from zhaoban.operations.debugging import Logs
from zhaoban.operations.metrics import Metrics
from zhaoban.operations.retention import Retention, RetentionSettings
from zhaoban.operations.room import Room
from zhaoban.sections import load_section
from zhaoban.services.site import Site


def build(site: Site) -> list[Service]:
    bot, store, scrape_token = site.bot, site.bot.engine.store, site.settings.server.metrics_token
    assert store.disk
    retention = load_section(site.folder, "retention", RetentionSettings) or RetentionSettings()
    return [
        Room(bot.engine, store.disk),
        Logs(bot.engine, bot.cluster),
        Metrics(bot, site.state, store.disk, scrape_token.reveal() if scrape_token else None),
        Retention(bot, site.folder, retention),
        BackupLog(store, site.state),
        Aftermath(bot),
    ]
