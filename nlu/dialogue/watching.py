"""A request to keep an eye on a figure, from its facts."""

import re
from collections.abc import Callable

from nlu import facts as slots
from nlu.dialogue.bounds import unit_of
from nlu.dialogue.context import Gap
from nlu.dialogue.draft import Draft
from nlu.dialogue.people import names_for
from nlu.dialogue.schedule import settle_schedule
from nlu.dialogue.tables import table_calls
from nlu.facts import LIMIT, TESTS, Fact, Slot, of
from nlu.grammar.conditions import Supposing, amendment_in
from nlu.grammar.delivery import ME
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import said
from nlu.reading import Watch
from nlu.scene import Scene
from nlu.words.tagging import Token
from skills.recurrence import Recurrence

USUAL_DAYS = 3
MAX_DAYS = 14
USUAL_TIME = Recurrence(every="day", minutes=(9 * 60,))

_NOTIFIES = re.compile("提醒|通知|告诉|告知|告警|报警|预警|叫我|@|[说吱喊]一?声|[跟和]我说")
_RETELLS = re.compile(
    "(?P<adds>(?:顺便|同时|另外)?[也再]|顺便|同时)?(?:[改换][成为]?)?(?P<action>(?:通知|提醒|告诉)(?:一下)?[^，,]+?)[吧。]*"
)
_SAYS_NOTHING_MORE = re.compile(
    "本群|这[里儿边]|"
    "提醒|通知|告诉|告知|告警|报警|预警|分析|报告|报?表格?|数据|明细|原因|消息|邮件|推送|自动|马上|立[即刻]|及时|生成|整理|一[下声份个条封]"
    "|[发送给到在往里中叫说吱喊声出做把将的个条份封图和跟与及并也再请就我群@ ,、]|它|这个?|该|相应|对应|同时"
)
_SUBJECT = (
    slots.DATASET,
    slots.WHERE,
    slots.BY,
    slots.MEASURE,
    slots.UNCLEAR,
    slots.TIME,
    slots.PERIOD,
    slots.STATISTIC,
    slots.BOUND,
)


def is_watch(facts: list[Fact]) -> bool:
    return bool(of(facts, LIMIT, TESTS["direction"]))


def facts_of(
    supposing: Supposing, tag: Callable[[str], list[Token]], hear: Callable[[str], Heard]
) -> list[Fact] | None:
    """`None` if it is about no figure that the workspace has."""
    subject = of(hear(supposing.subject).facts, *_SUBJECT)
    if not any(fact.options for fact in of(subject, slots.DATASET, slots.MEASURE)):
        return None
    return [
        *supposing.test,
        *subject,
        *_receivers(supposing.action, bool(of(supposing.test, slots.REPORTING)), tag, hear),
    ]


def _receivers(
    action: str, reports: bool, tag: Callable[[str], list[Token]], hear: Callable[[str], Heard]
) -> list[Fact]:
    """Who is told, and the words that say something else."""
    tokens = tag(action)
    named = [token for token in tokens if token.has("contact", "group", "me", "everyone", "stranger")]
    others = said(token for token in tokens if token not in named and not token.has("dimension", "dataset", "measure"))
    is_chat = bool(_NOTIFIES.search(others)) and "邮件" not in others and not reports
    receivers = []
    for token in named:
        if token.has("me", "everyone"):
            receivers.append(Fact(slot=slots.WHO, options=(ME if token.has("me") else "大家",), words=token.said))
        else:
            found = of(hear(f"发给{token.said}").facts, slots.TO, slots.GROUP)
            receivers += [fact.but(slot=slots.WHO) if is_chat and fact.slot == slots.TO else fact for fact in found]
    if not receivers and re.search("这个?群|本群|这[里儿边]|群里", others):
        receivers.append(Fact(slot=slots.WHO, options=("大家",)))
    # 告诉我 is one word.
    if "我" in others or (not receivers and is_chat and "群" not in others):
        receivers.append(Fact(slot=slots.WHO, options=(ME,)))
    unexplained = _SAYS_NOTHING_MORE.sub("", others)
    return [*receivers, *([Fact(slot=slots.UNCLEAR, words=unexplained)] if unexplained else [])]


def amended(
    facts: list[Fact], text: str, tag: Callable[[str], list[Token]], hear: Callable[[str], Heard]
) -> list[Fact] | None:
    """A rule's facts, if the words change only its test or who is told."""
    if not is_watch(facts):
        return None
    if changes := amendment_in(text, bool(of(facts, LIMIT))):
        return _retested(facts, changes)
    if found := re.fullmatch("(?:以后)?(?:不用|不要|别)再?((?:通知|告诉).+?)了[吧。]*", text):
        gone = [fact.options for fact in _receivers(found[1], False, tag, hear)]
        kept = [fact for fact in facts if fact.slot not in slots.RECIPIENTS or fact.options not in gone]
        return kept if len(kept) + len(gone) == len(facts) and gone and of(kept, *slots.RECIPIENTS) else None
    found = _RETELLS.fullmatch(text)
    if not found or found["action"] == text:
        return None
    told = _receivers(found["action"], bool(of(facts, slots.REPORTING)), tag, hear)
    if not told or of(told, slots.UNCLEAR):
        return None
    return [*(fact for fact in facts if found["adds"] or fact.slot not in slots.RECIPIENTS), *told]


def _retested(facts: list[Fact], changes: list[Fact]) -> list[Fact]:
    """A limit and a move are different tests, so one takes the place of the other."""
    old = {fact.slot: fact for fact in facts}
    changes = [
        fact.but(options=(old[LIMIT].options[0], fact.options[1]))
        if fact.slot == LIMIT and not fact.options[0]
        else fact
        for fact in changes
    ]
    gone = {fact.slot for fact in changes} | {slots.ASIDE}
    gone |= {TESTS[name] for name in ("direction", "percent", "against")} if LIMIT in gone else set()
    gone |= {LIMIT} if TESTS["direction"] in gone else set()
    return [*(fact for fact in facts if fact.slot not in gone), *changes]


def watch_of(facts: list[Fact], draft: Draft, scene: Scene, key: str) -> Watch | None:
    """`None` while `draft` has gaps."""
    draft.leave_out(of(facts, slots.UNCLEAR, slots.PERIOD, slots.INSTEAD, slots.BOUND, *slots.SUMMARY_ONLY))
    settle_schedule(of(facts, slots.TIME), draft, scene)
    if draft.when and not isinstance(draft.when, Recurrence):
        draft.objections.append("规则要反复看，不能只定一个时间")
    subject = [*of(facts, slots.DATASET, slots.WHERE, slots.BY, slots.MEASURE), Fact(slot=Slot(slots.SUMMARIZE))]
    calls = list(table_calls(subject, draft, scene))
    groups = names_for(slots.GROUP, facts, draft, scene, groups=True)
    mails, people = (names_for(slot, facts, draft, scene) for slot in (slots.TO, slots.WHO))
    if not of(facts, slots.GROUP, slots.TO, slots.WHO):
        options = {"提醒我": None} | {f"发到{name}": None for name in scene.workspace.groups}
        draft.gaps.append(Gap(slot=slots.GROUP, question="到了条件要通知谁？", options=options))
    if draft.gaps:
        return None
    fetch, summary = calls[0].params, calls[1].params
    if len(calls) > 2 or len(summary.get("by", ())) > 1:
        draft.objections.append("一条规则只能看一份数据、按一个维度，我用了先说的")
    test = {name: said[-1].options[0] for name, slot in TESTS.items() if (said := of(facts, slot))}
    measure = summary.get("measure") or next(iter(scene.workspace.datasets[fetch["dataset"]].measures), "行数")
    limits = ((fact.options[0], fact.options[1] / int(unit_of(measure, fact, draft))) for fact in of(facts, LIMIT))
    limit = next(limits, None)
    days = test.pop("days", 1 if limit else USUAL_DAYS)
    if not 1 <= days <= MAX_DAYS:
        draft.objections.append(f"连续的天数只能是 1 到 {MAX_DAYS} 天")
    return Watch(
        key=key,
        when=draft.when if isinstance(draft.when, Recurrence) else USUAL_TIME,
        fetch=fetch,
        by=next(iter(summary.get("by", ())), None),
        measure=measure,
        days=min(max(days, 1), MAX_DAYS),
        limit=limit,
        with_report=bool(of(facts, slots.REPORTING, Slot(slots.BUILD))),
        groups=groups,
        mails=mails,
        people=people,
        **test,
    )
