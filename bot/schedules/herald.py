"""What an owner hears of a schedule's firings."""

from bot import memories
from bot.channels.base import Outgoing
from bot.memories import Request
from bot.outbox import Outbox
from bot.people import People
from bot.replies import Replies
from engine.engine import Engine
from engine.periods import with_dates
from engine.plan import Ref, Step
from engine.run import Run
from engine.store import Tx
from scheduler.schedules.calls import limits_of
from scheduler.schedules.firing import is_late
from scheduler.schedules.schedule import Schedule
from skills.builtin.signatures import CHAT_POST, CHAT_REMIND


def lateness(people: People, run: Run) -> str:
    if not is_late(run):
        return ""
    return f"（这一次晚了，原定 {people.local_time(run.origin.due_at or 0):%m-%d %H:%M}）\n"


class Herald:
    def __init__(self, engine: Engine, people: People, outbox: Outbox, replies: Replies) -> None:
        self._engine = engine
        self._people = people
        self._outbox = outbox
        self._replies = replies

    def tell(self, tx: Tx, schedule: Schedule, text: str) -> None:
        owner, people = schedule.job.owner, self._people
        chat = people.access.reply_chat(owner, limits_of(self._engine.gate, schedule.job.steps))
        if chat and (owner.account is None or people.is_served(owner.account, chat)):
            text = f"{schedule.name}（{schedule.job.description}）：{text}"
            self._outbox.post(tx, Outgoing(chat=chat, text=text, mentions=[owner.account] if owner.account else []))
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
            heard=f"【{schedule.name}】{lateness(self._people, run)}".rstrip() + "\n",
            person=job.owner.person,
            chain=chain,
            results={step.id: Ref(run=run.id, step=step.id) for step in run.steps},
        )
        memories.keep_request(tx, run.id, request)

    def ended(self, tx: Tx, schedule: Schedule, run: Run) -> None:
        """A post or a reminder speaks for itself, and a query is heard of through its rules."""
        effects = {step.plan.skill for step in run.steps if step.has_effect and step.state == "succeeded"}
        is_heard = bool(effects) and effects <= {CHAT_POST.name, CHAT_REMIND.name}
        is_idle = not effects and any(step.state == "skipped" for step in run.steps)
        is_by_hand = not run.unattended
        if run.state == "completed" and not is_by_hand and (is_heard or is_idle or schedule.job.record):
            return
        if run.origin.chat or run.origin.account:
            self._replies.ended(tx, run)
        elif run.state != "completed":
            self._engine.alert(tx, f"{schedule.name} 没有办成。详情：zhaoban runs show {run.id}")
