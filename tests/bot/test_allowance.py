import asyncio
from datetime import datetime
from types import SimpleNamespace

import pytest

from bot.allowance import runs_out_at
from engine import store
from tests.bot.rig import OPS, eventually


@pytest.mark.parametrize(
    ("used", "now", "day"),
    [
        (1500, datetime(2026, 3, 11), 21),
        (900, datetime(2026, 3, 11), None),
        (90, datetime(2026, 3, 1, 1), None),
        (300, datetime(2026, 3, 1, 1), 11),
    ],
)
def test_the_forecast_follows_the_pace_so_far(used, now, day):
    at = runs_out_at(used, 3000, now)
    assert (at and at.day) == day


async def test_each_warning_comes_once_a_month_also_across_a_restart(rig, monkeypatch):
    warnings, clock = [], SimpleNamespace(time=datetime(2026, 3, 11, 4).timestamp, monotonic=store.time.monotonic)
    monkeypatch.setattr(store, "time", clock)

    async def spend(count, until):
        rig.engine.listeners = [SimpleNamespace(alert=lambda _, text: warnings.append(text))]
        for _ in range(count):
            rig.allowances.spend("dingtalk", "messages")
        await eventually(until)

    counting = asyncio.create_task(rig.allowances.keep_count())
    await spend(500, until=lambda: rig.allowances.is_tight(OPS))
    assert not rig.allowances.is_tight("web:ops")
    counting.cancel()
    await rig.restart()
    counting = asyncio.create_task(rig.allowances.keep_count())
    await spend(1, until=lambda: rig.allowances.is_tight(OPS))
    await spend(299, until=lambda: len(warnings) > 1)
    for _ in range(2):
        rig.allowances.exhausted("dingtalk", "messages")
    await eventually(lambda: not rig.allowances.is_tight(OPS))
    clock.time = datetime(2026, 4, 2).timestamp
    await spend(200, until=lambda: rig.allowances.is_tight(OPS))
    counting.cancel()
    expected = ("500/1000，照这样下去3月2", "快用完了：我已经用了 800/1000", "已经用完", "200/1000")
    assert all(words in text for words, text in zip(expected, warnings, strict=True))
