"""Tells a requester what has become of their run, in a chat that may hear of it."""

from bot import memories, wording
from bot.allowance import Allowances
from bot.cards import Cards, Option
from bot.channels.base import Outgoing
from bot.ears import Ears
from bot.outbox import ACK, Outbox
from bot.people import People
from engine.catalog import Catalog
from engine.run import Run
from engine.store import Tx
from engine.twins import CORRECTED, REPLACED
from skills.addresses import direct_chat

ACK_SECONDS = 2
ACK_SECONDS_WHEN_TIGHT = 30


class Replies:
    def __init__(
        self,
        catalog: Catalog,
        people: People,
        ears: Ears,
        outbox: Outbox,
        cards: Cards,
        allowances: Allowances,
    ) -> None:
        self._catalog = catalog
        self._people = people
        self._access = people.access
        self._ears = ears
        self._outbox = outbox
        self._cards = cards
        self._allowances = allowances

    def acknowledge(self, tx: Tx, run: Run, text: str) -> None:
        """It goes out only if nothing else has been said of the run by then."""
        if run.origin.chat:
            delay = ACK_SECONDS_WHEN_TIGHT if self._allowances.is_tight(run.origin.chat) else ACK_SECONDS
            self._outbox.withdraw(tx, run.id, ACK)
            self._outbox.post(tx, Outgoing(chat=run.origin.chat, text=text), run=run.id, tag=ACK, delay=delay)

    def describe(self, tx: Tx, run: Run) -> str:
        steps = [step.plan for step in run.steps if not step.parent]
        return memories.recall_request(tx, run.id).description or self._ears.describe(steps)

    def chat_for(self, tx: Tx, run: Run) -> str | None:
        """Where the requester hears of the run. The asking chat is told when that is somewhere else."""
        chat, asked_in = self._access.reply_chat(run.origin, run.limits), run.origin.chat
        self._outbox.withdraw(tx, run.id, ACK)
        if asked_in and chat != asked_in:
            where = f"已经单独发给{run.origin.person}了" if chat else "不能发在这里"
            self._outbox.post(tx, Outgoing(chat=asked_in, text=f"这件事涉及有权限限制的内容，{where}。"), run=run.id)
        return chat

    def fallback(self, run: Run, chat: str) -> str | None:
        own = direct_chat(run.origin.account) if run.origin.account else None
        return own if own and own != chat and self._access.may_show(own, run.limits) else None

    def say(self, tx: Tx, run: Run, text: str) -> bool:
        if chat := self.chat_for(tx, run):
            self._outbox.post(
                tx,
                Outgoing(chat=chat, text=text, mentions=requester(run)),
                run=run.id,
                fallback=self.fallback(run, chat),
            )
        return chat is not None

    def _posts_in(self, chat: str, run: Run) -> set[str]:
        here = self._people.workspace.group_of(chat)
        posts = (step for step in run.steps if step.plan.skill == "chat.post" and step.state == "succeeded")
        return {step.id for step in posts if step.terms and here in step.terms.params.get("to", ())}

    def ended(self, tx: Tx, run: Run) -> None:
        if run.reason in (REPLACED, CORRECTED):
            self.say(tx, run, run.reason)
            return
        chat = self.chat_for(tx, run)
        if chat is None:
            return
        request, options = memories.recall_request(tx, run.id), []
        posts = self._posts_in(chat, run)
        made, files = ("", []) if run.undoing else wording.results(self._catalog, run, posts)
        skipped = [step for step in run.steps if step.state == "skipped" and not step.parent and not run.replans]
        if run.state == "completed" and posts and not (made or files or skipped or request.note):
            return  # All that it made has been posted into this very chat.
        if run.origin.chat and chat != run.origin.chat:
            memories.carry_thread(tx, run.origin, request, chat)
        if run.state == "completed":
            left = f"没有执行：{wording.titles(self._catalog, skipped)}" if skipped else ""
            paragraphs = [made or ("" if files or skipped or posts else "办好了。"), left, run.opinion, request.note]
            if request.context == memories.recall_thread(tx, run.origin.model_copy(update={"chat": chat})).digest:
                options = [Option(label=choice.label, says=choice.says) for choice in request.choices]
        else:
            headline = f"{run.reason}：{self.describe(tx, run)}" if run.reason else ""
            problems = "\n".join(
                filter(None, [headline, wording.failures(self._catalog, run), wording.leftovers(self._catalog, run)])
            )
            files += [
                step.diagnosis.screenshot
                for step in run.steps
                if step.state == "failed" and step.diagnosis and step.diagnosis.screenshot
            ]
            paragraphs = [problems, run.opinion, f"已经做完的部分：\n{made}" if made else ""]
        message = Outgoing(
            chat=chat, text=request.heard + "\n\n".join(filter(None, paragraphs)), files=files, mentions=requester(run)
        )
        fallback = self.fallback(run, chat)
        self._cards.post(
            tx, message, options, person=run.origin.person, context=request.context, run=run.id, fallback=fallback
        )


def requester(run: Run) -> list[str]:
    return [run.origin.account] if run.origin.account else []
