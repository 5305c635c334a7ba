"""What a rule's owner and the admins hear: questions one by one, and trouble as counts."""

import asyncio
import shlex
from collections import defaultdict

from bot.bot import Bot
from bot.cards import Option
from bot.channels.base import Outgoing
from bot.outbox import ALERT
from engine import causes, events
from engine.run import Run
from engine.store import Tx
from scheduler.rules.book import Book
from scheduler.rules.event import Recorded
from scheduler.rules.tally import News, Tally
from scheduler.rules.verdict import Judgement
from skills.addresses import account_of

HOLD = "judgement"
YES, NO = "是的", "不是"
CARDS_PER_HOUR = 3
GATHER_SECONDS = 0.2
MAX_QUOTED = 500

_REPLAY = "zhaoban rules replay {argument}"
_NEWS = {
    "held": f"规则「{{rule}}」有 {{count}} 条事件被拦下，没有执行。{{detail}}要补办：{_REPLAY}",
    "error": f"规则「{{rule}}」在 {{count}} 条事件上出错，这些事件没有处理。{{detail}}改好后补办：{_REPLAY}",
    "refused": f"规则「{{rule}}」有 {{count}} 次没有执行。{{detail}}请有权限的人改规则或负责人，再补办：{_REPLAY}",
    "dropped": "规则「{rule}」已经删除或停用，还在排队的 {count} 条事件不再执行。",
    "failed": "规则「{rule}」有 {count} 条事件没有办成。{detail}",
    "waiting": "规则「{rule}」另有 {count} 个任务失败了，不再逐个发卡片。同一对象后面的事件都在等它们。"
    "查看：zhaoban runs --state waiting；全部重试：zhaoban runs replay",
    "unsure": "规则「{rule}」另有 {count} 条事件等人判断，处理完手上的卡片会接着发。",
}


class Teller:
    def __init__(self, bot: Bot, book: Book, tally: Tally) -> None:
        self._bot = bot
        self._book = book
        self._tally = tally
        self._cards_at: defaultdict[str, list[float]] = defaultdict(list)

    def account_of(self, person: str | None) -> str | None:
        chats = self._bot.people.direct_chats([person]) if person else []
        return account_of(chats[0]) if chats else None

    def _owner_chats(self, name: str) -> list[str]:
        rule = self._book.rules.by_name.get(name)
        return self._bot.people.direct_chats([rule.owner]) if rule and rule.owner else []

    def _admin_chats(self) -> list[str]:
        return self._bot.people.direct_chats(self._bot.engine.access.people_with("admin"))

    async def step(self) -> float | None:
        await asyncio.sleep(GATHER_SECONDS)  # So that the first notice of a burst has more of its count.
        return await self._bot.engine.store.write(self._tell_news)

    def _tell_news(self, tx: Tx) -> float | None:
        news, wait = self._tally.take_news(tx)
        for each in news:
            self._tell(tx, each)
        return wait

    def _tell(self, tx: Tx, news: News) -> None:
        is_sample = news.detail and news.kind in ("error", "failed")
        detail = f"最近一条：{news.detail}" if is_sample else news.detail
        text = _NEWS[news.kind].format(rule=news.rule, count=news.count, detail=detail, argument=_argument(news.rule))
        chats = self._owner_chats(news.rule)
        if news.kind in ("error", "refused") or not chats:
            self._bot.engine.alert(tx, text)
            chats = [chat for chat in chats if chat not in self._admin_chats()]
        for chat in chats:
            self._bot.outbox.merge(tx, Outgoing(chat=chat, text=text), ALERT, 1)

    def passes(self, tx: Tx, run: Run, notice: events.Notice) -> bool:
        """One bad hour of a rule costs a few cards, and the rest is counted."""
        cause = run.origin.cause
        if not cause.startswith((causes.RULE, causes.JUDGE)):
            return True
        if isinstance(notice, events.Stalled):
            self._bot.engine.alert(tx, f"{notice.why}，有规则的任务在等着。")
            return False
        if not isinstance(notice, events.Asked) or notice.hold.kind != "takeover":
            return True
        recent = self._cards_at[cause] = [at for at in self._cards_at[cause] if tx.now - at < 3600]
        if len(recent) < CARDS_PER_HOUR:
            recent.append(tx.now)
            return True
        self._tally.add(tx, [(cause.removeprefix(causes.RULE), "waiting", "")])
        return False

    def ask(self, tx: Tx, rule: str, event: Recorded, judgement: Judgement) -> None:
        leaning = "" if judgement.answer is None else f"我倾向于“{YES if judgement.answer else NO}”，"
        quoted = judgement.text[:MAX_QUOTED] + "……" * (len(judgement.text) > MAX_QUOTED)
        text = (
            f"规则「{rule}」拿不准，请你判断：{judgement.question}\n对象：{event.object}\n内容：{quoted}\n"
            f"{leaning}把握只有 {judgement.confidence or 0:.0%}。{judgement.reason}"
        )
        access, cards, hold = self._bot.engine.access, self._bot.cards, f"{HOLD}:{event.number}"
        code = cards.new_code(tx)
        chats = [chat for chat in self._owner_chats(rule) or self._admin_chats() if access.may_show(chat, event.limits)]
        if not chats:
            self._bot.engine.alert(
                tx, f"规则「{rule}」有事件等人判断，但找不到能问的人。请看：zhaoban rules show {_argument(rule)}"
            )
        advice = f"请点按钮，或者带上编号回复：“{YES} {code}”或“{NO} {code}”。"
        for chat in chats:
            options = [Option(label=YES), Option(label=NO)]
            cards.post(tx, Outgoing(chat=chat, text=text), options, advice=advice, hold=hold, code=code)

    def close(self, tx: Tx, event: int, footer: str) -> None:
        self._bot.cards.close(tx, footer, hold=f"{HOLD}:{event}")


def _argument(name: str) -> str:
    return name if name.isalnum() else shlex.quote(name)
