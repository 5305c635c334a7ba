"""What waits for a person and is not a run: a rule's open questions, a broken rule file, a schedule that is stuck."""

import time
from collections.abc import Iterator
from typing import Literal

import sqlalchemy as sa
from typing_extensions import TypedDict

from bot.api.sight import Viewer
from bot.rules.service import Rules
from scheduler.rules.tables import actions
from scheduler.schedules.schedule import schedules_where
from scheduler.tables import schedules

MOST_OF_A_KIND = 10

_UNSURE = (
    sa.select(actions.c.rule, sa.func.count()).where(actions.c.state.in_(("unsure", "asking"))).group_by(actions.c.rule)
)


class Matter(TypedDict):
    kind: Literal["unsure", "broken", "orphaned", "behind"]
    subject: str
    """A rule's name, a file, or a schedule's number."""
    text: str


def matters(rules: Rules, viewer: Viewer, connection: sa.Connection) -> list[Matter]:
    return [*_of_rules(rules, viewer, connection), *_of_schedules(viewer, connection)]


def _of_rules(rules: Rules, viewer: Viewer, connection: sa.Connection) -> Iterator[Matter]:
    for name, count in connection.execute(_UNSURE):
        if (rule := rules.rules.get(name)) and (viewer.is_admin or rule.owner == viewer.person):
            yield Matter(kind="unsure", subject=name, text=f"规则「{name}」有 {count} 条事件拿不准，等人说是或不是")
    if viewer.is_admin:
        for file, why in list(rules.pipeline.book.problems.items())[:MOST_OF_A_KIND]:
            yield Matter(kind="broken", subject=file, text=why)


def _of_schedules(viewer: Viewer, connection: sa.Connection) -> Iterator[Matter]:
    theirs = sa.true() if viewer.is_admin else schedules.c.owner == viewer.person
    for each in schedules_where(connection, theirs, schedules.c.state == "orphaned", limit=MOST_OF_A_KIND):
        yield Matter(kind="orphaned", subject=str(each.id), text=f"{each.name} 停下了，要请管理员转交给别人")
    for each in schedules_where(connection, theirs, schedules.c.quiet_at <= time.time(), limit=MOST_OF_A_KIND):
        yield Matter(kind="behind", subject=str(each.id), text=f"{each.name} 最近一直没有办成")
