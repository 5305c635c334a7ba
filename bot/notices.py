"""The engine's listener: hands each notice to the part of the bot that it concerns."""

from collections.abc import Callable
from dataclasses import dataclass

from bot import wording
from bot.alerts import Alerts
from bot.asking import Asking
from bot.replies import Replies
from bot.shelf import Shelf
from bot.sources import Sources
from engine import causes, events
from engine.catalog import Catalog
from engine.engine import RunListener
from engine.run import Run
from engine.store import Tx

Filter = Callable[[Tx, Run, events.Notice], bool]
"""May keep a notice from being told, by giving False."""


@dataclass(frozen=True)
class Notices(RunListener):
    catalog: Catalog
    replies: Replies
    asking: Asking
    alerts: Alerts
    shelf: Shelf
    sources: Sources
    filters: list[Filter]

    def alert(self, tx: Tx, text: str) -> None:
        self.alerts.send(tx, text)

    def notice(self, tx: Tx, run: Run, notice: events.Notice) -> None:
        if not all(passes(tx, run, notice) for passes in self.filters):
            return
        match notice:
            case events.Succeeded(step) if step.children is None and not run.origin.cause.startswith(causes.TRYING):
                self.shelf.keep(tx, run, step)
                self.sources.learn_from(tx, step)
            case events.Ended() if (run.origin.account or run.origin.chat) and not run.origin.cause:
                self.replies.ended(tx, run)
            case events.Asked(hold) if hold.kind != "replan":
                if not self.asking.ask(tx, run, hold):
                    self.alert(tx, "有任务在等人处理，但找不到有权限看它的人。请看：zhaoban runs --state waiting")
            case events.Reminded(hold):
                self.asking.remind(tx, run, hold)
            case events.Closed():
                self.asking.close(tx, notice)
            case events.Stalled(step, why) if not any(each.stalled for each in run.steps[: step.position]):
                self.replies.say(tx, run, f"{why}。恢复后我会自动接着办；不想等可以说“取消”。")
                self.alert(tx, f"{why}，有任务在等着。")
            case events.SettledLate(step):
                text = f"刚刚得知：「{wording.title(self.catalog, step)}」此前结果不明的那一次，其实已经生效了。"
                if not self.replies.say(tx, run, text):
                    self.alert(tx, f"任务 {run.id}：{text}")
