"""Works out recipients, and which employee or machine does each step."""

from rapidfuzz import fuzz, process

from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Call, Draft
from nlu.facts import CC, EMPLOYEE, GROUP, NODE, TO, WHO, Fact, Slot, of
from nlu.grammar.delivery import EVERYONE, ME, SOMEONE
from nlu.scene import Scene

MAX_OFFERED = 5

_QUESTIONS = {TO: "要发给谁？", CC: "要抄送给谁？", GROUP: "要发到哪个群？", WHO: "要提醒谁？"}


def names_for(slot: Slot, facts: list[Fact], draft: Draft, scene: Scene, *, groups: bool = False) -> list[str]:
    names = []
    for fact in of(facts, slot):
        if fact.mode == "drop":
            listed = [each.options[0] for each in of(facts, TO, CC, WHO) if each.mode != "drop" and each.options]
            if {*fact.options} & {*scene.workspace.with_members(listed)}:
                draft.guesses.append(f"没法单独去掉{fact.words}")
        elif len(fact.options) == 1 and fact.options != (SOMEONE,):
            names.append(fact.options[0])
        else:
            draft.gaps.append(name_gap(slot, fact, scene, groups=groups))
    return list(dict.fromkeys(names))


def name_gap(slot: Slot, fact: Fact | None, scene: Scene, *, groups: bool = False) -> Gap:
    question = _QUESTIONS.get(slot, "是哪个群？" if groups else "是哪一位？")
    known = list(scene.workspace.groups if groups else scene.workspace.contacts)
    if fact and len(fact.options) > 1:
        return Gap(
            slot=slot, question=f"“{fact.words}”不止一个，是哪一个？", options={n: n for n in fact.options}, fact=fact
        )
    if fact and fact.words and not fact.options:
        question = f"{'没有' if groups else '通讯录里没有'}“{fact.words}”。{question}"
        known = [name for name, *_ in process.extract(fact.words, known, scorer=fuzz.ratio, limit=MAX_OFFERED)]
    if slot == WHO:
        known = [ME, EVERYONE, *known]
    return Gap(slot=slot, question=question, options={name: name for name in known[:MAX_OFFERED]}, fact=fact)


def staff(calls: list[Call], facts: list[Fact], draft: Draft, scene: Scene) -> None:
    """An employee takes every step that it has the skill for, and a machine takes its employee's steps."""
    node = None
    for fact in of(facts, NODE, EMPLOYEE):
        if len(fact.options) != 1:
            known = scene.speaker.nodes if fact.slot == NODE else scene.workspace.employees
            options = {name: name for name in fact.options or known}
            draft.gaps.append(Gap(slot=fact.slot, question=f"“{fact.words}”是哪一个？", options=options, fact=fact))
        elif fact.slot == NODE:
            node = fact
        else:
            name = fact.options[0]
            able = [call for call in calls if scene.workspace.employees[name].has(call.skill)]
            if calls and not able:
                draft.objections.append(f"{name}不会做这件事，我会交给会做的")
            for call in [call for call in able if not call.employee] or able:
                call.employee, call.node = name, node.options[0] if node else None
            node = None
    for call in calls if node else ():
        if node and not call.node and not call.skill.startswith(("chat.", "file.")):
            call.node = node.options[0]
