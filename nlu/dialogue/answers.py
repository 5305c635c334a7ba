"""Replies to an open question: yes, no, a button, 第二个, or a bare value."""

import re

from nlu.dialogue.context import Gap
from nlu.facts import TEXT, Fact
from nlu.grammar.arguments import argument
from nlu.grammar.patterns import Phrase, said
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.tagging import Token

_TICKET = re.compile(r"\s+#([0-9a-f]{6})$")
_PAUSE = "stop/space/filler/please/urge/bit/le/de"
_DO = "send/hand/make/task/delete/archive"
_YES = f"^ {_PAUSE}* (yes | {_DO} away?) ({_PAUSE}/yes/is/that/{_DO}/away)* $"
_NO = f"^ {_PAUSE}* (no/not/nevermind/sorry/cancel/dont {_PAUSE}/{_DO}/that*+)+ $"
_AROUND = "stop/space/is/de/yes/sorry/not/fetch/via/to/send/data/that"


def without_ticket(text: str) -> tuple[str, str]:
    """What a button says, and which question it belongs to."""
    found = _TICKET.search(text)
    return (text[: found.start()], found[1]) if found else (text, "")


def says_yes(tokens: list[Token]) -> bool:
    hesitates = any(token.text == "?" or token.text.endswith(("吗", "么", "不")) for token in tokens)
    return Phrase(tokens, with_soft=True).has(_YES) and not hesitates


def says_no(tokens: list[Token]) -> bool:
    return Phrase(tokens, with_soft=True).has(_NO)


def says_all(tokens: list[Token]) -> bool:
    return Phrase(tokens).has("^ them/number/unit* all send/is/to/remind/cc* stop? $")


def picked(gap: Gap, tokens: list[Token]) -> str | None:
    """The label of the button that the words stand for."""
    labels = {clean(label): label for label in gap.options}
    whole = "".join(token.text for token in tokens).strip()
    phrase = Phrase(tokens)
    if whole in labels:
        return labels[whole]
    if Phrase(tokens, with_soft=True).has("not !stop/space/filler/is"):
        return None  # 不是王芳 picks anyone but her.
    if labels and (found := phrase.find(f"^ (?P<end> top) {_AROUND}* $")):
        return list(gap.options)[-(found["end"][0].senses["top"] == ("asc",))]
    if found := phrase.find(f"^ {_AROUND}* ordinal? (?P<number> number) unit/{_AROUND}* $"):
        number = found["number"][0].senses["number"][0]
        return list(gap.options)[int(number) - 1] if number.is_integer() and 1 <= number <= len(labels) else None
    found = phrase.find(f"^ {_AROUND}*? (?P<word> !{_AROUND}) {_AROUND}* $")
    return labels.get(found["word"][0].text) if found else None


def singled_out(gap: Gap, tokens: list[Token]) -> str | None:
    """The one option that some talk names, as in 哦，有两个小王啊，王芳."""
    if found := Phrase(tokens).find("^ not (?P<name> contact/group) stop* $"):
        others = [label for label in gap.options if label != found["name"][0].said]
        return others[0] if len(others) == 1 < len(gap.options) and gap.options[others[0]] is not None else None
    if any(token.has("dont", "not", "no", "asks", "except") for token in tokens):
        return None
    meant = {
        each[0] for token in tokens for each in token.senses.values() if len(each) == 1 and isinstance(each[0], str)
    }
    parts = [token.text for token in tokens if not token.senses and len(tokens) <= 2]
    labels = [label for label in gap.options if label in meant or any(part in label for part in parts)]
    return labels[0] if len(labels) == 1 and gap.options[labels[0]] is not None else None


def given(gap: Gap, tokens: list[Token], scene: Scene) -> list[Fact]:
    """The whole message as the value that was asked for, where the built-in grammar has no words for that."""
    found = Phrase(tokens, with_soft=True).find("^ space/filler* (is (?= .))? (?P<value> .*?) stop/space* $")
    words = found["value"] if found else []
    if gap.slot == TEXT and words:
        return [Fact(slot=TEXT, options=(said(words),), words=said(words))]
    params = scene.skills[gap.slot.skill].params if gap.slot.skill in scene.skills else ()
    param = next((param for param in params if param.name == gap.slot.param), None)
    return list(argument(gap.slot, param, words, scene)) if param and words else []
