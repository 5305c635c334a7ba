"""What would break if a workflow or a rule were deleted."""

from collections.abc import Iterator

import sqlalchemy as sa

from bot.api.scanning import as_in_json
from bot.bot import Bot
from bot.rules.service import Rules
from engine.plan import Step
from scheduler.schedules.schedule import LISTED, Schedule, schedules_where
from scheduler.tables import schedules


def schedules_naming(connection: sa.Connection, name: str) -> Iterator[Schedule]:
    """Anywhere in them, which spares parsing the rest."""
    names_it = schedules.c.body.contains(as_in_json(name), autoescape=True)
    return schedules_where(connection, schedules.c.state.in_(LISTED), names_it)


def callers_of(bot: Bot, name: str, connection: sa.Connection) -> list[str]:
    """Also those that are paused or switched off, since they can be resumed."""

    def candidates() -> Iterator[tuple[str, list[Step]]]:
        for other, workflow in bot.engine.catalog.workflows.items():
            if other != name:
                yield f"流程「{workflow.spec.title}」", workflow.steps
        for rule in bot.service(Rules).rules.values():
            yield f"规则「{rule.name}」", rule.steps
        for each in schedules_naming(connection, name):
            yield each.name, [*each.job.steps, *(each.proposal.steps if each.proposal else ())]

    return [caller for caller, steps in candidates() if any(step.skill == name for step in steps)]
