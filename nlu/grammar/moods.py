"""Tells an order from a refusal, a remark, a report of the past and a question about what someone did."""

from enum import Enum, auto
from typing import NamedTuple

from nlu.grammar.classes import EFFECT, FIGURES, PERSON, PLACE, SOURCE, THING, VERB, WORK
from nlu.grammar.clauses import Clause
from nlu.grammar.patterns import Phrase


class Mood(Enum):
    ORDER = auto()
    """An order, or a part of one such as 只要抖音的."""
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
_RECEIVES = f"{PERSON}&!me/we (de? mailbox)? (also/all/each/then* (is? send/cc/hand/add | that/de? ne? $) | also/all fetch/is $)"
_RELAYS = f"{_OPENING} {_SOMEONE} (assign | says assign?) me? ba/to/{VERB}"
_SENDS = "send/hand/mail/cc"
_ASKED = ("please",)
_URGED = ("please", "urge")

# The first rule that fits decides. What none fits is an order.
_RULES = (
    # 李总要的报表做一下
    _Rule(Mood.ORDER, f"^ {PERSON} wants de .* {VERB}", "dont/already/asks | le $"),
    # 王芳要上个月的订单
    _Rule(
        Mood.WISH,
        f"^ time/then* {PERSON}/group&!me !{VERB}/dont{{0,7}} wants",
        f"wants cc | all/also wants {_SENDS} to? $ | also wants/fetch $",
    ),
    _Rule(Mood.WISH, f"^ unknown{{1,2}} wants .* {SOURCE}", overruled_by=("last",)),
    # 空港店刚开业不要算进去
    _Rule(Mood.ORDER, "value unknown/earlier{1,4} (except | dont add) $"),
    # 别发给李总, 报表不用做了; but not 不要门店的导出来
    _Rule(
        Mood.REFUSAL,
        f"dont to {PERSON}/{PLACE} | dont !{VERB}{{0,30}} {VERB}/report | {VERB}/report !dont{{0,30}} dont le? $",
        f"dont {THING}&!report/data de? !dont{{0,9}} {VERB} | value de? also/all/then* dont fetch/summarize/add"
        " | dont ba value .{0,9} add | value de? dont others | others dimension? de? all? dont $",
    ),
    # 有没有发, 我自己发, 发给谁, 已经发, 上次发, 发过, 是王磊做的, 会发的
    # 环比涨了没, 有没有上周的销售数据
    _Rule(Mood.ORDER, "compare .* asks $ | measure .* change asks $ | measure .* asks change $", PERSON + "&!value"),
    _Rule(Mood.ORDER, f"measure asks rank time | ^ {PERSON} says .* measure .* amount ne? $"),
    _Rule(Mood.ORDER, f"^ asks time de? {SOURCE} de? report/data/detail $"),
    _Rule(
        Mood.REMARK, f"asks | self | passive | already (?! de) | {VERB} to? who | is who .* de $ | {VERB} guo (?! de)"
    ),
    _Rule(Mood.REMARK, f"earlier !de/that{{0,12}} {VERB} !de* $ | is .{{0,9}} {VERB} !de{{0,3}} de $", FIGURES),
    _Rule(Mood.REMARK, f"will .{{0,9}} {EFFECT} | {_SENDS} to? {PERSON}/{PLACE} (de $ | earlier)", "remind/text"),
    # 让王芳发, 王芳把…, 李总说…, 报表我来做
    _Rule(Mood.REMARK, f"^ time/then* assign {PERSON}&!me/employee | ^ contact&!dataset time* (ba | to !them)"),
    _Rule(Mood.ORDER, _RELAYS),
    # 孙姐那边给她发一份, 咱们上周的产值是多少
    _Rule(Mood.ORDER, f"^ {PERSON} ne/also? to them also? {_SENDS} !le* $"),
    _Rule(Mood.ORDER, f"^ we/me de? time? that/de* {THING} .* (amount/how/order/compare | by dimension)"),
    # 我这边需要…, 我得看下…, 我们华东的销售导一下: the speaker wants something, and does nothing.
    _Rule(
        Mood.ORDER, f"^ me/we !{VERB}/ba{{0,3}} wants/see !{EFFECT}/le* $", "wants (ba | make/tidy/delete) | purpose"
    ),
    _Rule(Mood.ORDER, f"^ we value/time/de/unknown* {SOURCE} report/data/detail? {WORK} $"),
    # 我明天三点有个面试，记得提醒我
    _Rule(Mood.ORDER, "clock de? text $"),
    _Rule(Mood.REMARK, f"{_OPENING} {_SOMEONE}", f"{_OPENING} ({PERSON}/{PLACE} and?){{0,20}} {_RECEIVES}"),
    _Rule(Mood.REMARK, f"{THING}/that {_SOMEONE} time/later/at/also/all* {WORK}/delete/archive/call/says"),
    _Rule(Mood.REMARK, f"is {_SOMEONE} at? {WORK} | condition {_SOMEONE} | opinion {_SOMEONE} {VERB}"),
    _Rule(Mood.REMARK, f"{THING}/that me/we/them time/later/at/also/all* unknown/{EFFECT}/to/is"),
    # 发给财务了, 做好了, 归档了, 要发给李总吗
    _Rule(Mood.REMARK, f"{_SENDS} !then/delete/archive{{0,6}} le $", f"yes {_SENDS}", _ASKED),
    _Rule(
        Mood.REMARK, f"{VERB} done le? $", f"ba | assign/via employee | {WORK}&!make done&yes $", (*_URGED, "continued")
    ),
    _Rule(
        Mood.REMARK,
        "^ !ba/which/amount/order/top/only/compare/ungrouped/delete/except/any/dont/nevermind* le $",
        f"yes {EFFECT}",
        _URGED,
    ),
    _Rule(
        Mood.REMARK,
        f"{EFFECT}/make/tidy .* ma $ | who .{{0,9}} {VERB} | ^ who is",
        "order/top | ^ yes",
        (*_ASKED, "bit"),
    ),
    _Rule(Mood.REMARK, "rank time change le? $", "asks/fetch", _URGED),
    _Rule(Mood.REMARK, "change $", "amount/compare/rank/nevermind/how/fetch/is/by/each", _URGED),
    # 做得不错, 下午要开会
    _Rule(Mood.REMARK, "opinion", f"ba .* {VERB} | opinion .* {VERB} (?! de)", _ASKED),
    _Rule(Mood.REMARK, f"^ time !dataset/report{{1,3}} via $ | ^ time&!clock then {WORK} $"),
    _Rule(Mood.REMARK, "purpose", f"{VERB}/{THING}/text", _ASKED),
    # Without a verb, words that we do not know make it talk: 订单系统又崩啦; but not 那小米呢 or 宝钢的订单.
    _Rule(Mood.ORDER, f"^ unknown/number+ de? ne $ | ^ !later/says* de {SOURCE} report/data/detail? $"),
    _Rule(
        Mood.ORDER,
        f"compare | value .* amount | order/top de? number | {FIGURES} .* {SOURCE}/dimension | {SOURCE}/by .* {FIGURES}",
    ),
    _Rule(
        Mood.ORDER, "by/each/which number? dimension | dimension verb/is? value | duplicate .* verb | verb duplicate"
    ),
    _Rule(Mood.ORDER, "^ then? unknown{1,2} to time/dimension/value $ | ^ verb as? report $"),
    _Rule(Mood.ORDER, f"^ time de? {THING}/de+ verb (value+ de?)? $", "le"),
    _Rule(Mood.ORDER, f"^ time de? {SOURCE} .* (to {PERSON}/{PLACE} mailbox? verb | verb {PERSON}/{PLACE} mailbox?) $"),
    _Rule(Mood.REMARK, "unknown/later/says", f"{VERB} (?! de) | instead/only/except/text/preview", _URGED),
)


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
    # 我自己导出来，然后发给王芳: the second clause is no more an order than the first.
    continues = tags.isdisjoint((*_URGED, "bit", "ba")) and phrase.has(f"^ then/and .* {VERB}")
    continues |= clause.runs_on and before is Mood.REMARK and tags.isdisjoint((*_URGED, "you", "instead", "restart"))
    return before if before and continues and before is not Mood.WISH else Mood.ORDER
