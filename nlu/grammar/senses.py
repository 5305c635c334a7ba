"""Settles words that are one of a column's values and something else too, by the words around them."""

from nlu.grammar.patterns import Phrase
from nlu.words.lexicon import NAMES
from nlu.words.tagging import Token
from nlu.words.vocabulary import vocabulary

_ATTRIBUTE = (
    "(?P<before> to/cc/remind/dataset/data/report)? (?P<values> value (and? value)*)"
    " (?= unit/verb/task? de | time | dimension | dataset | measure)"
)
_LABELLED = "dimension is/verb/only/colon? (?P<values> value (and? value)*) | only/except/instead (?P<others> value+)"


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
