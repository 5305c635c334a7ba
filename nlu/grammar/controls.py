"""Sentences about the bot itself."""

import re
from typing import NamedTuple

from nlu.grammar.classes import PERSON, SOURCE, VERB
from nlu.grammar.patterns import Phrase, said
from nlu.reading import Control
from nlu.words.tagging import Token


class _Rule(NamedTuple):
    control: Control
    pattern: str
    unknown: int
    """How many unknown words the sentence may have."""
    unless: str = "^ used"


_END = "cancel/delete/undo/except"
_TIMER = "(schedule | remind (?! me/contact/everyone/stranger) | recurring .{0,14} (task/that | send/hand $))"
_STOP = f"({_END} | dont {VERB}/task/then/me/to{{0,4}} le)"
_LIST = "which/what/detail/fetch/amount/asks/ma"
_NODE = "machine/robot/employee"
_SETS_REMINDER = f"^ (!{_END})* remind {PERSON} !de/that* $"
_NEGATED = f"dont/already then? {_END}/retry | {_END} de {SOURCE}"

# The first that fits decides.
_RULES = (
    _Rule("unschedule", f"{_END} .{{0,20}} {_TIMER} | {_TIMER} .{{0,20}} {_STOP}", 5, f"{_SETS_REMINDER} | {_NEGATED}"),
    _Rule("unschedule", f"(recurring | remind .* de/that) .{{0,20}} (cancel | dont {VERB}* le $)", 4, _SETS_REMINDER),
    _Rule(
        "unschedule", f"^ cancel .{{0,3}} recurring | ^ then/recurring .{{0,9}} dont .{{0,9}} {VERB} .{{0,9}} le $", 2
    ),
    _Rule("unschedule", "dont then? recurring .* le $ | dont then? remind .* le $", 3),
    _Rule(
        "schedules",
        f"{_TIMER} .{{0,6}} {_LIST} | {_LIST} .{{0,6}} {_TIMER} | ^ me/de/all/is/create* (schedule | de remind) ne? $",
        2,
        f"time .* {VERB} | remind {PERSON}",
    ),
    _Rule("nodes", f"{_NODE}/who .{{0,6}} online | online .{{0,4}} {_NODE}/who/detail | ^ fetch? online data? $", 2),
    _Rule(
        "nodes",
        f"{_NODE} .{{0,3}} status/detail/data/which | which/amount unit? {_NODE}",
        1,
        f"{SOURCE}/task/ba/assign/make/tidy/send",
    ),
    _Rule("nodes", "fetch each/all? machine $ | ^ machine $", 0),
    _Rule("schedules", "recurring .{0,6} de is? which/what", 1),
    _Rule("help", "help", 2, f"{SOURCE}/foreign/them | remind {PERSON}"),
    _Rule("undo", "undo&!value | ^ undo $", 1, f"dont/already then? undo | {_END} de {SOURCE} | foreign"),
    _Rule(
        "retry",
        f"retry&!value | failed .{{0,9}} (redo | again/then {VERB}/task .{{0,2}} $)",
        3,
        f"{_NEGATED} | instead",
    ),
    _Rule(
        "cancel", "cancel&!value | ^ cancel $", 0, f"{_NEGATED} | {SOURCE} cancel | cancel {SOURCE} $ | delete/archive"
    ),
    _Rule("cancel", "cancel .* task/that/earlier | task/that/earlier .* cancel", 2, f"{_NEGATED} | foreign/delete"),
    _Rule(
        "cancel",
        "opinion/nevermind/sorry .* stop cancel&!value $",
        3,
        f"{SOURCE}/foreign/delete/recurring/dont/{PERSON}",
    ),
    _Rule("cancel", "^ that/earlier task/report/data? dont le $", 0),
    _Rule("cancel", f"^ nevermind/wait/stop/sorry* dont {VERB} le $", 0),
    _Rule("retry", f"(redo | again/then {VERB}/task) .{{0,4}} failed", 1, SOURCE),
    _Rule("status", "status&!dimension/measure | ^ fetch? status how? $", 0, "by/each status | status .* summarize"),
    _Rule(
        "status",
        f"task/that/earlier/report/{VERB} .* status&!dimension | task .{{0,3}} status/how/ne",
        2,
        "by/each/foreign | task me/we/them !status/how* ($ | stop)",
    ),
    _Rule("status", "which/what/is/amount/asks task .{0,3} task | task (done le ma | done? asks) | task detail", 1),
)
_DONE_SO_FAR = re.compile(
    r"(?:我|今天|最近|刚才|之前|都)*(?:[让叫]你|你)(?:今天|最近|都|[帮给]我)*[发办做跑干][过了]些?(?:哪些|什么|啥)(?:东西|事情?|活儿?)?\W*"
    r"|(?:我|今天|最近|一共|总共|都)+发[过了](?:几封|多少封?|哪些)邮件\W*"
)
_WAS_IT_DONE = f"^ !who* {VERB} to? {PERSON}/group? done/away? (asks | le? dont) $"
_ABILITIES = "can/will/yes !stop{0,5} task/make/fetch filler/bit* which/what task/data? (stop/filler/ne* $ | stop)"
_ABOUT_SOMEONE = f"^ time* {PERSON}&!me/value/dataset (?! de) (!stop* $ | stop)"
# 上周退回的苗，株数多少: the word that would steer the bot only describes the rows.
_ASKS_FOR_FIGURES = "^ !recurring/schedule/remind* undo/cancel/failed de .* measure .{0,2} amount/summarize/order"


def asks_what_was_done(text: str) -> bool:
    """我今天都让你发过哪些东西"""
    return bool(_DONE_SO_FAR.fullmatch(text))


def control_in(tokens: list[Token], *, after_request: bool) -> Control | None:
    if asks_what_was_done(said(tokens)):
        return "status"
    words = [token for token in tokens if not (token.soft or token.has("space", "quote"))]
    while words and words[-1].has("stop"):
        words.pop()
    phrase = Phrase(words)
    if Phrase(tokens, with_soft=True).has(_ABILITIES) and not phrase.has(f"{SOURCE}/foreign/report"):
        return "help"
    if phrase.has(_ABOUT_SOMEONE) or phrase.has(_ASKS_FOR_FIGURES):
        return None
    unknown = sum(not token.senses or token.has("foreign") for token in phrase.tokens)
    for rule in _RULES:
        if unknown <= rule.unknown and phrase.has(rule.pattern) and not phrase.has(rule.unless):
            return rule.control
    return "status" if after_request and not unknown and phrase.has(_WAS_IT_DONE) else None
