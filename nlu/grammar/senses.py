"""Settles words that have several senses, by the words around them."""

import re
from collections.abc import Iterator

from nlu.grammar.classes import BREAK, PERSON, PLACE, VERB, WORK
from nlu.grammar.patterns import Phrase, joined, said
from nlu.words.lexicon import NAMES, Column
from nlu.words.sounds import syllables
from nlu.words.tagging import Token
from nlu.words.vocabulary import vocabulary
from skills.workspace import Workspace

_ATTRIBUTE = (
    "(?P<before> to/cc/remind/dataset/data/report)? (?P<values> value (and? value)*)"
    " (?= unit/verb/task? de | time | dimension | dataset | measure)"
)
_LABELLED = "dimension is/verb/only/colon? (?P<values> value (and? value)*) | only/except/instead (?P<others> value+)"
_TWO_SOURCES = "dataset !stop{0,6} and/rank !stop{0,6} dataset"
_KEY = "by/via/as (?P<key> !by/via/as/reconcile/stop/space/send{1,4})"
_KEY_NAME = re.compile("(号|编码|id)$")
_PLAIN = "unknown/send/hand/make&!value/dataset/measure"
_IDLE = (
    ("arises", f"(?P<word> {_PLAIN}) (?= le amount de? unit/unknown? measure/dataset)"),
    ("arises", f"time/value&!contact (?P<word> {_PLAIN} away?) (?= de (dataset/measure (?! report) | unknown))"),
    ("arises", f"dataset/measure (?P<word> {_PLAIN}) (?= le amount ne? stop? $)"),
    ("arises", "(?P<word> unknown to?) (?= value (and? value)* de)"),
    ("arises", f"feed time? (?P<word> {_PLAIN} le?) (?= what/which | de page)"),
    ("amounts", "(?P<word> unknown/hand&!value/dataset/measure le?) (?= amount/order/bound)"),
    ("goods", "(value&!contact/group de? | time/undo de | amount) (?P<word> unknown)"),
)
_A_MOVE = (
    "which/who !order/stop/trend* (?P<move> change) le? de? ne? stop* $"
    " | measure compare? (?P<kind> change) le? de dimension"
)
_MOVES = {"rise": "[涨增升]|提高", "fall": "[跌降滑减]"}
_REMOVES_DUPLICATES = (
    f"duplicate de/le/data/opinion/unknown{{0,3}} {BREAK} then/to/me/all*"
    f" (?P<verb> except/delete) le? (?= {BREAK}/then | $)"
)
_TAKES_BACK = f"{BREAK} (?P<name> contact) (?P<rest> also/then? dont to/send le?) (?= {BREAK} | $)"
# Where a joint is expected, a character that sounds like it is that joint.
_JOINTS = {
    "把": "(^ | stop/space/please/then/filler) (?P<word> unknown/urge) (?= time/that/dataset/value/measure/report)",
    "成": "tidy/make/summarize/fetch (?P<word> unknown) (?= bit? report)",
    "按": "(?P<word> unknown) (?= dimension (and dimension)* summarize/rank)",
    "的": "time/value (?P<word> unknown) (?= dataset/measure)",
    "再": "(?P<word> at/unknown) (?= send/cc to)",
}


def settle_joints(tokens: list[Token]) -> None:
    """巴上周的出圃整理承报表."""
    if not any(len(token.text) == 1 and not token.senses for token in tokens):
        return
    phrase = Phrase(tokens, with_soft=True)
    for joint, pattern in _JOINTS.items():
        for token in (found["word"][0] for found in phrase.scan(pattern)):
            if len(token.text) == 1 and syllables(joint)[0] in syllables(token.text):
                token.senses = dict(vocabulary().words[joint])


def settle_steps(tokens: list[Token]) -> None:
    """第一去重，第二汇总 ranks nothing, 有重复，删掉 deletes no report, and 出纳不用给 drops a name."""
    phrase = Phrase(tokens)
    counted = phrase.scan(f"(^ | {BREAK}) (?P<count> ordinal number | order) (?= stop? then? by/ba/to/{VERB})")
    counts = [found["count"] for found in counted if found["count"][0].text.startswith("第")]
    for count in counts if len(counts) > 1 else ():
        for token in count:
            token.senses = {"filler": ()}
    for found in phrase.scan("sorry stop? (?P<word> opinion) by/is/send/instead"):
        if found["word"][0].text == "应该":
            found["word"][0].senses = {"filler": ()}
    for token in phrase.take_words("dont/not format le?"):  # Nobody would have made a PDF.
        token.senses = {"filler": ()}
    for found in phrase.scan(_REMOVES_DUPLICATES):
        found["verb"][0].senses = {"clean": ()}
    for found in Phrase(tokens, with_soft=True).scan(f"{WORK} (?P<word> purpose) {PERSON}/{PLACE} ({BREAK} | $)"):
        if found["word"][0].text.endswith("给"):  # 算好给出纳 is 算好, and then 给.
            found["word"][0].senses = {"to": ()}
    for found in phrase.scan(_TAKES_BACK):
        name = found["name"][0]
        if any(token.text == name.text for token in tokens if token.start < name.start):
            name.senses = {"contact": name.senses["contact"]}
            for token in found["rest"]:
                token.senses = {"except" if token.has("dont") else "filler": ()}


def settle_moves(tokens: list[Token]) -> None:
    """哪些品种跌了 ranks by change, as 哪个跌得最多 does."""
    if any(token.has("change") for token in tokens):
        for found in Phrase(tokens).scan(_A_MOVE):
            (move,) = found["move"] or found["kind"]
            if len(ways := [way for way, words in _MOVES.items() if re.search(words, move.text)]) == 1:
                move.senses = {"order": tuple(ways)}


def settle_idle(tokens: list[Token], workspace: Workspace) -> None:
    """发了多少株数, 上周收到的领料 and 卖给绿源的货 pick no fewer rows for their verbs, or for their 货."""
    idle = vocabulary().idle
    named = [name for token in tokens for name in token.senses.get("dataset", ())]
    for found in Phrase(tokens).scan("(?P<verb> verb) le amount") if named else ():
        (verb,) = found["verb"]  # 退了几单 counts those that are 已退款.
        if len(states := [each for each in _values(workspace, named) if each.value.startswith(f"已{verb.text}")]) == 1:
            verb.senses, verb.guessed = {"value": tuple(states)}, states[0].value
    for name, pattern in _IDLE:
        if any(token.text in idle[name] for token in tokens):
            for found in Phrase(tokens).scan(pattern):
                word = found["word"][0].text
                if word in idle[name] and not _begins_a_value(word, _values(workspace, named)):
                    for token in found["word"]:
                        token.senses = {"filler": ()}


def _values(workspace: Workspace, datasets: list[str]) -> Iterator[Column]:
    for name in dict.fromkeys(datasets or workspace.datasets):
        for dimension, values in workspace.datasets[name].dimensions.items():
            yield from (Column(name, dimension, value) for value in values)


def _begins_a_value(word: str, columns: Iterator[Column]) -> bool:
    """Then 药 may mean 药品, and 签的 may mean 已签收."""
    return any(column.value.removeprefix("已").startswith(word) for column in columns)


def settle_reconciling(tokens: list[Token]) -> list[Token]:
    """核对 is an order beside data, and a purpose in 发给出纳核对. The 订单号 to match by becomes one word."""
    phrase = Phrase(tokens, with_soft=True)
    purposes = {found.tokens[-1] for found in phrase.scan(f"{PERSON}/{PLACE}&!dataset/me filler* check/reconcile")}
    purposes |= {found.tokens[-1] for found in phrase.scan("fetch/make/report filler* me filler* check/reconcile")}
    orders = phrase.scan(f"{_TWO_SOURCES} !stop/send/hand{{0,8}} (?P<verb> check/reconcile)")
    orders += phrase.scan(f"(?P<verb> check/reconcile) (?= !stop{{0,8}} {_TWO_SOURCES})")
    orders += phrase.scan("(dataset data? | please/make/time | ^) bit/de* (?P<verb> reconcile) urge/bit/stop* $")
    orders += phrase.scan("(with | that and) time/de/value* dataset data? (?P<verb> check)")
    verbs = {found["verb"][0] for found in orders} - purposes
    for token in tokens:
        if token in verbs:
            token.senses = {"reconcile": ()}
        elif token.has("purpose"):
            token.senses.pop("reconcile", None)
        elif token in purposes:
            token.senses = {"filler": ()}
    reconciles = any(token.has("reconcile") for token in tokens)
    for found in Phrase(tokens, with_soft=True).scan(_KEY if reconciles else f"^ instead? {_KEY} urge/stop* $"):
        key = found["key"]
        while key and not _KEY_NAME.search(said(key).lower()):
            key = key[:-1]
        if key and (reconciles or not key[-1].has("dimension")):
            tokens = [*tokens[: tokens.index(key[0])], joined(key, "key"), *tokens[tokens.index(key[-1]) + 1 :]]
    return tokens


def settle_values(tokens: list[Token]) -> None:
    """邮件 is a value in 邮件来源的工单 and 中 is none in 工单中; 质检部 is no recipient in 质检部上月的采购."""
    torn = [token for token in tokens if token.has("value") and (len(token.senses) > 1 or len(token.text) == 1)]
    if not torn:
        return
    phrase = Phrase(tokens)
    certain = {token for found in phrase.scan(_LABELLED) for token in (*found["values"], *found["others"])}
    for found in phrase.scan(_ATTRIBUTE):
        after_verb = found["before"] and found["before"][0].has("to", "cc", "remind")
        certain.update(
            token
            for token in found["values"]
            if not (after_verb or (found["before"] and len(token.text) == 1 and token.has("filler")))
        )
    for token in torn:
        if token in certain:
            token.senses = {tag: each for tag, each in token.senses.items() if tag in NAMES - {"contact", "group"}}
        elif len(phrase.tokens) > 2 and (_is_slight(token) or token.has("mail", "send")):
            del token.senses["value"]


def _is_slight(token: Token) -> bool:
    return len(token.text) == 1 or token.has(*vocabulary().soft)
