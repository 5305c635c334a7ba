"""Which come first, and how many of them: 前三, 最低的, 哪几天最高."""

import re
from collections.abc import Iterator

from nlu.facts import BY, ORDER, PER, TOP, Fact
from nlu.grammar.naming import named
from nlu.grammar.patterns import Phrase, said
from nlu.words.tagging import Token, number_of

_UNITS = {"天": "day", "日子": "day", "日期": "day", "周": "week", "月份": "month", "月": "month", "季度": "quarter"}
_RANKED_TIME = "((?P<which> which) | order/top de? number? unit? de?) (?P<unit> unknown/amount/span&!dimension)"
_SOME_UNITS = re.compile(f"几?([一二两三四五六七八九十]*)个?({'|'.join(_UNITS)})")


def ranking(phrase: Phrase, clause: list[Token]) -> Iterator[Fact]:
    if not phrase.has("top/order/ordinal"):
        return
    yield from _ranked_times(phrase, clause)
    counted = phrase.take("(?P<end> top) de? (?P<count> number) unit?") + phrase.take(
        "(?P<end> ordinal) (?P<count> number) unit?"
    )
    for token in phrase.take_words("order"):
        yield named(ORDER, token, "order")
        counted += phrase.take("(?P<end>) (?P<count> number) unit?") if not counted else []
    if counted and not phrase.has("dimension"):
        # 前十的客户 names what is ranked, though no column is called that.
        for found in phrase.scan("used unit/de* (?P<name> noun) (?= is/who/which | $)"):
            if found.tokens[0] in counted[-1].tokens and len(found["name"][0].text) > 1:
                phrase.use(found["name"])
                yield Fact(slot=BY, words=said(found["name"]))
    for found in counted:
        count = found["count"][0].senses["number"][0]
        nth = any(token.text.endswith("第") for token in found["end"]) and count != 1
        doubt = f"我把“{said(found.tokens)}”理解成了列出 {count:g} 名" if nth else ""
        yield Fact(slot=TOP, options=(int(count),) if count >= 1 else (), words=said(found.tokens), doubt=doubt)
        if found["end"] and found["end"][0].senses.get("top") == ("asc",):
            yield named(ORDER, found["end"][0], "top")


def _ranked_times(phrase: Phrase, clause: list[Token]) -> Iterator[Fact]:
    """哪天最高, 最高的五天, 前三的日子"""
    # 日子 and 月份 say nothing elsewhere, so other patterns do not see them.
    words = [token for token in clause if token not in phrase.used and (token.has("span") or not token.soft)]
    for found in Phrase(words, with_soft=True).scan(_RANKED_TIME):
        (unit,) = found["unit"]
        if some := _SOME_UNITS.fullmatch(unit.text):
            phrase.use([*found["which"], unit])
            yield Fact(slot=PER, options=(_UNITS[some[2]],), words=unit.said)
            if not found["which"] and some[1] and (count := number_of(some[1])):
                yield Fact(slot=TOP, options=(int(count),), words=unit.said)
