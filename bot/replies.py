"""The engine's listener: tells people what has become of their runs, and asks them what only they can decide."""

from functools import partial

from bot import memories, wording
from bot.allowance import Allowances
from bot.cards import Cards, Option
from bot.channels.base import Outgoing
from bot.ears import Ears
from bot.inbox import has_spoken_in
from bot.outbox import Outbox
from bot.people import People
from bot.questions import Questions
from engine import events
from engine.catalog import Catalog
from engine.files import FileStore
from engine.run import Hold, Run
from engine.store import Tx
from skills.addresses import direct_chat, is_direct
from skills.values import File

ACK_SECONDS = 2
ACK_SECONDS_WHEN_TIGHT = 30
ALERT_REST_SECONDS = 600
MERGE_SECONDS = 1
MERGE_SECONDS_WHEN_TIGHT = 5
MAX_ASKED_PRIVATELY = 5

_CLOSINGS = {
    "approve": "{person} 已同意",
    "reject": "{person} 已拒绝",
    "retry": "{person} 选择了重试",
    "skip": "{person} 选择了跳过",
    "done": "{person} 确认已完成",
    "undo": "{person} 选择了撤销",
    "give_up": "{person} 选择了放弃",
    "cancel": "{person} 已取消",
    "expired": "已过期",
    "lapsed": "情况变了，这张卡片已作废",
    "settled": "已经不用处理了",
}


class Replies:
    def __init__(
        self,
        catalog: Catalog,
        people: People,
        ears: Ears,
        outbox: Outbox,
        cards: Cards,
        files: FileStore,
        allowances: Allowances,
    ) -> None:
        self._catalog = catalog
        self._people = people
        self._access = people.access
        self._ears = ears
        self._outbox = outbox
        self._cards = cards
        self._allowances = allowances
        self._questions = Questions(catalog, people, files)
        self._alerted_at: dict[str, float] = {}

    def acknowledge(self, tx: Tx, run: Run, text: str) -> None:
        """It goes out only if nothing else has been said of the run by then."""
        if run.origin.chat:
            delay = ACK_SECONDS_WHEN_TIGHT if self._allowances.is_tight(run.origin.chat) else ACK_SECONDS
            self._outbox.withdraw(tx, run.id, "ack")
            self._outbox.post(tx, Outgoing(chat=run.origin.chat, text=text), run=run.id, tag="ack", delay=delay)

    def describe(self, tx: Tx, run: Run) -> str:
        steps = [step.plan for step in run.steps if not step.parent]
        return memories.recall_request(tx, run.id).description or self._ears.describe(steps)

    def alert(self, tx: Tx, text: str) -> None:
        """The same words are not repeated for a while, and notices that come close together go as one."""
        if tx.now - self._alerted_at.get(text, 0) > ALERT_REST_SECONDS:
            tx.after(partial(self._note_alert, text, tx.now))
            for chat in self._people.direct_chats(self._access.people_with("admin")):
                delay = MERGE_SECONDS_WHEN_TIGHT if self._allowances.is_tight(chat) else MERGE_SECONDS
                self._outbox.merge(tx, Outgoing(chat=chat, text=text), "alert", delay)

    def _note_alert(self, text: str, now: float) -> None:
        self._alerted_at = {key: at for key, at in self._alerted_at.items() if now - at <= ALERT_REST_SECONDS} | {
            text: now
        }

    def notice(self, tx: Tx, run: Run, notice: events.Notice) -> None:
        match notice:
            case events.Ended() if run.origin.account or run.origin.chat:
                self._ended(tx, run)
            case events.Asked(hold) if hold.kind != "replan":
                self._asked(tx, run, hold)
            case events.Reminded(hold):
                self._reminded(tx, run, hold)
            case events.Closed(hold, how, person):
                closing = "{person} 已批准" if (hold.kind, how) == ("approval", "approve") else _CLOSINGS[how]
                when = f"{self._people.local_time(tx.now):%m-%d %H:%M}"
                self._cards.close(tx, f"{closing.format(person=person or '管理员')}（{when}）", hold=hold.id)
            case events.Stalled(step, why) if not any(each.stalled for each in run.steps[: step.position]):
                self._say(tx, run, f"{why}。恢复后我会自动接着办；不想等可以说“取消”。")
                self.alert(tx, f"{why}，有任务在等着。")
            case events.SettledLate(step):
                text = f"刚刚得知：「{wording.title(self._catalog, step)}」此前结果不明的那一次，其实已经生效了。"
                if not self._say(tx, run, text):
                    self.alert(tx, f"任务 {run.id}：{text}")

    def _chat_for(self, tx: Tx, run: Run) -> str | None:
        """Where the requester hears of the run. The asking chat is told when that is somewhere else."""
        chat, asked_in = self._access.reply_chat(run.origin, run.limits), run.origin.chat
        self._outbox.withdraw(tx, run.id, "ack")
        if asked_in and chat != asked_in:
            where = f"已经单独发给{run.origin.person}了" if chat else "不能发在这里"
            self._outbox.post(tx, Outgoing(chat=asked_in, text=f"这件事涉及有权限限制的内容，{where}。"), run=run.id)
        return chat

    def _fallback(self, run: Run, chat: str) -> str | None:
        own = direct_chat(run.origin.account) if run.origin.account else None
        return own if own and own != chat and self._access.may_show(own, run.limits) else None

    def _say(self, tx: Tx, run: Run, text: str) -> bool:
        if chat := self._chat_for(tx, run):
            self._outbox.post(
                tx,
                Outgoing(chat=chat, text=text, mentions=_requester(run)),
                run=run.id,
                fallback=self._fallback(run, chat),
            )
        return chat is not None

    def _results(self, run: Run, chat: str | None) -> tuple[str, list[File]]:
        here = self._people.workspace.group_of(chat or "")
        posts = (step for step in run.steps if step.plan.skill == "chat.post" and step.terms)
        return wording.results(
            self._catalog, run, {step.id for step in posts if step.terms and here in step.terms.params.get("to", ())}
        )

    def _is_answered_by_post(self, run: Run, chat: str) -> bool:
        """Its only effect was a post of everything it made, into this very chat."""
        here, last = self._people.workspace.group_of(chat), run.steps[-1]
        if last.plan.skill != "chat.post" or last.plan.params.get("to") != [here] or not last.output:
            return False
        return self._results(run, chat) == (last.output["text"], [])

    def _ended(self, tx: Tx, run: Run) -> None:
        chat = self._chat_for(tx, run)
        if chat is None:
            return
        if (
            run.state == "completed"
            and self._is_answered_by_post(run, chat)
            and not memories.recall_request(tx, run.id).note
        ):
            return
        request, options = memories.recall_request(tx, run.id), []
        made, files = ("", []) if run.undoing else self._results(run, chat)
        if run.state == "completed":
            skipped = [step for step in run.steps if step.state == "skipped" and not step.parent and not run.replans]
            left = f"没有执行：{wording.titles(self._catalog, skipped)}" if skipped else ""
            paragraphs = [made or ("" if files or skipped else "办好了。"), left, run.opinion, request.note]
            if chat == run.origin.chat and request.context == memories.recall_thread(tx, run.origin).digest:
                options = [Option(label=choice.label, says=choice.says) for choice in request.choices]
            elif request.choices and chat != run.origin.chat:
                paragraphs.append(f"要接着办，请回到群里说“{request.choices[0].says}”。")
        else:
            headline = f"{run.reason}：{self.describe(tx, run)}" if run.reason else ""
            problems = "\n".join(
                filter(None, [headline, wording.failures(self._catalog, run), wording.leftovers(self._catalog, run)])
            )
            paragraphs = [problems, run.opinion, f"已经做完的部分：\n{made}" if made else ""]
        message = Outgoing(
            chat=chat, text=request.heard + "\n\n".join(filter(None, paragraphs)), files=files, mentions=_requester(run)
        )
        fallback = self._fallback(run, chat)
        self._cards.post(
            tx, message, options, person=run.origin.person, context=request.context, run=run.id, fallback=fallback
        )

    def _asked(self, tx: Tx, run: Run, hold: Hold) -> None:
        if hold.kind == "approval":
            chats = self._approval_chats(tx, run, hold)
        elif chat := self._chat_for(tx, run):
            chats = [chat]
        else:
            admins = [name for name in self._access.people_with("admin") if self._access.may_receive(name, run.limits)]
            chats = self._people.direct_chats(admins)
        self._post_cards(tx, run, hold, chats)

    def _approval_chats(self, tx: Tx, run: Run, hold: Hold) -> list[str]:
        asked_in = run.origin.chat
        self._outbox.withdraw(tx, run.id, "ack")
        if asked_in and not is_direct(asked_in) and self._access.may_show(asked_in, run.by_id[hold.steps[0]].limits):
            contacts = self._people.workspace.contacts
            away = [name for name in hold.approvers if not has_spoken_in(tx, asked_in, contacts[name].accounts)]
            return [asked_in, *self._private_chats(run, hold, away)[: max(MAX_ASKED_PRIVATELY, hold.needed)]]
        if asked_in:
            text = f"这一步需要审批，已经请{'、'.join(hold.approvers)}批准，有结果我会告诉你。"
            self._outbox.post(tx, Outgoing(chat=asked_in, text=text), run=run.id)
        return self._private_chats(run, hold, hold.approvers)

    def _private_chats(self, run: Run, hold: Hold, approvers: list[str]) -> list[str]:
        limits = run.by_id[hold.steps[0]].limits
        due = [name for name in approvers if name not in hold.approved_by and self._access.may_receive(name, limits)]
        return self._people.direct_chats(due, near=run.origin.chat)

    def _reminded(self, tx: Tx, run: Run, hold: Hold) -> None:
        """An approver who has not answered may not be in the group, so the reminder is 1:1."""
        asked = self._cards.chats_of(tx, hold.id)
        chats = self._private_chats(run, hold, hold.approvers) if hold.kind == "approval" else sorted(asked)
        code = self._cards.code_for(tx, hold.id)
        for chat in asked.intersection(chats):
            self._outbox.post(tx, Outgoing(chat=chat, text=f"提醒：编号 {code} 的那件事还在等你处理。"), run=run.id)
        self._post_cards(tx, run, hold, [chat for chat in chats if chat not in asked], "提醒：这件事还在等你批准。\n")

    def _post_cards(self, tx: Tx, run: Run, hold: Hold, chats: list[str], preface: str = "") -> None:
        if not chats:
            return
        code = self._cards.code_for(tx, hold.id)
        question = self._questions.of(run, hold, code, self.describe(tx, run))
        options = [Option(label=label, choice=choice, run=run.id) for label, choice in question.choices]
        contacts, heard = self._people.workspace.contacts, memories.recall_request(tx, run.id).heard
        approvers = [
            account
            for name in hold.approvers[:MAX_ASKED_PRIVATELY]
            if name in contacts
            for account in contacts[name].accounts
        ]
        for chat in chats:
            text = preface + (heard if chat == run.origin.chat else "") + question.text
            message = Outgoing(chat=chat, text=text, files=question.files, mentions=approvers or _requester(run))
            self._cards.post(
                tx,
                message,
                options,
                advice=question.advice,
                hold=hold.id,
                code=code,
                run=run.id,
                fallback=self._fallback(run, chat),
            )


def _requester(run: Run) -> list[str]:
    return [run.origin.account] if run.origin.account else []
