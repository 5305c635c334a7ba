"""What an owner hears of a schedule's firings."""

from collections.abc import Callable

from bot import memories
from bot.channels.base import Outgoing
from bot.memories import Request
from bot.outbox import Outbox
from bot.people import People
from bot.replies import Replies
from bot.rules.service import Rules
from engine.engine import Engine
from engine.periods import with_dates
from engine.plan import Ref, Refused, Step
from engine.run import Run
from engine.store import Tx
from scheduler.schedules.calls import limits_of
from scheduler.schedules.firing import cautions_of, lateness
from scheduler.schedules.queries import events_of
from scheduler.schedules.schedule import Recording, Schedule
from skills.addresses import direct_chat
from skills.builtin.signatures import CHAT_POST, CHAT_REMIND


class Herald:
    def __init__(
        self, engine: Engine, people: People, outbox: Outbox, replies: Replies, rules: Callable[[], Rules]
    ) -> None:
        self._rules = rules
        self._engine = engine
        self._people = people
        self._outbox = outbox
        self._replies = replies

    def tell(self, tx: Tx, schedule: Schedule, text: str) -> None:
        owner, people = schedule.job.owner, self._people
        limits = limits_of(self._engine.gate, schedule.job.steps)
        chat, own = people.access.reply_chat(owner, limits), owner.account and direct_chat(owner.account)
        if chat and (owner.account is None or people.is_served(owner.account, chat)):
            text = f"{schedule.name}（{schedule.job.description}）：{text}"
            message = Outgoing(chat=chat, text=text, mentions=[owner.account] if owner.account else [])
            fallback = own if own and own != chat and people.access.may_show(own, limits) else None
            self._outbox.post(tx, message, fallback=fallback)
        elif schedule.state != "orphaned":
            self._engine.alert(tx, f"{schedule.name}：{text}")

    def started(self, tx: Tx, schedule: Schedule, run: Run) -> None:
        job = schedule.job
        gate, at = self._engine.gate, run.origin.due_at or run.created_at
        chain: list[Step] = []
        for step in job.steps:
            spec = gate.catalog.get(step.skill)
            if spec.effect == "none" and not step.expressions and {*step.after} <= {each.id for each in chain}:
                chain.append(step.model_copy(update={"params": with_dates(spec, step.params, at, gate.read_period)}))
        request = Request(
            description=job.description,
            heard=f"【{schedule.name}】{lateness(self._people.workspace, run)}".rstrip() + "\n",
            person=job.owner.person,
            chain=chain,
            results={step.id: Ref(run=run.id, step=step.id) for step in run.steps},
        )
        memories.keep_request(tx, run.id, request)

    def ended(self, tx: Tx, schedule: Schedule, run: Run) -> None:
        """A post or a reminder speaks for itself, and a query is heard of through its rules."""
        if schedule.job.record and run.state == "completed":
            self._record(tx, schedule, schedule.job.record, run)
            return
        effects = {step.plan.skill for step in run.steps if step.has_effect and step.state == "succeeded"}
        is_heard = bool(effects) and effects <= {CHAT_POST.name, CHAT_REMIND.name}
        is_idle = not effects and any(step.state == "skipped" for step in run.steps)
        is_by_hand = not run.unattended
        if run.state == "completed" and not is_by_hand and (is_heard or is_idle):
            return
        if run.origin.chat or run.origin.account:
            self._replies.ended(tx, run)
        elif run.state != "completed":
            raise Refused(f"没有办成。详情：zhaoban runs show {run.id}")

    def _record(self, tx: Tx, schedule: Schedule, recording: Recording, run: Run) -> None:
        last = next(step for step in reversed(run.steps) if not step.parent)
        at, zone = run.origin.due_at or tx.now, self._people.workspace.timezone
        are_new = self._rules().record(tx, events_of(recording, last.output, at, zone, run.limits))
        if not run.unattended:
            self.tell(tx, schedule, f"看过了，有 {sum(are_new)} 条新的。到了条件的会另外通知。")
        elif schedule.job.wait_minutes and not any(are_new) and (cautions := cautions_of(run)):
            raise Refused(f"一直没等到新的数据。{cautions[0]}")  # Or its rules would be silent for ever.
