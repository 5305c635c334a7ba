"""The signs of trouble in what runs by itself."""

import base64
import json
from collections import deque
from collections.abc import Container, Iterator, Mapping
from datetime import date, datetime, time

import sqlalchemy as sa
from pydantic import RootModel, model_validator

from engine.clock import timestamp
from scheduler import tables
from scheduler.schedules.schedule import schedules_where
from scheduler.troubles import Trouble
from skills.calendar import Calendar
from skills.errors import NotDone
from skills.settings import Secret, Section
from skills.workspace import Workspace

WARN_SECONDS = 3600
BACKLOG_LEAST = 100
BACKLOG_SECONDS = 300
MAX_QUIET_SCHEDULES = 50

_QUEUES = {
    "inbox": "没处理的消息",
    "outbox": "没发出的消息",
    "actions": "排队的步骤",
    "schedules": "到点没办的定时任务",
    "events": "没判断的事件",
    "verdicts": "等着执行的规则动作",
}


class Credential(Section):
    """One of the two."""

    expires: datetime | date | None = None
    jwt: Secret | None = None

    @model_validator(mode="after")
    def _has_one(self) -> "Credential":
        if (self.expires is None) == (self.jwt is None):
            raise ValueError("expires 和 jwt 要写一个，也只能写一个")
        return self

    def expires_at(self, zone: str) -> float | None:
        if self.jwt:
            try:
                return float(json.loads(base64.urlsafe_b64decode(self.jwt.reveal().split(".")[1] + "=="))["exp"])
            except (NotDone, ValueError, LookupError, TypeError):
                return None
        assert self.expires
        moment = self.expires if isinstance(self.expires, datetime) else datetime.combine(self.expires, time.min)
        return timestamp(moment, zone)


class Credentials(RootModel[dict[str, Credential]]):
    pass


def expiring(credentials: Mapping[str, Credential], workspace: Workspace, now: float) -> Iterator[Trouble]:
    for name, credential in credentials.items():
        at = credential.expires_at(workspace.timezone)
        if at is None:
            alert = f"读不出凭据「{name}」的到期时间：请检查它的 jwt，以及主机上有没有那个环境变量。"
        elif at - now <= WARN_SECONDS:
            alert = (
                f"凭据「{name}」{'将' if at > now else '已'}在 {workspace.local_time(at):%m-%d %H:%M} 过期，请更新。"
            )
        else:
            continue
        yield Trouble(f"credential:{name}", alert, f"凭据「{name}」已经更新。")


def quiet_sources(
    limits: Mapping[str, float], heard: Mapping[str, float], told: Container[str], since: float, now: float
) -> Iterator[Trouble]:
    """Nothing could be heard before `since`, when this coordinator started."""
    for name, limit in limits.items():
        key, last = f"source:{name}", heard.get(name, 0)
        if now - (last if key in told else max(last, since - limit / 2 if last else since)) > limit:
            span = (
                f"{limit / 3600:g} 小时"
                if limit >= 3600
                else f"{limit / 60:g} 分钟"
                if limit >= 60
                else f"{limit:g} 秒"
            )
            yield Trouble(key, f"事件来源 {name} 已经超过 {span}没有送来事件了。", f"事件来源 {name} 又有事件了。")


def quiet_schedules(sql: sa.Connection, workspace: Workspace, now: float) -> Iterator[Trouble]:
    """The oldest first: one that a newer pushed out would be told as over."""
    is_quiet = tables.schedules.c.quiet_at <= now
    for schedule in schedules_where(sql, is_quiet, limit=MAX_QUIET_SCHEDULES, by="quiet_at"):
        since = f"{workspace.local_time(schedule.behind_since or now):%m-%d %H:%M}"
        alert = f"{schedule.name} 从 {since} 起一直没有办成。详情：zhaoban schedules show {schedule.id}"
        yield Trouble(schedule.cause, alert, f"{schedule.name} 不再卡着了。")


def missing_calendar(sql: sa.Connection, calendar: Calendar, today: date) -> Iterator[Trouble]:
    """The State Council's notice comes out between October and early December."""
    if sql.scalar(sa.select(tables.schedules.c.id).filter_by(follows_holidays=True).limit(1)) is None:
        return
    for year in (today.year, today.year + 1) if today.month == 12 else (today.year,):
        if not calendar.knows(year):
            alert = (
                f"还没有 {year} 年的放假调休安排，按工作日执行的定时任务只会避开周末和法定节日当天。"
                "请升级 holidays 这个包，或者在 zhaoban.toml 的 [calendar] 里写上 holidays 和 workdays，然后重启。"
            )
            yield Trouble(f"calendar:{year}", alert)


class Backlogs:
    """A long queue that is being worked off is no trouble. One that has not shrunk for a while is."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, Mapping[str, int]]] = deque()

    def growing(self, backlogs: Mapping[str, int], told: Container[str], now: float) -> Iterator[Trouble]:
        self._seen.append((now, backlogs))
        while len(self._seen) > 1 and self._seen[1][0] <= now - BACKLOG_SECONDS:
            self._seen.popleft()
        then, before = self._seen[0]
        for name, count in backlogs.items():
            least = min(each.get(name, 0) for _, each in self._seen)
            is_growing = now - then >= BACKLOG_SECONDS and least >= BACKLOG_LEAST and count >= before.get(name, 0)
            if is_growing or (f"backlog:{name}" in told and count >= BACKLOG_LEAST / 2):
                what = _QUEUES.get(name, f"队列 {name} 里的活")
                alert = f"{what}积压了 {count} 个，{BACKLOG_SECONDS // 60} 分钟没见少。请看看节点和网络是否正常。"
                yield Trouble(f"backlog:{name}", alert, f"{what}不再积压了。")
