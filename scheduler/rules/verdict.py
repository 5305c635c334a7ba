"""Which rule an event falls to. It changes nothing, so a backtest uses it too."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from engine.access import Access
from scheduler.rules.event import Recorded
from scheduler.rules.history import History
from scheduler.rules.rule import Rule
from scheduler.rules.sieve import Sieve
from skills.cel import programs
from skills.cel.arithmetic import as_text

MAX_QUESTIONS = 20

Outcome = Literal["matched", "held", "error", "undecided", "unmatched"]
"""`undecided` waits for a judgement. `unmatched` is stored only where a judgement said no."""


class Judgement(BaseModel):
    """One call of `text.judge`."""

    text: str
    question: str
    keywords: list[str] | None = None
    answer: bool | None = None
    confidence: float | None = None
    reason: str = ""
    person: str | None = None
    """Who decided, since the skill was unsure."""

    @property
    def params(self) -> dict[str, Any]:
        return self.model_dump(include={"text", "question", "keywords"}, exclude_none=True)

    def settles(self, rule: Rule) -> bool:
        return self.answer is not None and (self.person is not None or (self.confidence or 0) >= rule.confidence)


class Inputs(BaseModel):
    """What a condition saw besides the event."""

    history: dict[str, Any] = {}
    judgements: list[Judgement] = []


@dataclass(slots=True)
class Verdict:
    event: Recorded
    rule: Rule
    outcome: Outcome
    detail: str = ""
    history: dict[str, Any] = field(default_factory=dict)
    judgements: list[Judgement] = field(default_factory=list)
    """If it is undecided, the last is the one that it waits for."""

    @property
    def confidence(self) -> float | None:
        if self.outcome in ("error", "undecided"):
            return None
        return min((1.0 if each.person else each.confidence or 0 for each in self.judgements), default=1.0)


class RuleSet:
    """Replaced, never changed."""

    def __init__(self, rules: Iterable[Rule] = ()) -> None:
        self.by_name = {rule.name: rule for rule in rules}
        self.by_source: dict[str, list[Rule]] = {}
        for rule in sorted(self.by_name.values(), key=lambda rule: rule.rank):
            if rule.enabled:
                self.by_source.setdefault(rule.source, []).append(rule)
        self._variables = {
            source: {name for rule in alike for name in rule.condition.variables}
            for source, alike in self.by_source.items()
        }
        self._sieves = {
            source: Sieve([rule.condition.comparisons for rule in alike]) for source, alike in self.by_source.items()
        }

    def verdict(
        self, connection: sa.Connection, access: Access, event: Recorded, known: Iterable[Judgement] = ()
    ) -> Verdict | None:
        """The first rule that does not say no has the last word, so none acts in place of one that cannot tell."""
        alike, workspace = self.by_source.get(event.source), access.workspace
        if not alike:
            return None
        variables = event.variables(workspace, self._variables[event.source])
        # Even the sieve must not look for these: which events got past it would give their values away.
        barred = [at for at, rule in enumerate(alike) if _is_barred(access, rule, event)] if event.limits else []
        rules = [alike[at] for at in sorted({*self._sieves[event.source].remaining(variables), *barred})]
        if not rules:
            return None
        history, judge = History(connection, workspace, event), _Judge(rules[0], list(known))
        context = programs.context(variables, history.functions | {"judge": judge.answer})
        outcome: Outcome = "unmatched"
        detail, declined = "", None
        for rule in rules:
            if rule.active and not rule.active.covers(event.time, workspace):
                continue
            if barred and _is_barred(access, rule, event):
                detail = f"这条事件有权限限制，而发布这条规则的{rule.publisher}不能看。请有权限的人来改这条规则。"
                outcome, judge.wanted = "error", None
                break
            judge.rule, judge.wanted = rule, None
            try:
                value = rule.condition.program.execute(context)
            except programs.ERRORS as error:
                outcome, detail = "error", f"条件算不出来：{programs.explained(error)}。"
            else:
                if value is False:
                    declined = rule if rule.condition.judges and judge.known else declined
                    continue
                outcome, detail = ("matched", "") if value is True else ("error", "条件的结果不是 true 或 false。")
            break
        if history.fault:
            raise history.fault
        if outcome == "unmatched":
            return Verdict(event, declined, outcome, "", history.seen, judge.known) if declined else None
        if outcome == "error" and judge.wanted:
            if access.is_limited(event.limits):
                detail = "这条事件有权限限制，不能交给 text.judge。"
            else:
                outcome, detail = "undecided", ""
                judge.known = [*(each for each in judge.known if each is not judge.wanted), judge.wanted]
        return Verdict(event, rule, outcome, detail, history.seen, judge.known)


def _is_barred(access: Access, rule: Rule, event: Recorded) -> bool:
    return rule.publisher is not None and not access.may_receive(rule.publisher, event.limits)


@dataclass(slots=True)
class _Judge:
    """An open question is an error to CEL, which `false && ...` and `true || ...` absorb without its being asked."""

    rule: Rule
    known: list[Judgement]
    wanted: Judgement | None = None

    def answer(self, text: Any, question: str, keywords: list[str] | None = None) -> bool:
        asked = Judgement(text=as_text(text), question=question, keywords=keywords)
        judgement = next((each for each in self.known if each.params == asked.params), asked)
        if judgement.settles(self.rule):
            return bool(judgement.answer)
        if judgement is asked and len(self.known) >= MAX_QUESTIONS:
            raise ValueError(f"一条事件最多能问 text.judge {MAX_QUESTIONS} 次")
        self.wanted = self.wanted or judgement
        raise ValueError("还没有判断")
