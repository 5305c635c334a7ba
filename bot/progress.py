"""Answers what became of a request: where it stands, who got it, and where its result is."""

import re

from bot import wording
from bot.cards import Cards, Reply
from bot.people import People
from bot.replies import Replies
from engine.engine import Engine
from engine.plan import Origin
from engine.records import list_runs
from engine.run import Hold, Run
from engine.store import Tx
from nlu.dialogue.inquiries import asks_for_a_result, asks_for_approvals, asks_if_sent, points_at_a_result
from nlu.facts import MAIL
from nlu.grammar.controls import asks_what_was_done
from skills.addresses import is_direct
from skills.values import Result

MAX_LISTED = 10
MAX_SEARCHED = 40

# Words of a question that say nothing of which result it means.
_IDLE = re.compile("数据|报表|结果|文件|邮箱|邮件|[表的那这个份我取]|\\W")


class Progress:
    def __init__(self, engine: Engine, people: People, replies: Replies, cards: Cards) -> None:
        self._engine = engine
        self._catalog = engine.catalog
        self._people = people
        self._replies = replies
        self._cards = cards

    def open_runs(self, origin: Origin) -> list[Run]:
        runs = self._engine.records.open.values()
        return [run for run in runs if (run.origin.person, run.origin.chat) == (origin.person, origin.chat)]

    def recent(self, tx: Tx, chat: str | None, person: str | None, count: int) -> list[Run]:
        self._engine.records.flush(tx)
        return [self._engine.run(tx, each.id) for each in list_runs(tx.sql, count, chat=chat, person=person)]

    def may_show(self, chat: str | None, run: Run) -> bool:
        return chat is None or self._people.access.may_show(chat, run.limits)

    def line(self, tx: Tx, run: Run, chat: str | None) -> str:
        if not self.may_show(chat, run):
            return f"{self._when(run)} 一件有权限限制的事：{'已结束' if run.ended else '还在办'}"
        return f"{self._when(run)} {self._replies.describe(tx, run)}：{wording.doing(self._catalog, run)}"

    def _when(self, run: Run) -> str:
        return f"{self._people.local_time(run.created_at):%m-%d %H:%M}"

    def status(self, tx: Tx, origin: Origin, about: Run | None) -> Reply:
        """`about` is the run that was quoted, or that `meant` has found."""
        if (
            about
            and about.state == "completed"
            and points_at_a_result(origin.text)
            and self.may_show(origin.chat, about)
        ):
            return self._result(tx, about, origin)
        if about:
            return Reply("\n".join([self.line(tx, about, origin.chat), *self._details(tx, about, origin)]))
        if asks_for_approvals(origin.text) and not self.open_runs(origin):
            return Reply("\n".join(self._approvals(tx, origin)) or "现在没有等你批准的事。")
        is_history = asks_what_was_done(origin.text.strip())
        recent, lines = self.recent(tx, origin.chat, origin.person, MAX_LISTED), []
        listed = recent if is_history else recent[:1]
        if not is_history and asks_if_sent(origin.text) and recent and not self._acts(recent[0]):
            lines.append("最近这一件只在聊天里给了结果，没有往外发。")
            listed += [run for run in recent if self._acts(run)][:1]
        ended = [run for run in listed if run.ended]
        for run in [*self.open_runs(origin)[-MAX_LISTED:], *ended]:
            lines += [f"· {self.line(tx, run, origin.chat)}", *([] if is_history else self._details(tx, run, origin))]
        lines += self._approvals(tx, origin)
        if points_at_a_result(origin.text):
            lines.insert(0, "我不确定你说的是哪一份。请引用我当时发的那条消息再说一次，或者告诉我要什么数据。")
        elif lines and self._whose(origin)[0] != origin.person:
            lines.insert(0, "别人的事请引用那条消息再问。下面是你自己的：")
        return Reply("\n".join(lines) or "你在这里还没有交给我任何事，也没有等你批准的。")

    def unsettled(self, tx: Tx, origin: Origin) -> list[str]:
        """Words that led to nothing may have been meant to stop or decide one of these, which all still stand."""
        own = [f"· {self.line(tx, run, origin.chat)}。不要了请说“取消”。" for run in self.open_runs(origin)[-1:]]
        lines = [*own, *self._approvals(tx, origin)]
        return ["这些还没有结束：", *lines] if lines else []

    def _approvals(self, tx: Tx, origin: Origin) -> list[str]:
        """Only the card says what is asked for, since an approver must decide by that."""
        codes = ((run, self._cards.code_for(tx, hold.id)) for run, hold in self.to_approve(origin)[:MAX_LISTED])
        return [
            f"· {run.origin.person or '管理员'}的申请在等你批准，请在编号 {code} 的卡片上选批准或拒绝。"
            for run, code in codes
        ]

    def _acts(self, run: Run) -> bool:
        specs = (self._catalog.specs.get(step.plan.skill) for step in run.steps)
        return any(spec is None or spec.effect != "none" for spec in specs)

    def to_approve(self, origin: Origin) -> list[tuple[Run, Hold]]:
        return [
            (run, hold)
            for run in self._engine.records.open.values()
            if is_direct(origin.chat or "") or (run.origin.chat == origin.chat and self.may_show(origin.chat, run))
            for hold in run.open_holds
            if hold.kind == "approval" and origin.person in {*hold.approvers} - {*hold.approved_by}
        ]

    def _details(self, tx: Tx, run: Run, origin: Origin) -> list[str]:
        """What has come of it, why it is not done, and what can be done about that."""
        if not self.may_show(origin.chat, run):
            return []
        lines = [*self._effects(run), wording.failures(self._catalog, run)]
        troubled = (step for step in run.steps if step.failures and step.state in ("retrying", "executing"))
        lines += [wording.explained(step.diagnosis) for step in troubled if step.diagnosis][:1]
        for hold in (hold for hold in run.open_holds if hold.kind != "replan"):
            code = self._cards.code_for(tx, hold.id)
            is_approval = hold.kind == "approval"
            lines.append(
                f"审批人回复“批准 {code}”就会接着办。" if is_approval else f"请在编号 {code} 的卡片上选怎么办。"
            )
        if run.state == "cancelled":
            lines.append(run.reason)
        elif not run.ended and not run.ending and run.origin.person == origin.person:
            lines.append("不要了可以说“取消”。")
        return list(filter(None, lines))

    def _effects(self, run: Run) -> list[str]:
        lines, workspace = [], self._people.workspace
        for step in [step for step in run.steps if step.has_effect and step.state == "succeeded"][:MAX_LISTED]:
            if step.plan.skill == MAIL and step.terms:
                names = workspace.receivers([*step.terms.params["to"], *(step.terms.params.get("cc") or ())])
                boxes = (workspace.contacts[name].email if name in workspace.contacts else name for name in names)
                lines.append(Result.model_validate(step.output).text)
                lines.append(f"邮箱：{'、'.join(filter(None, boxes))}。没收到的话请看看垃圾邮件，或者说“再发一遍”。")
            elif wording.is_receipt(self._catalog, step):
                lines.append(Result.model_validate(step.output).text)
        return lines

    def meant(self, tx: Tx, origin: Origin) -> str | None:
        """The earlier result in this chat that the words fit best. It is someone else's only if they name them."""
        owner, words = self._whose(origin)
        pairs = {each[at : at + 2] for each in _IDLE.split(words) for at in range(len(each) - 1)}
        runs = [
            run
            for run in self.recent(tx, origin.chat, owner, MAX_SEARCHED)
            if run.state == "completed" and self.may_show(origin.chat, run)
            if any(not step.has_effect or step.plan.inputs for step in run.steps)
        ]

        def fit(run: Run) -> int:
            known = f"{self._replies.describe(tx, run)} {run.origin.text}"
            return sum(pair in known for pair in pairs)

        return max(runs, key=fit).id if runs else None

    def _whose(self, origin: Origin) -> tuple[str | None, str]:
        """Whose request the words ask about, as in 王芳的月报, and the rest of them."""
        for name, contact in self._people.workspace.contacts.items():
            for said in (name, *contact.aliases) if contact.accounts else ():
                if origin.text.startswith(said) and origin.text[len(said) :].startswith(("的", "那", "刚", "之前")):
                    return name, origin.text.removeprefix(said)
        return origin.person, origin.text

    def _result(self, tx: Tx, run: Run, origin: Origin) -> Reply:
        made, files = wording.results(self._catalog, run, set())
        whose = "" if run.origin.person == origin.person else f"{run.origin.person} "
        opening = f"是{whose or ' '}{self._when(run)} 的这一份吗？{self._replies.describe(tx, run)}"
        unsent = "" if asks_for_a_result(origin.text) else "这一次我还没有发，也没有改。"
        advice = f"{unsent}是的话可以接着说，比如“发给某某”“发我邮箱”；不是的话，请引用那条消息。"
        if not all(map(self._engine.rules.is_kept, files)):
            files, advice = [], "它的文件过了保留期，已经清理掉了。还要的话，请告诉我要什么数据。"
        return Reply("\n\n".join([opening, made, advice]), files=files, about=run.id)
