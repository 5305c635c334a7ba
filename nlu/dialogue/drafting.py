"""From a request's facts to the calls that carry it out."""

import re
from collections.abc import Iterator

from nlu import facts as slots
from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Call, Draft
from nlu.dialogue.people import name_gap, names_for, staff
from nlu.dialogue.plugins import bound, plugin_call
from nlu.dialogue.schedule import period_gap, settle_period, settle_schedule
from nlu.dialogue.tables import calls_on_any_table, table_calls
from nlu.facts import BUILD, DIGEST, MAIL, POST, REMIND, SUMMARIZE, Fact, Slot, about, of, plugins_in
from nlu.grammar.delivery import EVERYONE, ME
from nlu.scene import Scene
from skills.spec import SkillSpec

_NEWEST = re.compile("[今当][天日儿]?个?(?:早上?|上午)?|最新.*")
_ROW_SLOTS = (
    slots.DATASET,
    slots.WHERE,
    slots.BY,
    slots.BOUND,
    slots.MEASURE,
    slots.KEY,
    *slots.SUMMARY_ONLY,
    *slots.STREAK,
)


def drafted(facts: list[Fact], scene: Scene) -> Draft:
    draft = Draft()
    for job in sorted({fact.job for fact in facts}):
        own = [fact for fact in facts if fact.job == job and (fact.mode != "drop" or fact.slot.param)]
        for skill in plugins_in(own):
            own = bound(own, scene.skills[skill], scene)
        facts = [fact for fact in facts if fact.job != job] + _with_recipients(own)
    settle_schedule(facts, draft, scene)
    for job in sorted({fact.job for fact in facts}):
        own, asked = [fact for fact in facts if fact.job == job], len(draft.gaps)
        calls = list(_calls(own, draft, scene))
        staff(calls, own, draft, scene)
        for call in calls:
            call.job = job
        draft.calls += calls
        draft.gaps[asked:] = [gap.model_copy(update={"job": job}) for gap in draft.gaps[asked:]]
    if len({fact.job for fact in facts}) > 1:
        draft.guesses.append("这句话里有不止一件事")
    sure = [(fact.slot, fact.options) for fact in facts if fact.options and not fact.doubt]
    draft.guesses += [fact.doubt for fact in facts if fact.doubt and (fact.slot, fact.options) not in sure]
    draft.notes += [fact.note for fact in facts if fact.note]
    draft.leave_out([fact for fact in of(facts, slots.UNCLEAR) if not (fact.doubt or fact.note)])
    draft.leave_out(of(facts, slots.INSTEAD, slots.PERSON, slots.ROOM))
    return draft


def _with_recipients(facts: list[Fact]) -> list[Fact]:
    """A name that has no other part in a request for data is most likely who is to get it."""
    addressed = [fact.options for fact in of(facts, *slots.RECIPIENTS)]
    facts = [fact for fact in facts if fact.slot not in (slots.PERSON, slots.ROOM) or fact.options not in addressed]
    is_for_all = all(fact.options == (EVERYONE,) for fact in of(facts, slots.WHO))
    if about(facts, REMIND) and of(facts, slots.ROOM) and of(facts, slots.TEXT) and is_for_all:
        # 在运营群提醒大家 is a post there.
        return [_as_post(fact) for fact in facts if fact.slot.skill != REMIND]
    if plugins_in(facts) or about(facts, REMIND, slots.ARCHIVE, slots.DELETE):
        return facts
    roles = {slots.PERSON: slots.TO, slots.ROOM: slots.GROUP}
    return [
        fact.but(slot=roles[fact.slot], doubt=f"我猜是要发给{fact.words}")
        if fact.slot in roles and fact.options
        else fact
        for fact in facts
    ]


def _as_post(fact: Fact) -> Fact:
    if fact.slot == slots.TEXT:
        return fact.but(options=(f"提醒：{fact.options[0]}",))
    return fact.but(slot=slots.GROUP) if fact.slot == slots.ROOM else fact


def _calls(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    plugins = [scene.skills[name] for name in plugins_in(facts)]
    reads = list(_reading_calls(facts, draft, scene))
    shelving = [skill for skill in (slots.ARCHIVE, slots.DELETE) if about(facts, skill)]
    yield from reads
    if reads:
        draft.leave_out(of(facts, *_ROW_SLOTS))
        unused = of(facts, slots.PERIOD) if of(facts, slots.URL) else []
        draft.guesses += [f"读到的是最新内容，没有按“{fact.words}”筛选" for fact in unused]
    elif any("Table" in skill.returns and not _takes_input(skill) for skill in plugins):
        yield from calls_on_any_table(_with_inputs(facts, plugins, scene), draft, scene)
    elif _needs_table(facts, scene, shelving=bool(shelving)):
        yield from table_calls(_with_inputs(facts, plugins, scene), draft, scene)
    else:
        draft.leave_out(of(facts, *_ROW_SLOTS, *([] if shelving else [slots.PERIOD])))
    effects = [*_deliveries(facts, draft, scene), *(plugin_call(facts, skill, draft, scene) for skill in plugins)]
    for skill in shelving:
        if not (period := settle_period(facts, draft, scene)) and not of(facts, slots.PERIOD):
            draft.gaps.append(period_gap(f"要{scene.skills[skill].title[:2]}哪段时间生成的报表？"))
        effects.append(Call(skill, {"period": str(period)}))
    if len(shelving) > 1:
        draft.objections.append("同一批报表既要归档又要删除")
    said_order = [fact.slot.skill for fact in facts]
    yield from sorted(effects, key=lambda call: said_order.index(call.skill))


def _takes_input(skill: SkillSpec) -> bool:
    return any(param.flows and param.required for param in skill.params)


def _with_inputs(facts: list[Fact], plugins: list[SkillSpec], scene: Scene) -> list[Fact]:
    """A plugin that takes a summary or a report gets one, though nobody asked for it."""
    givers = [scene.skills[slots.FETCH], *(skill for skill in plugins if not _takes_input(skill))]
    needed = [param for skill in plugins for param in skill.params if param.flows and param.required]
    for param in [param for param in needed if not any(skill.feeds(param) for skill in givers)]:
        facts = [*facts, *[Fact(slot=Slot(name)) for name in (BUILD, SUMMARIZE) if scene.skills[name].feeds(param)][:1]]
    return facts


def _needs_table(facts: list[Fact], scene: Scene, *, shelving: bool) -> bool:
    plugins = [scene.skills[name] for name in plugins_in(facts)]
    if takers := [skill for skill in plugins if _takes_input(skill)]:
        sources = [skill for skill in plugins if skill not in takers]
        return not any(skill.feeds(param) for skill in sources for taker in takers for param in taker.params)
    delivers = bool(about(facts, MAIL, POST))
    if shelving:
        return delivers
    if plugins or about(facts, REMIND) or (delivers and of(facts, slots.TEXT)):
        return bool(of(facts, slots.DATASET, slots.MEASURE))
    return True


def _reading_calls(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    for branch, fact in enumerate(of(facts, slots.URL, slots.FEED_NAME)):
        if len(fact.options) != 1:
            options = {name: name for name in fact.options or scene.workspace.feeds}
            draft.gaps.append(Gap(slot=fact.slot, question="要看哪个订阅源？", options=options, fact=fact))
        params = {fact.slot.param: next(iter(fact.options), None)}
        # 最近, 最新 and 今天 ask for what the feed now holds.
        periods = [each for each in of(facts, slots.PERIOD) if each.options and not _NEWEST.fullmatch(each.words)]
        if fact.slot == slots.FEED_NAME and (period := settle_period(periods, draft, scene)):
            params["period"] = str(period)
        yield Call(fact.slot.skill, params, branch=branch)
        if about(facts, DIGEST, SUMMARIZE, BUILD):
            yield Call(DIGEST, branch=branch)


def _deliveries(facts: list[Fact], draft: Draft, scene: Scene) -> Iterator[Call]:
    said = of(facts, slots.TEXT)
    text = {"text": draft.single([fact.options[0] for fact in said], said)} if said else {}
    if about(facts, REMIND):
        if not text:
            draft.gaps.append(Gap(slot=slots.TEXT, question="要提醒什么？"))
        yield Call(REMIND, {"who": names_for(slots.WHO, facts, draft, scene) or [ME], **text})
        text = {}
    wanted = [fact for fact in facts if fact.mode != "drop"]
    if of(wanted, slots.GROUP):
        yield Call(POST, {"to": names_for(slots.GROUP, facts, draft, scene, groups=True), **text})
    if of(wanted, slots.TO, slots.CC) or (of(wanted, Slot(MAIL)) and not of(wanted, slots.GROUP)):
        if not of(wanted, slots.TO):
            draft.gaps.append(name_gap(slots.TO, None, scene))
        params = {
            "to": names_for(slots.TO, facts, draft, scene),
            "cc": names_for(slots.CC, facts, draft, scene),
            "subject": next((fact.options[0] for fact in of(facts, slots.SUBJECT)), None),
            "corrected": bool(of(wanted, slots.CORRECTED)),
            **text,
        }
        yield Call(MAIL, {name: value for name, value in params.items() if value})
