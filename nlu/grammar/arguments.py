"""Reads a value for any skill's parameter, by the parameter's kind."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime
from typing import Any

from nlu.facts import Fact, Slot
from nlu.grammar.delivery import person
from nlu.grammar.naming import named
from nlu.grammar.patterns import said
from nlu.grammar.payloads import PARTICLES
from nlu.scene import Scene
from nlu.times import find_times
from nlu.words.cleaning import clean
from nlu.words.tagging import NUMBER, Token, number_of
from skills.spec import Param

TAGS = {
    "contact": ("contact", "stranger", "email", "me", "them"),
    "group": ("group",),
    "dataset": ("dataset",),
    "dimension": ("dimension",),
    "measure": ("measure",),
    "feed": ("feed",),
    "url": ("url",),
    "email": ("email",),
    "period": ("time",),
    "date": ("time",),
    "date-time": ("time",),
}
"""The tags that can fill each kind of parameter."""
PLACEHOLDER = "某"
"""Begins a value that an example leaves open, so that it is asked for."""
_NUMERIC = ("integer", "number")
_SIGNED = re.compile(rf"(?<![\d.负-])(?:[负-]?(?:{NUMBER.pattern})|半)")
_CAPTIONED = re.compile("(?:单号|编号|号码)[是为:： ]*([!-~]+)")
TRUTH = {
    "是": True,
    "要": True,
    "开": True,
    "开启": True,
    "打开": True,
    "否": False,
    "不": False,
    "不要": False,
    "关": False,
    "关闭": False,
}


def typed_ends(param: Param, text: str, at: int, tokens: Mapping[int, Token]) -> list[int] | None:
    """Where a value that begins at `at` may end. None for free text, which may end anywhere."""
    if param.kind in _NUMERIC:
        number = _SIGNED.match(text, at)
        return [number.end()] if number else []
    if param.choices or param.kind == "boolean":
        return [at + len(word) for word in _choices(param) if text.startswith(word, at)]
    if param.kind not in TAGS:
        return None
    ends: list[int] = []
    while (token := tokens.get(at)) and (
        token.has(*TAGS[param.kind]) or (param.kind == "contact" and not token.senses)
    ):
        ends.append(at := token.end)
        if not param.many or not (joint := tokens.get(at)) or not joint.has("and"):
            break
        at = joint.end
    return ends


def argument(slot: Slot, param: Param, tokens: list[Token], scene: Scene, *, verbatim: bool = False) -> Iterator[Fact]:
    """The facts that these words give for the parameter. One without options means that they do not fit it."""
    while tokens[1:] and _is_padding(tokens[-1]):
        tokens = tokens[:-1]
    items: list[list[Token]] = [[]]
    for token in tokens:
        if param.many and token.has("and"):
            items.append([])
        else:
            items[-1].append(token)
    for item in filter(None, items):
        if said(item).startswith(PLACEHOLDER):
            continue
        if param.kind == "contact":
            yield person(slot, item, scene)
        elif len(item) == 1 and item[0].senses.get(param.kind) and param.kind != "number":
            yield named(slot, item[0], param.kind)
        else:
            words = said(item).strip('“”"「」《》')
            value = value_of(param, code[1] if (code := _CAPTIONED.fullmatch(words)) else words, scene)
            lists = any(token.has("and") for token in item[1:-1])
            doubt = f"我把“{words}”当成了一个整体" if lists and not verbatim else ""
            yield Fact(slot=slot, options=() if value is None else (value,), words=words, doubt=doubt)


def _is_padding(token: Token) -> bool:
    return token.text in PARTICLES or token.has("de", "ne", "space", "stop", "also", "all")


def _choices(param: Param) -> dict[str, Any]:
    return {clean(str(choice)): choice for choice in param.choices} or TRUTH


def value_of(param: Param, words: str, scene: Scene) -> Any:
    if param.choices or param.kind == "boolean":
        return _choices(param).get(clean(words))
    if param.kind in _NUMERIC:
        found = _SIGNED.findall(clean(words))
        number = number_of(found[0]) if len(found) == 1 else None
        if number is not None and number.is_integer():
            return int(number)
        return number if param.kind == "number" else None
    if TAGS.get(param.kind) == ("time",):
        return _time(param.kind, words, scene)
    if param.kind in ("url", "email"):
        return words if re.fullmatch(r"[!-~]+[.@][!-~]+", words) else None
    return None if param.kind in (*TAGS, "where", "object") else words


def _time(kind: str, words: str, scene: Scene) -> str | None:
    spans = find_times(words, scene.now, scene.calendar, prefer="past" if kind == "period" else "future")
    if len(spans) != 1:
        return None
    value = spans[0].value
    if kind == "period":
        return str(spans[0].period) if spans[0].period else None
    if isinstance(value, date) and isinstance(value, datetime) == (kind == "date-time"):
        return value.isoformat()
    return None
