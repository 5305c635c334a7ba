"""Names for newcomers. People choose their own on a platform, so none may be mistaken for anything else."""

import re
import unicodedata
from collections.abc import Container, Iterator
from itertools import count

from nlu.words.cleaning import clean
from nlu.words.vocabulary import vocabulary
from skills.workspace import Workspace

MAX_NAME = 20

_ENDINGS = frozenset({"群", "部", "部门"})


def tidy(name: str) -> str:
    """Letters and digits only, so that it cannot pass for an account, a mail address or the bot's own words."""
    words = re.findall(r"(?:[^\W_]|·)+", unicodedata.normalize("NFKC", name[:200]))
    # A space stays only between Latin words.
    return re.sub(r"(?<![A-Za-z]) | (?![A-Za-z])", "", " ".join(words))[:MAX_NAME].strip()


def numbered(name: str, taken: Container[str]) -> str:
    return next(each for number in count(2) if (each := f"{name}（{number}）") not in taken)


def namesakes(workspace: Workspace, name: str) -> list[str]:
    """The people who go by this name."""
    wanted = _folded(name)
    return [
        known
        for known, contact in workspace.contacts.items()
        if not contact.members and wanted in map(_folded, (known, *contact.aliases))
    ]


def unmistakable(workspace: Workspace, name: str) -> str:
    """The name, with a number if the parser could hear it where something else is meant."""
    written = set(_names(workspace))
    known, word = set(map(_folded, written)), _folded(name)
    is_short_for = any(each.startswith(word) or each.endswith(word) for each in known)
    # 销售群 is a fine name for a group beside a data set called 销售, but not beside a group called so.
    stem, words = word.removesuffix("群"), known | vocabulary().words.keys() | _ENDINGS
    groups = {_folded(each) for own, group in workspace.groups.items() for each in (own, *group.aliases)}
    is_topic = stem != word and stem in words and stem not in groups and word not in words
    if len(word) < 2 or word.isdigit() or is_short_for or (_is_made_of(word, words) and not is_topic):
        return numbered(name, written)
    return name


def _folded(name: str) -> str:
    return clean(name).replace(" ", "")


def _names(workspace: Workspace) -> Iterator[str]:
    for section in (workspace.contacts, workspace.groups, workspace.employees, workspace.feeds, workspace.datasets):
        for name, config in section.items():
            yield from (name, *config.aliases)
    for dataset in workspace.datasets.values():
        yield from (*dataset.measures, *dataset.formulas, *dataset.dimensions)
        for words in (*dataset.dimensions.values(), *dataset.synonyms.values()):
            yield from words


def _is_made_of(text: str, words: Container[str]) -> bool:
    """Like 李总和王芳 or 发给财务."""
    ends = [0]
    for end in range(1, len(text) + 1):
        if any(text[start:end] in words for start in ends):
            ends.append(end)
    return ends[-1] == len(text)
