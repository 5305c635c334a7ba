"""What would break if a workflow were deleted."""

from collections.abc import Iterator

import sqlalchemy as sa

from bot.api.scanning import as_in_json
from bot.bot import Bot
from bot.rules.service import Rules
from engine.plan import Step
from scheduler.schedules.schedule import LISTED, schedules_where
from scheduler.tables import schedules


def callers_of(bot: Bot, name: str, connection: sa.Connection) -> list[str]:
    """Also those that are paused or switched off, since they can be resumed."""

    def candidates() -> Iterator[tuple[str, list[Step]]]:
        for other, workflow in bot.engine.catalog.workflows.items():
            if other != name:
                yield f"流程「{workflow.spec.title}」", workflow.steps
        for rule in bot.service(Rules).rules.values():
            yield f"规则「{rule.name}」", rule.steps
        names_it = schedules.c.body.contains(as_in_json(name), autoescape=True)  # Spares parsing the rest.
        for each in schedules_where(connection, schedules.c.state.in_(LISTED), names_it):
            yield each.name, [*each.job.steps, *(each.proposal.steps if each.proposal else ())]

    return [caller for caller, steps in candidates() if any(step.skill == name for step in steps)]
