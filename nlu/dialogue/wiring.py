"""Orders calls and links them by their input and output types."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from engine.plan import Step
from nlu.dialogue.draft import Call
from skills.spec import SkillSpec


@dataclass
class Chain:
    """Gives ids. A step that is the same as one already started, on the same inputs, is that step."""

    last_id: int
    started: list[Step] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    earlier: set[str] = field(default_factory=set)

    def add(self, step: Step) -> str:
        same = next((each for each in self.started if each == step.model_copy(update={"id": each.id})), None)
        if same and same.id not in self.earlier:
            self.earlier.add(same.id)
        else:
            self.last_id += 1
            same = step.model_copy(update={"id": f"s{self.last_id}"})
        self.steps.append(same)
        return same.id


def wire(calls: list[Call], skills: Mapping[str, SkillSpec], chain: Chain) -> None:
    placed: list[tuple[Call, str]] = []
    for call in sorted(calls, key=lambda call: (call.job, _stage(skills[call.skill]))):
        after = _inputs(call, placed, skills)
        # Where two branches have met in one step, that step stands for both.
        merged = {id for step in chain.steps if step.id in after for id in step.after}
        after = [id for id in after if id not in merged]
        if (
            not after
            and placed
            and _stage(skills[call.skill]) == _LAST
            and skills[placed[-1][0].skill].effect != "none"
        ):
            # Effects happen in the order in which they were asked for.
            after = [] if _flows_into(skills[placed[-1][0].skill], skills[call.skill]) else [placed[-1][1]]
        step = Step(id="new", skill=call.skill, params=call.params, after=after, employee=call.employee, node=call.node)
        placed.append((call, chain.add(step)))


def with_words(steps: list[Step], periods: Mapping[str, str]) -> list[Step]:
    """With each period that moves written as its words, which the engine reads again at each run."""

    def worded(value: Any) -> Any:
        return periods.get(value, value) if isinstance(value, str) else value

    return [step.model_copy(update={"params": {k: worded(v) for k, v in step.params.items()}}) for step in steps]


_LAST = 4


def _stage(skill: SkillSpec) -> int:
    """Sources, then what reshapes a table, what sums it up, what presents it, and last what has an effect."""
    if skill.effect != "none":
        return _LAST
    if not any(param.flows for param in skill.params):
        return 0
    return {"Table": 1, "Summary": 2}.get(next(iter(skill.returns), ""), 3)


def _flows_into(source: SkillSpec, target: SkillSpec) -> bool:
    return any(source.feeds(param) for param in target.params)


def _inputs(call: Call, placed: list[tuple[Call, str]], skills: Mapping[str, SkillSpec]) -> list[str]:
    """The latest step of each branch whose output fits."""
    target = skills[call.skill]
    fitting = [(each, id) for each, id in placed if each.job == call.job and _flows_into(skills[each.skill], target)]
    fitting = [pair for pair in fitting if skills[pair[0].skill].effect == "none"] or fitting
    latest = {each.branch or 0: id for each, id in fitting if call.branch is None or (each.branch or 0) == call.branch}
    return list(latest.values())
