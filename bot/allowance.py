"""A platform's monthly allowances: counts them, forecasts them, and warns the admin while there is time."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from bot import tables
from engine.database import Deposed
from engine.engine import Engine
from engine.store import Tx
from skills.addresses import channel_of

_POOLS = {"messages": "消息", "calls": "接口调用"}
_PLATFORMS = {"dingtalk": "钉钉"}
_FORECAST, _NEARLY, _USED_UP = 1, 2, 3
_rows = tables.allowances

Pool = tuple[str, str]


@dataclass(frozen=True)
class Quota:
    channel: str
    name: str
    used: int
    limit: int
    is_used_up: bool
    runs_out_at: datetime | None


def runs_out_at(used: int, limit: int, now: datetime) -> datetime | None:
    """At the pace so far, if that is within this month. A busy first hour is spread over a whole day."""
    start = datetime(now.year, now.month, 1)
    at = start + max(now - start, timedelta(days=1)) * limit / used
    return at if (at.year, at.month) == (now.year, now.month) else None


class Allowances:
    """The channels' `Host`."""

    def __init__(self, engine: Engine, limits: Mapping[Pool, int]) -> None:
        self._engine = engine
        self.limits = limits
        self._uncounted: Counter[Pool] = Counter()
        self._tight_pools: frozenset[Pool] = frozenset()

    def is_tight(self, chat: str) -> bool:
        """Whether only what matters should be sent to this chat."""
        return any(channel == channel_of(chat) for channel, _ in self._tight_pools)

    def quotas(self, connection: sa.Connection) -> list[Quota]:
        """This month's."""
        now = self._engine.access.workspace.local_time(time.time())
        rows = {
            (row.channel, row.pool): row for row in connection.execute(sa.select(_rows).filter_by(month=f"{now:%Y-%m}"))
        }
        found = []
        for (channel, pool), limit in self.limits.items():
            used, warned = (row.used, row.warned) if (row := rows.get((channel, pool))) else (0, 0)
            ends_at = runs_out_at(used, limit, now) if limit and used >= 0.1 * limit else None
            found.append(Quota(channel, _POOLS.get(pool, pool), used, limit, warned == _USED_UP, ends_at))
        return found

    def alert(self, text: str) -> None:
        self._engine.store.post(lambda tx: self._engine.alert(tx, text))

    def spend(self, channel: str, pool: str) -> None:
        self._uncounted[channel, pool] += 1

    def exhausted(self, channel: str, pool: str) -> None:
        self._engine.store.post(partial(self._count, (channel, pool), 0, True))

    async def keep_count(self) -> None:
        """Until cancelled. It writes nothing while nothing is spent."""
        while True:
            await asyncio.sleep(1)
            for pool, uses in list(self._uncounted.items()):
                with suppress(sa.exc.SQLAlchemyError, Deposed):
                    await self._engine.store.write(partial(self._count, pool, uses, False))
                    self._uncounted -= Counter({pool: uses})

    def _count(self, pool: Pool, uses: int, is_used_up: bool, tx: Tx) -> None:
        now = self._engine.access.workspace.local_time(tx.now)
        key, limit = {"channel": pool[0], "pool": pool[1], "month": f"{now:%Y-%m}"}, self.limits.get(pool)
        row = tx.sql.execute(sa.select(_rows).filter_by(**key)).first()
        used, warned = (row.used + uses, row.warned) if row else (uses, 0)
        what = f"{_PLATFORMS.get(pool[0], pool[0])}本月的{_POOLS.get(pool[1], pool[1])}额度"
        level, text = 0, ""
        if is_used_up:
            level, text = _USED_UP, f"{what}已经用完。在恢复之前，发不出去的结果我会改用邮件发给发起人。"
        elif limit and used >= 0.8 * limit:
            level, text = _NEARLY, f"{what}快用完了：我已经用了 {used}/{limit}。用完后就收发不了消息了。"
        elif limit and used >= 0.1 * limit and (day := runs_out_at(used, limit, now)):
            level = _FORECAST
            text = f"{what}可能不够：我已经用了 {used}/{limit}，照这样下去{day.month}月{day.day}日就会用完。"
        tx.put(_rows, **key, used=used, warned=max(level, warned))
        if level > warned:
            self._engine.alert(tx, text)
        # Once it is used up there is nothing left to save, and messages go by mail.
        tx.after(partial(self._set_tight, pool, level in (_FORECAST, _NEARLY) and warned < _USED_UP))

    def _set_tight(self, pool: Pool, is_tight: bool) -> None:
        self._tight_pools = (self._tight_pools | {pool}) if is_tight else (self._tight_pools - {pool})
