"""Finds the words that are to be passed on rather than obeyed: a reminder's, a post's or a mail's text."""

from nlu.grammar.classes import BREAK, PERSON, PLACE, SOURCE, VERB
from nlu.grammar.patterns import Phrase, joined
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token

_SOFT = "filler/please/urge/bit/space"
_PAUSE = "space/colon/stop"
# In 提醒我跟财务要发票, 财务 is part of the text.
_NAMES = f"(me (?= with) | {PERSON}/we ({_SOFT}* and {_SOFT}* {PERSON} | contact&!value/dataset/measure)*)"
_REMINDER = f"remind (?! de/guo/le) bit* ({_NAMES})? once? {_PAUSE}* (?P<rest> .*)"
_NUDGE = f"time {_SOFT}/stop/time/all* (?P<verb> nudge) bit* {_NAMES} once? {_PAUSE}* (?P<rest> .*)"
_LEAD = f"bit/tell/message* {_PAUSE}* content? {_PAUSE}*"
_MESSAGE = (
    f"(tell {_SOFT}/to/at* {PLACE} (and {PLACE})* room? | {PLACE} room? {_SOFT}/and/to/everyone* tell"
    f" | {PLACE} !stop{{0,4}} message | message !stop{{0,3}} {PLACE} room?"
    f" | mail !{BREAK}{{0,4}} stop? tell (them)? | send !colon{{0,12}} content) {_LEAD} (?P<rest> .+)"
)
_AFTER_COLON = f"{PLACE} !colon/stop{{0,4}} colon space* (?P<rest> .+)"
# What follows the text: a correction, another order, a time, or thanks.
_AFTERWARDS = (
    f"{BREAK} {_SOFT}* (sorry/not/nevermind | no {BREAK} | then/filler {_SOFT}* ba/please | time+ {_SOFT}* $) .*"
    f" | {BREAK} {_SOFT}/stop* $ | sorry {_SOFT}* is/time/{PERSON} .*"
)
_WHEN = f"^ ({_SOFT}/{_PAUSE}/at/instead/sorry/not/no/is/nevermind* time (?! de))+ once/urge/{_PAUSE}*"
PARTICLES = frozenset({"啊", "呀", "哈", "哦", "吧", "呗", "啦", "嘛", "谢谢", "好吗", "行吗", "一下", "就行"})


def enclose(tokens: list[Token]) -> list[Token]:
    """With each text as a single word."""
    tokens = _quoted(tokens)
    phrase = Phrase(tokens, with_soft=True)
    if found := phrase.find(_REMINDER):
        again = Phrase(found["rest"], with_soft=True)
        if again.has(f"sorry/not/no .{{0,4}} {_REMINDER}"):
            return [*tokens[: tokens.index(found["rest"][0])], *enclose(found["rest"])]
        return _reminder(tokens, found["rest"], found.tokens[0])
    if found := phrase.find(_NUDGE):
        found["verb"][0].senses = {"remind": ()}
        return _reminder(tokens, found["rest"], found["verb"][0])
    if found := phrase.find(f"subject {_PAUSE}* (?P<rest> !stop/text+)"):
        return _replaced(tokens, _trimmed(found["rest"]))
    found = phrase.find(_MESSAGE) or phrase.find(_AFTER_COLON)
    # What follows 说一声： is said, even if it could name some data.
    is_said = found and (_is_prose(found["rest"]) or phrase.has("tell once/bit* colon"))
    if found and is_said and not phrase.has("text") and not _only_names(found["rest"]):
        return _replaced(tokens, _trimmed(found["rest"]))
    return tokens


def _quoted(tokens: list[Token]) -> list[Token]:
    for found in Phrase(tokens, with_soft=True).scan("quote (?P<inside> !quote+) quote"):
        if _is_prose(found["inside"]) and not all(token.has(*NAMES, "call") for token in found["inside"]):
            tokens = _replaced(tokens, found["inside"])
    return tokens


def _is_prose(tokens: list[Token]) -> bool:
    """Whether the words are more than a way to name some data."""
    phrase = Phrase(tokens)
    names_data = phrase.has(SOURCE) and not phrase.has(
        "unknown/already/le/everyone/opinion/dont/done/instead/change/supposing"
    )
    return bool(phrase.tokens) and not names_data


def _only_names(tokens: list[Token]) -> bool:
    """发邮件告诉方总 says who gets the mail, and not what it says."""
    return Phrase(tokens).has(f"^ ({PERSON} and?)+ stop* $")


def _reminder(tokens: list[Token], rest: list[Token], verb: Token) -> list[Token]:
    head = tokens[: tokens.index(verb)]
    if rest and rest[0].start == verb.end and (rest[0].kind == "noun" or rest[0].has("group", "value")):
        # 提醒法务交材料 is for someone, though for no contact.
        rest[0].senses = {"stranger": ()}
        rest = rest[1:]
    if not any(token.has("clock") for token in head):
        when = Phrase(rest, with_soft=True).find(_WHEN)
        rest = rest[len(when.tokens) :] if when else rest
    if text := _trimmed(rest):
        first = text[0]
        if first.start == verb.end and first.text.startswith("我"):  # 我看看 was taken for one word.
            first.text, first.said, first.start = first.text[1:], first.said[1:], first.start + 1
        return _replaced(tokens, text)
    # 明天三点开会，记得提醒我
    earlier = Phrase(head, with_soft=True).find(f"time de? (?P<text> !time/{BREAK}/to+) {BREAK}?")
    if earlier and Phrase(earlier["text"]).has(f"unknown/foreign/will/{VERB}"):
        return _replaced(tokens, earlier["text"])
    return tokens


def _trimmed(tokens: list[Token]) -> list[Token]:
    if afterwards := Phrase(tokens, with_soft=True).find(_AFTERWARDS):
        tokens = tokens[: tokens.index(afterwards.tokens[0])]
    tokens = [token for token in tokens if not token.has("quote")]
    while tokens and (tokens[-1].text in PARTICLES or tokens[-1].has("stop", "space")):
        tokens = tokens[:-1]
    return tokens


def _replaced(tokens: list[Token], text: list[Token]) -> list[Token]:
    if not text:
        return tokens
    return [*tokens[: tokens.index(text[0])], joined(text, "text"), *tokens[tokens.index(text[-1]) + 1 :]]
