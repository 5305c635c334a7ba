"""Works out the parameters of a skill that is known only by its signature."""

from typing import Any

from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Call, Draft
from nlu.dialogue.people import name_gap, names_for
from nlu.dialogue.schedule import period_gap, settle_period
from nlu.facts import (
    BY,
    DATASET,
    FEED_NAME,
    INSTEAD,
    MEASURE,
    PERIOD,
    PERSON,
    ROOM,
    TEXT,
    TIME,
    UNCLEAR,
    URL,
    WHERE,
    Fact,
    Slot,
    of,
)
from nlu.grammar.arguments import TRUTH, value_of
from nlu.scene import Scene
from skills.spec import Param, SkillSpec

# Where the built-in grammar puts a value of each kind.
_LOOSE = {
    "period": (PERIOD,),
    "dataset": (DATASET,),
    "dimension": (BY,),
    "measure": (MEASURE,),
    "url": (URL,),
    "feed": (FEED_NAME,),
    "contact": (PERSON,),
    "group": (ROOM,),
    "string": (TEXT,),
}
_KINDS = {"date": "日期", "date-time": "时间", "period": "时间范围", "url": "链接", "email": "邮箱地址"}
_COLUMNS = ("dimension", "measure")


def bound(facts: list[Fact], skill: SkillSpec, scene: Scene) -> list[Fact]:
    """Gives the skill's parameters what was said outside its template."""
    for fact in [fact for fact in facts if fact.slot.skill != skill.name and fact.mode != "drop"]:
        takers = [taken for param in skill.params if (taken := _taken(fact, param, skill, scene))]
        if fact.slot == INSTEAD and (takers := takers or _as_text(fact, skill)):
            facts = [takers[0] if each is fact else each for each in facts if each.slot != takers[0].slot]
        elif len(takers := [taken for taken in takers if not of(facts, taken.slot)]) == 1:
            facts = [takers[0] if each is fact else each for each in facts]
    required = [Slot(skill.name, param.name) for param in skill.params if param.required]
    unclear = of(facts, UNCLEAR, DATASET)
    takers = [taken for fact in unclear for taken in _as_text(fact, skill) if taken.slot in required]
    if len(takers := [taken for taken in takers if not of(facts, taken.slot)]) == 1:
        return [takers[0] if each is unclear[0] else each for each in facts]
    return facts


def _taken(fact: Fact, param: Param, skill: SkillSpec, scene: Scene) -> Fact | None:
    slot = Slot(skill.name, param.name)
    if param.flows:
        return None
    if fact.slot in _LOOSE.get(param.kind, ()):
        return None if any(each.flows for each in skill.params) and fact.slot.skill else fact.but(slot=slot)
    typed = param.choices or param.kind in ("integer", "number", "date", "date-time")
    loose = fact.slot in (UNCLEAR, INSTEAD, PERIOD, WHERE) or (fact.slot == TIME and param.kind.startswith("date"))
    if typed and loose and (value := value_of(param, fact.words, scene)) is not None:
        return fact.but(slot=slot, options=(value,))
    return None


def _as_text(fact: Fact, skill: SkillSpec) -> list[Fact]:
    return [
        Fact(
            slot=Slot(skill.name, param.name),
            options=(fact.words,),
            words=fact.words,
            doubt=f"我把“{fact.words}”当成了{param.label or param.name}",
            job=fact.job,
        )
        for param in skill.params
        if param.kind == "string" and not param.flows
    ]


def plugin_call(facts: list[Fact], skill: SkillSpec, draft: Draft, scene: Scene) -> Call:
    params: dict[str, Any] = {}
    for param in skill.params:
        slot = Slot(skill.name, param.name)
        said = of(facts, slot)
        if param.flows or not (said or param.required):
            continue
        values = _values(slot, param, said, draft, scene)
        if values:
            params[param.name] = values if param.many else draft.single(values, said)
    return Call(skill.name, params)


def _values(slot: Slot, param: Param, said: list[Fact], draft: Draft, scene: Scene) -> list[Any]:
    if param.kind in ("contact", "group"):
        if not said:
            draft.gaps.append(name_gap(slot, None, scene, groups=param.kind == "group"))
        return names_for(slot, said, draft, scene, groups=param.kind == "group")
    if param.kind == "period" and said and all(fact.options for fact in said):
        return [str(settle_period([fact.but(slot=PERIOD) for fact in said], draft, scene))]
    if not said:
        draft.gaps.append(_gap(slot, param, None, scene))
    values = []
    for fact in said:
        options = fact.options
        if param.kind in _COLUMNS:
            options = tuple({option if isinstance(option, str) else option[1] for option in options})
        if len(options) == 1:
            values.append(options[0])
        else:
            draft.gaps.append(_gap(slot, param, fact, scene))
    return values


def _gap(slot: Slot, param: Param, fact: Fact | None, scene: Scene) -> Gap:
    problem = f"没听懂“{fact.words}”。" if fact else ""
    question = f"{problem}{scene.skills[slot.skill].title}：{param.label or _KINDS.get(param.kind, param.name)}是什么？"
    known = {"dataset": scene.visible_datasets, "feed": list(scene.workspace.feeds)}.get(param.kind, param.choices)
    options: dict[str, Any] = {str(choice): choice for choice in known}
    if param.kind == "boolean":
        options = {word: TRUTH[word] for word in "是否"}
    elif param.kind == "period":
        options = period_gap("").options
    return Gap(slot=slot, question=question, options=options, fact=fact)
