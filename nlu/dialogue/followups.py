"""Whether a message carries on from the request before it."""

import re

from nlu import facts as slots
from nlu.dialogue.context import Context, Gap
from nlu.dialogue.datasets import datasets_in, fitting
from nlu.facts import (
    DATASET,
    DELIVERIES,
    MEASURE,
    PERIOD,
    SOURCES,
    TIME,
    Fact,
    Slot,
    about,
    of,
    plugins_in,
)
from nlu.grammar.classes import VERB
from nlu.grammar.hearing import Heard
from nlu.grammar.patterns import said
from nlu.scene import Scene
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token
from skills.spec import SkillSpec

# 上个月哪个品类卖得最好, 抖音上个月比前一个月涨了还是跌了
WHOLE_QUESTION = "^ value* time de? value* which dimension .* order | ^ value de? time .* rank time .* change/how"
# 出个上月的月报, 上个月各渠道的销量, 京东上个月卖了多少: with its period, each says all that it wants.
WHOLE_ORDER = "make time de? report | (each dimension | statistic) .* measure | value .* amount"
# 12月各基地的排名
WHOLE_RANKING = "^ time&!recurring de? (each/number? dimension | number unit) de? measure? rank (?! time)"
_POINTS_BACK = "ne/instead/also/that"
_ELLIPSIS = "ne $ | instead | de also | ^ then? also | ^ that (?! dataset/time) | add"


def follows(heard: Heard, context: Context, scene: Scene) -> bool:
    if not context.facts:
        return False
    facts, phrase = heard.facts, heard.phrase
    acts = phrase.has(f"{VERB}/amount")
    if of(facts, Slot(slots.RECONCILE)) and len(datasets_in(facts)) > 1 and not heard.corrects:
        return False
    if names_the_other_side(heard, context):
        return True
    if context.gap and context.gap.slot == TIME and of(facts, PERIOD) and about(facts, slots.SUMMARIZE):
        return heard.corrects or bool(of(facts, TIME))  # A new question leaves the open one unanswered.
    if about(context.facts, slots.REMIND) and not datasets_in(context.facts) and phrase.has("amount/order"):
        return False
    if _starts_its_own(heard, context, scene):
        return heard.corrects and not about(facts, slots.ARCHIVE, slots.DELETE, slots.REMIND)
    if context.standing and context.state == "started" and of(facts, PERIOD) and of(facts, *SOURCES, MEASURE):
        return phrase.has("^ sorry/no/stop* instead")  # It is whole, so the schedule is no part of it.
    whole = of(facts, *SOURCES) and of(facts, PERIOD) and acts and context.state == "started"
    if (heard.corrects and not whole) or (context.gap and (not acts or _gives_only(context.gap, heard))):
        return True
    has_table = any("Table" in scene.skills[name].returns for name in plugins_in(context.facts))
    if not (has_table or of(context.facts, *SOURCES, MEASURE) or context.waiting):
        # There is no data to carry on with, only a reminder's time or a plugin's parameters to change.
        return not of(facts, *SOURCES, MEASURE) and not phrase.has("report/data")
    named, current = datasets_in(facts), datasets_in(context.facts)
    if of(facts, *SOURCES) or (named and named != current):
        same = named and named == current and not _differs(facts, context.facts)
        likewise = phrase.has("ne $ | also also | ^ then? also") or (phrase.has("de also") and not of(facts, PERIOD))
        return likewise or bool(same and _builds_on(heard))
    others = (
        fitting(facts, slots.WHERE, slots.BY)
        or fitting(facts, slots.WHERE)
        or (of(facts, PERIOD) and sold_in(heard.orders, scene))
    )
    if phrase.has("amount/order/which") and others and current and current[0] not in others:
        return False  # It asks about rows that only other data has.
    if of(facts, PERIOD) and of(facts, slots.BY) and phrase.has(WHOLE_RANKING) and not phrase.has(_POINTS_BACK):
        return False
    if phrase.has(_ELLIPSIS) or phrase.has("that/only/also/redo/refresh/corrected"):
        return True
    if of(facts, PERIOD) and (phrase.has(f"{WHOLE_QUESTION} | {WHOLE_ORDER}") or sold_in(heard.orders, scene)):
        return False
    if (
        _asks_for_figures(heard)
        and (context.gap or about(context.facts, *DELIVERIES))
        and not about(facts, *DELIVERIES)
    ):
        return False
    whole = of(facts, PERIOD) and acts and phrase.has("measure/data/report")
    return not whole or not (_differs(facts, context.facts) or (phrase.has("data") and not about(facts, *DELIVERIES)))


def names_the_other_side(heard: Heard, context: Context) -> bool:
    """跟上个月的订单对一下, said of the table at hand."""
    named, current = datasets_in(heard.facts), datasets_in(context.facts)
    is_pair = len(named) == len(current) == 1 and named != current and not about(context.facts, *DELIVERIES)
    return is_pair and heard.phrase.has("^ ba/via/fetch? that? report/data? and .* reconcile")


def _asks_for_figures(heard: Heard) -> bool:
    """上个月各渠道的销售额 is a whole question, verb or none, and its answer is not for the last recipient."""
    facts = heard.facts
    asks = of(facts, MEASURE) or heard.phrase.has("amount/order | time rank time")
    if heard.phrase.has("^ which unknown order $"):
        return False  # 哪天最低 names no figures of its own.
    return bool(asks and (of(facts, PERIOD, slots.PER) or about(facts, slots.TREND)))


def _is_source(skill: SkillSpec, heard: Heard) -> bool:
    """起草一份通知 takes the last result as its material only if it says so."""
    inputs = [param for param in skill.params if param.flows]
    if skill.effect != "none" or any(param.required or f"{{{param.name}}}" in "".join(skill.says) for param in inputs):
        return not inputs
    return not inputs or not re.search("据此|根据|基于|参考|照[着这]|[它这那]|上面|刚才", said(heard.orders))


def _starts_its_own(heard: Heard, context: Context, scene: Scene) -> bool:
    facts = heard.facts
    sources = [name for name in plugins_in(facts) if _is_source(scene.skills[name], heard)]
    if about(facts, slots.REMIND) and not of(facts, slots.TEXT) and about(context.facts, slots.REMIND):
        return False
    texts = of(facts, slots.TEXT) and about(facts, *DELIVERIES) and (not context.waiting or of(facts, slots.GROUP))
    return bool(sources or texts or about(facts, slots.REMIND, slots.ARCHIVE, slots.DELETE))


def _gives_only(gap: Gap, heard: Heard) -> bool:
    """我要看业绩 and 销售的，顺便发给李总 answer the question; 查一下库存 is a request of its own."""
    whole = any(token.has("ba", "bit", "time") for token in heard.orders)
    return bool(of(heard.facts, gap.slot, *([MEASURE] if gap.slot == DATASET else []))) and (
        not whole or heard.phrase.has("dataset de | ^ via")
    )


def _differs(facts: list[Fact], before: list[Fact]) -> bool:
    known = [(fact.slot, fact.options) for fact in before]
    return any((fact.slot, fact.options) not in known for fact in of(facts, PERIOD, slots.WHERE))


def _builds_on(heard: Heard) -> bool:
    """把销售报表发给李总, just after that report was made."""
    return heard.phrase.has("that/earlier/refresh/corrected") or (
        bool(about(heard.facts, *DELIVERIES)) and not of(heard.facts, PERIOD)
    )


def sold_in(tokens: list[Token], scene: Scene) -> list[str]:
    """The data sets that 卖 and 生意 speak of."""
    sells = re.search("卖|生意", said(token for token in tokens if not token.has(*NAMES)))
    return [name for name in scene.visible_datasets if sells and re.search("销售|销量", name)]
