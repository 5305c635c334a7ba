"""Builds each service from the settings."""

from bot.service import Service
from zhaoban.services import console, editor, operations, reloading, rules, schedules
from zhaoban.services.site import Site


def build_services(site: Site) -> list[Service]:
    subjects = (reloading, rules, schedules, console, editor, operations)
    return [service for subject in subjects for service in subject.build(site)]
