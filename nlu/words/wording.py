"""The notation that the vocabulary and a skill's `says` are written in: (a|b) is either, [a|b] is either or nothing."""

import re
from itertools import islice, product

MAX_WORDINGS = 1000

_GROUP = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")


def wordings(template: str) -> list[str]:
    """The ways to say a template, the fullest first. A bracket without its partner is an ordinary character."""
    found = [template]
    while any(_GROUP.search(each) for each in found):
        found = list(islice(dict.fromkeys(way for each in found for way in _expanded(each)), MAX_WORDINGS))
    return found


def _expanded(template: str) -> list[str]:
    """With its innermost groups spelled out."""
    parts: list[list[str]] = []
    position = 0
    for group in _GROUP.finditer(template):
        options = group[1].split("|") if group[1] is not None else [*group[2].split("|"), ""]
        parts += [[template[position : group.start()]], options]
        position = group.end()
    return ["".join(way) for way in islice(product(*parts, [template[position:]]), MAX_WORDINGS)]
