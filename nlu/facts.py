"""A request is a list of facts: which skills are wanted, and what was said for their parameters."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel

Mode = Literal["set", "add", "drop"]


class Slot(NamedTuple):
    skill: str
    """Empty for what concerns the whole request."""
    param: str = ""
    """Empty for the wish that the skill be run."""


FETCH, CLEAN, SUMMARIZE, BUILD = "data.fetch", "data.clean", "data.summarize", "report.build"
FILTER, TREND, RECONCILE = "data.filter", "data.trend", "data.reconcile"
MAIL, POST, REMIND = "mail.send", "chat.post", "chat.remind"
READ, FEED, DIGEST = "web.read", "web.feed", "text.summarize"
WRITE = "text.write"
ARCHIVE, DELETE = "file.archive", "file.delete"
DELIVERIES = (MAIL, POST)
BUILT_IN = frozenset(
    {FETCH, CLEAN, FILTER, SUMMARIZE, TREND, RECONCILE, BUILD, MAIL, POST, REMIND, READ, FEED, DIGEST, ARCHIVE, DELETE}
)

DATASET, PERIOD, WHERE = Slot(FETCH, "dataset"), Slot(FETCH, "period"), Slot(FETCH, "where")
BY, MEASURE, TOP = Slot(SUMMARIZE, "by"), Slot(SUMMARIZE, "measure"), Slot(SUMMARIZE, "top")
ORDER, COMPARE = Slot(SUMMARIZE, "order"), Slot(SUMMARIZE, "compare")
PER, STATISTIC = Slot(SUMMARIZE, "per"), Slot(SUMMARIZE, "how")
STREAK = tuple(Slot(TREND, param) for param in ("days", "direction", "percent", "against"))
TREND_PERCENT = 20
"""The default of `data.trend`."""
KEY = Slot(RECONCILE, "key")
BOUND = Slot(FILTER, "bound")
"""A condition on an amount. Its options are `nlu.words.amounts.Bound`s, whose first two fields name the column."""
MERGE = Slot(SUMMARIZE, "merge")
"""这两类合在一起. Its option is how many, or 0."""
TO, CC, SUBJECT = Slot(MAIL, "to"), Slot(MAIL, "cc"), Slot(MAIL, "subject")
GROUP, WHO = Slot(POST, "to"), Slot(REMIND, "who")
URL, FEED_NAME = Slot(READ, "url"), Slot(FEED, "feed")

TIME = Slot("", "time")
"""When to run. The fact's words are the schedule."""
TODAY, HABIT = "today", "habit"
"""The options of a `TIME` fact that says only 今天, or only that it repeats (以后固定)."""
WAIT = Slot("", "wait")
"""How long, or until when, a firing waits for its data."""
TESTS = {name: Slot("", name) for name in ("days", "direction", "percent", "against")}
LIMIT, REPORTING = Slot("", "limit"), Slot("", "reporting")
"""With `TESTS`, what a rule looks for, and whether it then sends an analysis."""
TEXT = Slot("", "text")
"""What a reminder, a post or a mail says."""
EMPLOYEE, NODE = Slot("", "employee"), Slot("", "node")
HOLD = Slot("", "hold")
"""The requester wants to see the result before it is sent."""
CORRECTED = Slot("", "corrected")
"""The report and the mail are marked 更正版."""
PERSON, ROOM = Slot("", "person"), Slot("", "room")
"""A contact's or a group's name without a role, as in an answer or a correction."""
UNCLEAR = Slot("", "unclear")
"""Words that nothing explains."""
INSTEAD = Slot("", "instead")
"""Unknown words that are offered in place of something, as in 那小米呢."""
MENTION = Slot("", "mention")
"""Someone who is spoken of, and whom 他 may then mean."""
ASIDE = Slot("", "aside")
"""A doubt about the message as a whole, which matters only if the request has an effect."""

SOURCES = (DATASET, URL, FEED_NAME)
RECIPIENTS = (TO, CC, GROUP, WHO)
SUMMARY_ONLY = (TOP, ORDER, COMPARE, PER, STATISTIC)
"""What a summary takes and a trend does not."""


def _as_tuple(option: Any) -> Any:
    """A column comes back from JSON as a list, and must still equal itself."""
    return tuple(option) if isinstance(option, list) else option


CHART = "chart"
OVER_TIME = ("course", CHART)
"""What 走势 and 画图 give for `PER`. The period's length decides the unit."""


class Fact(BaseModel, frozen=True):
    slot: Slot
    options: tuple[Annotated[Any, AfterValidator(_as_tuple)], ...] = ()
    """What the words may stand for. One is settled, several are ambiguous, and none is unknown."""
    words: str = ""
    doubt: str = ""
    """Why it needs a yes, in Chinese."""
    note: str = ""
    """What the reply should mention of how it was read."""
    mode: Mode = "set"
    """What it does to the facts that its slot already has."""
    as_person: "Fact | None" = None
    """The other reading of a bare name that is both a column's value and a contact."""
    job: int = 0
    """Which of the requests in one message it belongs to."""

    def but(self, **changes: Any) -> "Fact":
        return self.model_copy(update=changes)


def of(facts: Iterable[Fact], *slots: Slot) -> list[Fact]:
    return [fact for fact in facts if fact.slot in slots]


def about(facts: Iterable[Fact], *skills: str) -> list[Fact]:
    return [fact for fact in facts if fact.slot.skill in skills]


def plugins_in(facts: Iterable[Fact]) -> list[str]:
    skills = (fact.slot.skill for fact in facts if fact.slot.skill and fact.mode != "drop")
    return [skill for skill in dict.fromkeys(skills) if skill not in BUILT_IN]


def revised(old: list[Fact], new: list[Fact]) -> list[Fact]:
    """`old` as `new` corrects it. The same rules serve 不对，是… within a message and a follow-up across two."""
    new = [placed(fact, old) for fact in new]
    # 把门店也加上 after 除了门店 only lifts the exclusion.
    back = [fact.options for fact in of(new, WHERE) if fact.mode == "add"]
    lifted = [fact for fact in of(old, WHERE) if fact.mode == "drop" and fact.options in back]
    old = [fact for fact in old if fact not in lifted]
    new = [fact for fact in new if not any(fact.options == each.options for each in lifted) or _narrows(old, fact)]
    # 不是三点，是四点 keeps the day.
    retimes = any(fact.mode == "set" and fact.words for fact in of(new, TIME))
    drops = [fact for fact in new if fact.mode == "drop" and not (retimes and fact.slot == TIME)]
    kept = [fact for fact in old if not any(_removes(drop, fact) for drop in drops)]
    # 不是王磊，是王芳 swaps one name and leaves the others.
    swapped = {fact.slot for fact in old if any(_removes(drop, fact) for drop in drops)}
    setting = [fact for fact in new if fact.mode == "set" and fact.slot not in swapped]
    kept = [fact for fact in kept if not any(_replaces(each, fact) for each in setting)]
    return kept + [fact for fact in new if fact.mode != "drop" or not any(_removes(fact, each) for each in old)]


def placed(fact: Fact, old: list[Fact]) -> Fact:
    """Gives a bare name the role of the name that it corrects."""
    if fact.slot == ROOM and about(old, *DELIVERIES):
        return fact.but(slot=GROUP)
    roles = of(old, TO, CC, WHO)
    if fact.as_person and roles and not any(_replaces(fact, each) for each in old):
        fact = fact.as_person.but(job=fact.job)
    if fact.slot == INSTEAD and of(old, WHERE):
        return fact.but(slot=WHERE, options=())
    if fact.slot != PERSON or not roles:
        return fact.but(slot=TO) if fact.slot == PERSON and about(old, *DELIVERIES) else fact
    same = [each for each in roles if set(each.options) & set(fact.options)]
    unsettled = [each for each in roles if len(each.options) != 1 or each.doubt]
    fact = fact.but(slot=(same or unsettled or roles)[-1].slot)
    if not same and not unsettled and len({each.slot for each in roles}) > 1:
        return fact.but(doubt=f"不确定“{fact.words}”是收件人还是抄送")
    return fact


def _removes(drop: Fact, fact: Fact) -> bool:
    if not drop.slot.param:
        return fact.slot.skill == drop.slot.skill
    if drop.slot != fact.slot or (fact.mode == "drop" and not _excludes(fact)):
        return False
    if drop.slot == PERIOD and drop.words and not drop.options:
        return False  # 去掉节假日 takes days out of the period, and does not lift it.
    if drop.slot == WHERE and drop.options and not _excludes(drop):
        return bool(_dimensions(drop) & _dimensions(fact))
    return not drop.options or (fact.mode != "drop" and drop.options == fact.options)


def _narrows(facts: list[Fact], fact: Fact) -> bool:
    """Whether only some values of the fact's dimension are being looked at."""
    return any(each.mode != "drop" and _dimensions(each) & _dimensions(fact) for each in of(facts, WHERE))


def _excludes(fact: Fact) -> bool:
    """除了门店 leaves a value out, while 不限渠道 only lifts a filter."""
    return fact.slot == WHERE and bool(fact.options and fact.options[0][2])


def _replaces(new: Fact, fact: Fact) -> bool:
    if new.slot == fact.slot == BOUND:  # One that names no column is about the one at hand.
        return ("", "") in _dimensions(new) | _dimensions(fact) or bool(_dimensions(new) & _dimensions(fact))
    if new.slot == fact.slot == WHERE:
        return not fact.options or bool(_dimensions(new) & _dimensions(fact))
    if fact.slot.skill == TREND and new.slot in (Slot(SUMMARIZE), *SUMMARY_ONLY):
        return True
    if new.slot == Slot(TREND):
        return fact.slot in SUMMARY_ONLY or fact.slot.skill == TREND
    if new.slot in (TO, GROUP):
        return fact.slot in (TO, GROUP, PERSON, Slot(MAIL), Slot(POST)) or (
            new.slot == GROUP and fact.slot.skill == MAIL
        )
    # A later time may change only the clock of an earlier one, so the schedule is worked out from both.
    return new.slot == fact.slot and new.slot not in (TIME, UNCLEAR, ASIDE)


def _dimensions(fact: Fact) -> set[tuple[str, str]]:
    return {(option[0], option[1]) for option in fact.options}
