"""What is remembered of one person's conversation in one chat."""

from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from engine.plan import Step
from nlu.facts import TIME, Fact, Slot, of
from nlu.reading import Memory, Shown

LIFETIME = timedelta(minutes=30)


class Gap(BaseModel, frozen=True):
    """Something needed that is missing, unknown or ambiguous."""

    slot: Slot
    question: str
    options: dict[str, Any] = {}
    """Each button's label, and the value that it gives. One with `None` is read as if it had been typed."""
    fact: Fact | None = None
    """What was said for it, which the answer replaces."""
    job: int = 0


class Context(BaseModel, frozen=True):
    expires: datetime = datetime.min
    last_id: int = 0
    """Outlives the rest, so that no step id is given twice."""
    state: Literal["idle", "asked", "confirming", "interrupted", "declined", "holding", "started"] = "idle"
    """A confirmation is `interrupted` once other talk has come between, and `declined` after a no."""
    facts: list[Fact] = []
    """The request as it stands."""
    steps: list[Step] = []
    """What it was last planned as."""
    started: list[Step] = []
    """The steps of this request that have been run, whose outputs later ones may use."""
    done: list[str] = []
    """The skills that it has run or scheduled."""
    gap: Gap | None = None
    ticket: str = ""
    """Marks the buttons of the open question, so that those of an older one cannot answer it."""
    adopted: bool = False
    """`steps` was planned elsewhere, so a yes runs it as it is."""
    standing: str = ""
    """The key of the schedule or rule that this request has become."""
    is_revised: bool = False
    """That schedule has been changed since, so 算了 may mean only the change."""
    passed_over: str = ""
    """The last thing said since it ran that nothing was done about. 发给出纳 may then mean that instead."""
    called_off: list[Fact] = []
    """The request that has just been cancelled, for 还是发吧."""
    shown: Shown = Shown()

    @classmethod
    def of(cls, memory: Memory, now: datetime) -> "Context":
        try:
            context = cls.model_validate(memory.context)
        except ValidationError:  # Written by another version.
            return cls()
        return context if now < context.expires else context.cleared()

    def cleared(self) -> "Context":
        return Context(last_id=self.last_id)

    def cancelled(self) -> "Context":
        return self.cleared().but(expires=self.expires, called_off=self.facts or self.called_off)

    def but(self, **changes: Any) -> "Context":
        return self.model_copy(update=changes)

    @property
    def waiting(self) -> bool:
        return self.state in ("asked", "confirming", "interrupted", "declined")


def showing(memory: Memory, now: datetime, shown: Shown) -> Memory:
    context = Context.of(memory, now)
    shown = shown if shown.listed else shown._replace(listed=context.shown.listed)
    return _with(memory, context.but(expires=now + LIFETIME, shown=shown))


def cancelled(memory: Memory, now: datetime) -> Memory:
    """As after 取消, so that 还是发吧 brings the request back."""
    return _with(memory, Context.of(memory, now).cancelled())


def time_in(stored: dict[str, Any]) -> list[str]:
    """What a schedule's talk says of its time."""
    return [fact.words for fact in of(Context.of(Memory(stored), datetime.min).facts, TIME) if fact.words]


def with_time(stored: dict[str, Any], words: str) -> dict[str, Any]:
    """A schedule's talk, had it named this time. Of a time that has no words, only the key is left."""
    context = Context.of(Memory(stored), datetime.min)
    facts = [*(fact for fact in context.facts if fact.slot != TIME), Fact(slot=TIME, words=words)]
    return _with(Memory(), context.but(facts=facts if words and context.facts else [])).context


def resumed(memory: Memory, now: datetime, stored: dict[str, Any]) -> Memory | None:
    """The memory as if the talk that made a schedule had just ended, unless that talk can no longer be read."""
    context = Context.of(Memory(stored), datetime.min)
    last_id = max(context.last_id, Context.of(memory, now).last_id)
    is_readable = context.standing and context.facts
    return _with(memory, context.but(expires=now + LIFETIME, last_id=last_id)) if is_readable else None


def _with(memory: Memory, context: Context) -> Memory:
    return Memory(context.model_dump(mode="json", exclude_defaults=True), memory.preferences)
