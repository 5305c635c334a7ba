"""做成PDF: kinds of file that are asked for, and that no built-in skill makes."""

from nlu.grammar.patterns import Phrase
from nlu.words.tagging import Token

_ASKED_FOR = (
    "(make/tidy/as/instead/via/fetch/send/is/to !stop/remind/tell{0,3}? | ^) (?P<format> format)"
    " (?! de dataset) (?P<noun> de? report/data)?"
)


def unmade_format(tokens: list[Token]) -> tuple[str, str] | None:
    """Its name, and the same message asking for a workbook."""
    phrase = Phrase(tokens)
    found = phrase.find(_ASKED_FOR)
    if not found or phrase.has("url | dont/except/not !stop{0,3} format"):
        return None
    (word,) = found["format"]
    return word.said, "".join("Excel" if token is word else token.said for token in tokens)
