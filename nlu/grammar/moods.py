"""Tells an order from a refusal, a remark, a report of the past and a question about what someone did."""

from enum import Enum, auto
from typing import NamedTuple

from nlu.grammar.classes import EFFECT, FIGURES, PERSON, PLACE, SOURCE, THING, VERB, WORK
from nlu.grammar.clauses import Clause
from nlu.grammar.patterns import Phrase


class Mood(Enum):
    ORDER = auto()
    """An order, or a part of one such as 只要月季的."""
    REFUSAL = auto()
    """Says what not to do."""
    WISH = auto()
    """Someone else wants something: it may name the data and the recipient of the order that follows."""
    REMARK = auto()


class _Rule(NamedTuple):
    mood: Mood
    pattern: str
    unless: str = "^ used"
    overruled_by: tuple[str, ...] = ()
    """Tags of politeness, any of which makes it a request after all; or `last` or `continued`, for where it stands."""


_SOMEONE = f"{PERSON}/we&!dataset/value/measure/dimension"
_OPENING = "^ time/later/wait/then/also/restart/earlier/and/yes*"
_RECEIVES = (
    f"{PERSON}&!me/we (de? mailbox)?"
    " (also/all/each/then* (is? (via? mail)? send/cc/hand/add | that/de? ne? $) | also/all fetch/is $)"
)
_RELAYS = f"{_OPENING} {_SOMEONE} (assign | says assign?) me? ba/to/{VERB}"
_SENDS = "send/hand/mail/cc"
_NOT_THE_PAST = "ba/which/amount/order/top/only/compare/ungrouped/delete/except/any/dont/nevermind"
"""With one of these, a closing 了 reports nothing."""
_ASKED = ("please",)
_URGED = ("please", "urge")

ORDER, REFUSAL, WISH, REMARK = Mood

_WISHES = (
    # 方总要的表做一下
    _Rule(ORDER, f"^ {PERSON} wants de .* {VERB}", "dont/already/asks | le $"),
    # 出纳要上周的表; but not 出纳也要
    _Rule(
        WISH,
        f"^ time/then* {PERSON}/group&!me !{VERB}/dont{{0,7}} wants",
        f"wants cc | all/also wants {_SENDS} to? $ | also wants/fetch $",
    ),
    _Rule(WISH, f"^ unknown{{1,2}} wants .* {SOURCE}", overruled_by=("last",)),
)
_REFUSALS = (
    # 银杏缺货不用算上 only narrows the rows, and 出纳不算 the recipients.
    _Rule(ORDER, "value unknown/earlier{1,4} (except | dont add) $ | ^ contact except $"),
    _Rule(ORDER, "bound de dataset? all/also/then* dont fetch/summarize/add/send? le? $ | dont bound"),
    # 别发, 表不用做了; but not 不要银杏的导出来
    _Rule(
        REFUSAL,
        f"dont to {PERSON}/{PLACE} | dont !{VERB}{{0,30}} {VERB}/report | {VERB}/report !dont{{0,30}} dont le? $",
        f"dont {THING}&!report/data de? !dont{{0,9}} {VERB} | value de? also/all/then* dont fetch/summarize/add"
        " | dont ba value .{0,9} add | value de? dont others | others dimension? de? all? dont $",
    ),
)
_QUESTIONS_AND_THE_PAST = (
    # A question about figures is a request: 货款涨了没, 方总问货款多少, 有没有上周的出圃数据
    _Rule(ORDER, "compare .* asks $ | measure .* change asks $ | measure .* asks change $", f"{PERSON}&!value"),
    _Rule(ORDER, f"measure asks rank time | ^ {PERSON} says .* measure .* amount ne? $"),
    _Rule(ORDER, f"^ asks time de? {SOURCE} de? report/data/detail $"),
    # 有没有超过一万的, 哪个基地拖了后腿
    _Rule(
        ORDER, "asks .* bound de | bound de .* asks $ | which/who .* (bound | order&opinion)", f"says/already/{EFFECT}"
    ),
    _Rule(ORDER, "order&opinion de (is/dimension | $)"),
    # 哪个品种连续三天下降, 有没有连续上涨的, 出圃和领料对得上吗
    _Rule(ORDER, "which/asks/who .* trend | trend .* (which/asks/ma | dont $)", f"says/already | {EFFECT} .* asks/le"),
    _Rule(ORDER, "dataset .* reconcile (ma | dont) $", f"{PERSON}&!dataset"),
    _Rule(REMARK, "trend le? $", f"{VERB}/by/each/instead", _URGED),
    # 有没有发, 自己发, 被删, 已经发, 发给谁, 是谁做的, 发过
    _Rule(REMARK, "asks | self | passive (?! value) | already (?! de)"),
    _Rule(
        REMARK,
        f"{VERB} to? who | is who .* de $ | {VERB} guo (?! de/then)",
    ),
    # 上次发给方总, 是宋佳做的
    _Rule(REMARK, f"earlier !de/that{{0,12}} {VERB} !de* $ | is .{{0,9}} {VERB} !de{{0,3}} de $", FIGURES),
    _Rule(REMARK, "call will | wants dataset ma $"),
    # 会发, 发给方总的, 发给方总之前
    _Rule(REMARK, f"will .{{0,9}} {EFFECT} | {_SENDS} to? {PERSON}/{PLACE} (de $ | earlier)", "remind/text"),
)
_SOMEONE_ELSE_ACTS = (
    # 让宋佳发, 宋佳把…
    _Rule(
        REMARK,
        f"^ time/then* assign {PERSON}&!me/employee | ^ contact&!dataset time* (ba | to !them)",
        f"^ then hand ({PERSON} and?)+ $",
    ),
    # 方总让你把…, 方总那边给他发一份
    _Rule(ORDER, f"{_RELAYS} | ^ {PERSON} ne/also? to them also? {_SENDS} !le* $"),
    # The speaker wants something, and does nothing: 咱们的货款多少, 我这边需要…, 我们上周的出圃导一下
    _Rule(ORDER, f"^ we/me de? time? that/de* {THING} .* (amount/how/order/compare | by dimension)"),
    _Rule(ORDER, f"^ me/we !{VERB}/ba{{0,3}} wants/see !{EFFECT}/le* $", "wants (ba | make/tidy/delete) | purpose"),
    _Rule(ORDER, f"^ we value/time/de/unknown* {SOURCE} report/data/detail? {WORK} $"),
    # 我只关心月季, 我们不看银杏的
    _Rule(ORDER, "^ me/we then/also? only/except (value/dimension/measure/time/and/de/unit)+ $"),
    # 我明天三点有个面试，提醒我
    _Rule(ORDER, "clock de? text $"),
    # Anyone else at the head of a clause is its subject; but not 方总也发一份
    _Rule(REMARK, f"{_OPENING} {_SOMEONE}", f"{_OPENING} ({PERSON}/{PLACE} and?){{0,20}} {_RECEIVES}"),
    # 大家记得交月报
    _Rule(REMARK, "^ everyone time? hand report"),
    # 表宋佳在做, 都是宋佳做, 等方总回来, 表我放桌上
    _Rule(REMARK, f"{THING}/that {_SOMEONE} time/later/at/also/all* {WORK}/delete/archive/call/says"),
    _Rule(REMARK, f"is {_SOMEONE} at? {WORK} | condition {_SOMEONE} | opinion {_SOMEONE} {VERB}"),
    # 表宋佳说她来做
    _Rule(REMARK, f"{_SOMEONE} says them time/later/will* {WORK}"),
    # 告诉宋佳给西坡挂牌子
    _Rule(REMARK, f"tell/nudge {PERSON}&!me ba/to? call"),
    _Rule(REMARK, f"{THING}/that later? me/we/them time/later/at/also/all* unknown/{EFFECT}/to/is"),
)
_STATEMENTS = (
    # 发给出纳了, 做好了, 归档了; but not 可以归档了
    _Rule(REMARK, f"{_SENDS} !then/delete/archive{{0,6}} le $", f"yes {_SENDS}", _ASKED),
    _Rule(REMARK, f"{VERB} done le? $", f"ba | assign/via employee | {WORK}&!make done&yes $", (*_URGED, "continued")),
    _Rule(REMARK, f"^ !{_NOT_THE_PAST}* le $", f"yes {EFFECT}", _URGED),
    # 要发给方总吗, 谁在做
    _Rule(
        REMARK, f"{EFFECT}/make/tidy .* ma $ | who .{{0,9}} {VERB} | ^ who is", "order/top | ^ yes", (*_ASKED, "bit")
    ),
    # 比上周高, 货款涨了
    _Rule(REMARK, "rank time change le? $", "asks/fetch/how/nevermind", _URGED),
    _Rule(REMARK, "change $", "amount/compare/rank/nevermind/how/fetch/is/by/each", _URGED),
    # 做得不错, 月底盘点用, 下周再弄, 下午要开会
    _Rule(REMARK, "opinion", f"ba .* {VERB} | opinion .* {VERB} (?! de)", _ASKED),
    _Rule(REMARK, f"^ time !dataset/report{{1,3}} via $ | ^ time&!clock then {WORK} $"),
    _Rule(REMARK, "purpose", f"{VERB}/{THING}/text", _ASKED),
)
# Without a verb that we know, an unknown word makes a clause talk, unless the rest has the shape of a request.
_WITHOUT_A_VERB = (
    # 那玉兰呢, 绿源的领料
    _Rule(ORDER, f"^ unknown/number+ de? ne $ | ^ !later/says* de {SOURCE} report/data/detail? $"),
    # It asks for figures.
    _Rule(ORDER, "compare | which .* order | value .* amount | order/top de? number | by/each/which number? dimension"),
    _Rule(ORDER, "bound de | who .* order", "le $ | opinion/says"),
    _Rule(ORDER, "order de? unknown is? amount ne? $"),
    _Rule(ORDER, "time .* order de unknown $", "le/opinion/says"),
    _Rule(ORDER, f"{FIGURES} .* {SOURCE}/dimension | {SOURCE}/by .* {FIGURES}"),
    # The unknown word stands where the verb would: 品种挑月季, 重复的踹掉, 细到品种, 落成表格, 上周的出圃投方总
    _Rule(ORDER, "dimension verb/is? value | duplicate .* verb | verb duplicate"),
    _Rule(ORDER, "^ then? unknown{1,2} to time/dimension/value $ | ^ verb as? report/value $"),
    _Rule(ORDER, f"^ time de? {THING}/de+ verb (value+ de?)? $", "le"),
    _Rule(ORDER, f"^ time de? {SOURCE} .* (to {PERSON}/{PLACE} mailbox? verb | verb {PERSON}/{PLACE} mailbox?) $"),
    _Rule(REMARK, "unknown/later/says", f"{VERB} (?! de) | instead/only/except/text/preview/key", _URGED),
)
# The first rule that fits decides. What none fits is an order.
_RULES = (*_WISHES, *_REFUSALS, *_QUESTIONS_AND_THE_PAST, *_SOMEONE_ELSE_ACTS, *_STATEMENTS, *_WITHOUT_A_VERB)


def mood_of(clause: Clause, before: Mood | None, *, last: bool) -> Mood:
    phrase = Phrase(clause.tokens)
    tags = {tag for token in clause.tokens for tag in token.senses}
    if phrase.has(f"to me all? {VERB}"):
        tags.add("please")
    tags.add("last" if last else "continued")
    if clause.corrects and not phrase.has(f"{VERB}/opinion | le $"):
        return Mood.ORDER
    for rule in _RULES:
        if tags.isdisjoint(rule.overruled_by) and phrase.has(rule.pattern) and not phrase.has(rule.unless):
            return rule.mood
    # 我自己做，然后发给方总: the second clause is no more an order than the first.
    continues = tags.isdisjoint((*_URGED, "bit", "ba")) and phrase.has(f"^ then/and .* {VERB}")
    continues &= not phrase.has("^ and time/de/value* dataset data? reconcile")  # This 跟 is "with".
    afresh = not tags.isdisjoint((*_URGED, "you", "instead", "restart")) or phrase.has(
        f"^ ba? time de? {SOURCE} !{EFFECT}/contact/group+ $"
    )
    continues |= clause.runs_on and before is Mood.REMARK and not afresh
    return before if before and continues and before is not Mood.WISH else Mood.ORDER
