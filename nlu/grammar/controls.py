"""Sentences about the bot itself."""

from nlu.grammar.classes import PERSON, SOURCE, VERB
from nlu.grammar.patterns import Phrase
from nlu.reading import Control
from nlu.words.tagging import Token

_NEAR = "!stop{0,12}"
_END = "cancel/delete/undo/except"
_TIMER = "(schedule | remind (?! me/contact/everyone/text/stranger) | recurring .{0,14} task/that/send)"

# In order: the first that fits decides. The number is how many unknown words the sentence may have.
_CONTROLS: tuple[tuple[Control, str, int], ...] = (
    ("unschedule", f"{_END} .{{0,20}} {_TIMER} | {_TIMER} .{{0,20}} ({_END} | dont {VERB}/then* le)", 4),
    ("unschedule", f"recurring .{{0,20}} (cancel | dont {_NEAR} le) | cancel .{{0,3}} recurring", 3),
    ("unschedule", f"^ then .{{0,9}} dont {_NEAR} send/hand/remind {_NEAR} le", 1),
    (
        "schedules",
        f"{_TIMER} .{{0,6}} (which/what/detail/fetch/amount/asks/ma) | (which/what/fetch/amount/asks) .{{0,6}} {_TIMER}",
        2,
    ),
    ("schedules", "^ me/de/all/is* schedule detail? $", 0),
    ("nodes", "machine/robot/employee/who .{0,6} online | online .{0,4} machine/robot/who", 2),
    (
        "nodes",
        "machine/robot .{0,3} (status/detail/data/which) | which/amount/number unit? machine/robot | fetch each? machine $",
        1,
    ),
    ("help", "help", 2),
    ("undo", "undo&!value | ^ undo $", 1),
    ("retry", f"retry&!value | failed .{{0,9}} (redo | again/then {VERB} .{{0,2}} $)", 3),
    ("cancel", "cancel&!value/done | ^ cancel $", 0),
    ("status", "status&!dimension/measure | task .{0,3} (status/how/ne | done (le ma | asks)) | ^ status how? $", 1),
    ("status", f"^ !{PERSON}/who* {VERB} to? {PERSON}/group? done/away? asks $ | which/what/is task .{{0,3}} task", 0),
)


def control_in(tokens: list[Token]) -> Control | None:
    phrase = Phrase(token for token in tokens if not token.has("space", "quote"))
    if phrase.has("remind me/contact/everyone/stranger") and not phrase.has(
        f"{_END} .* remind | de (that | remind) | that .{{0,3}} {_END}"
    ):
        return None
    for control, pattern, allowed in _CONTROLS:
        if phrase.has(pattern) and _is_meant(control, phrase, allowed):
            return control
    return None


def _is_meant(control: Control, phrase: Phrase, allowed: int) -> bool:
    unknown = sum(not token.senses or token.has("foreign") for token in phrase.tokens)
    if unknown > allowed or phrase.has(f"^ {PERSON}&!me/value/dataset"):
        return False
    if control in ("cancel", "undo", "retry") and phrase.has(f"dont/already then? {control} | {control} de {SOURCE}"):
        return False
    if control == "help":
        return not phrase.has(f"{SOURCE}/foreign/me/them") or phrase.has("robot/employee") or unknown == 0
    if control == "schedules":
        return not phrase.has(f"recurring .* {VERB} | time remind")
    if control == "status":
        return not phrase.has("by/each status | status .* summarize/report")
    return not (control == "cancel" and phrase.has(f"ba? {SOURCE} cancel | cancel {SOURCE} $"))
