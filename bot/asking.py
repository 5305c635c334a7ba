"""Puts a run's questions to those who can decide them, and closes their cards."""

from bot import memories
from bot.cards import Cards, Option
from bot.channels.base import Outgoing
from bot.inbox import has_spoken_in
from bot.outbox import ACK, Outbox
from bot.people import People
from bot.questions import Questions
from bot.replies import Replies, requester
from engine.events import Closed
from engine.records import Records
from engine.run import Hold, Run
from engine.store import Tx
from skills.addresses import is_direct
from skills.builtin.signatures import SCHEDULE_APPROVE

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


class Asking:
    def __init__(
        self, records: Records, people: People, outbox: Outbox, cards: Cards, replies: Replies, questions: Questions
    ) -> None:
        self._records = records
        self._people = people
        self._access = people.access
        self._outbox = outbox
        self._cards = cards
        self._replies = replies
        self._questions = questions

    def close(self, tx: Tx, closed: Closed) -> None:
        is_approved = (closed.hold.kind, closed.how) == ("approval", "approve")
        closing = ("{person} 已批准" if is_approved else _CLOSINGS[closed.how]).format(person=closed.person or "管理员")
        self._cards.close(tx, f"{closing}（{self._people.local_time(tx.now):%m-%d %H:%M}）", hold=closed.hold.id)

    def ask(self, tx: Tx, run: Run, hold: Hold) -> bool:
        """False if there is nobody to ask."""
        if hold.kind == "approval":
            chats = self._approval_chats(tx, run, hold)
        elif chat := self._replies.chat_for(tx, run):
            chats = [chat]
        else:
            admins = [name for name in self._access.people_with("admin") if self._access.may_receive(name, run.limits)]
            chats = self._people.direct_chats(admins)
        twice = "注意：已经有一份同样的申请在等批准，两份都批准就会做两遍。\n" if self._has_twin(run, hold) else ""
        self._post_cards(tx, run, hold, chats, twice)
        return bool(chats)

    def _has_twin(self, run: Run, hold: Hold) -> bool:
        others = (
            each for each in self._records.open.values() if each is not run and each.origin.chat == run.origin.chat
        )
        return hold.kind == "approval" and any(twin.lines == hold.lines for each in others for twin in each.open_holds)

    def _approval_chats(self, tx: Tx, run: Run, hold: Hold) -> list[str]:
        asked_in = run.origin.chat
        self._outbox.withdraw(tx, run.id, ACK)
        if asked_in and not is_direct(asked_in) and self._access.may_show(asked_in, run.by_id[hold.steps[0]].limits):
            contacts = self._people.workspace.contacts
            away = [name for name in hold.approvers if not has_spoken_in(tx, asked_in, contacts[name].accounts)]
            return [asked_in, *self._private_chats(run, hold, away)[: max(MAX_ASKED_PRIVATELY, hold.needed)]]
        if asked_in and run.steps[0].plan.skill != SCHEDULE_APPROVE.name:  # Whoever makes a schedule is told with it.
            heard = memories.recall_request(tx, run.id).heard
            text = f"{heard}这一步需要审批，已经请{'、'.join(hold.approvers)}批准，有结果我会告诉你。"
            self._outbox.post(tx, Outgoing(chat=asked_in, text=text), run=run.id)
        return self._private_chats(run, hold, hold.approvers)

    def _private_chats(self, run: Run, hold: Hold, approvers: list[str]) -> list[str]:
        limits = run.by_id[hold.steps[0]].limits
        due = [name for name in approvers if name not in hold.approved_by and self._access.may_receive(name, limits)]
        return self._people.direct_chats(due, near=run.origin.chat)

    def remind(self, tx: Tx, run: Run, hold: Hold) -> None:
        """An approver who has not answered may not be in the group, so the reminder is 1:1."""
        asked = self._cards.chats_of(tx, hold.id)
        chats = self._private_chats(run, hold, hold.approvers) if hold.kind == "approval" else sorted(asked)
        code = self._cards.code_for(tx, hold.id)
        for chat in asked.intersection(chats):
            self._outbox.post(tx, Outgoing(chat=chat, text=f"提醒：编号 {code} 的那件事还在等你处理。"), run=run.id)
        self._post_cards(tx, run, hold, [chat for chat in chats if chat not in asked], "提醒：这件事还在等你批准。\n")

    def show_again(self, tx: Tx, run: Run, hold: Hold, chat: str, preface: str) -> None:
        self._post_cards(tx, run, hold, [chat], preface)

    def _post_cards(self, tx: Tx, run: Run, hold: Hold, chats: list[str], preface: str = "") -> None:
        if not chats:
            return
        code = self._cards.code_for(tx, hold.id)
        request = memories.recall_request(tx, run.id)
        question = self._questions.of(run, hold, code, self._replies.describe(tx, run), request.asker)
        options = [Option(label=label, choice=choice, run=run.id) for label, choice in question.choices]
        contacts = self._people.workspace.contacts
        approvers = [
            account
            for name in hold.approvers[:MAX_ASKED_PRIVATELY]
            if name in contacts
            for account in contacts[name].accounts
        ]
        for chat in chats:
            text = preface + (request.heard if chat == run.origin.chat else "") + question.text
            message = Outgoing(chat=chat, text=text, files=question.files, mentions=approvers or requester(run))
            self._cards.post(
                tx,
                message,
                options,
                advice=question.advice,
                hold=hold.id,
                code=code,
                run=run.id,
                fallback=self._replies.fallback(run, chat),
            )
