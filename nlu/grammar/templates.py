"""A skill's `says`, compiled: each wording is a row of words and parameters."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from nlu.words.dictionary import dictionary
from nlu.words.lexicon import NAMES, Lexicon
from nlu.words.sounds import syllables
from nlu.words.tagging import Token, tag_plainly
from nlu.words.vocabulary import vocabulary
from nlu.words.wording import wordings
from skills.spec import Param, SkillSpec

COMPLEMENTS = "上下好掉出个"
_SYNONYMS = frozenset({"fetch", "make", "send", "create", "delete", "cancel", "refresh", "instead", "summarize"})
_UNITS = frozenset("元件份台张次人箱条")
_JOINTS = ("ba", "to", "de", "le", "at", "up", "as", "is", "stop", "colon", "space", "quote")


@dataclass(frozen=True)
class Word:
    text: str
    optional: bool
    """A joint such as 给, 把 or 的, which people add and drop freely."""
    synonyms: frozenset[str]
    """Any word with one of these tags will do."""
    own: bool
    """It is no word of the built-in skills, so it points to this one."""

    @property
    def stem(self) -> str:
        """打 for 打上, since people also say 打个 and 打."""
        return self.text[0] if len(self.text) == 2 and self.text[1] in COMPLEMENTS else self.text


_BA = Word("把", optional=False, synonyms=frozenset({"ba"}), own=False)


@dataclass(frozen=True)
class Template:
    skill: SkillSpec
    parts: tuple[Word | Param, ...]

    @property
    def words(self) -> list[Word]:
        return [part for part in self.parts if isinstance(part, Word) and not part.optional]


class Templates:
    """The templates of every skill that has some."""

    def __init__(self, skills: Iterable[SkillSpec], lexicon: Lexicon) -> None:
        templates = (template for skill in skills for template in _compiled(skill, lexicon) if template.words)
        self._templates = [
            (frozenset().union(*(_sounds(word) for word in template.words if not word.synonyms)), template)
            for template in templates
        ]

    def near(self, tokens: list[Token]) -> list[Template]:
        """The few that are worth trying: the message has every sound of theirs, or a synonym."""
        heard = {syllable for token in tokens for char in token.text for syllable in syllables(char)}
        tags = {tag for token in tokens for tag in token.senses}
        return [
            template
            for needed, template in self._templates
            if needed <= heard and all(word.synonyms & tags or _sounds(word) <= heard for word in template.words)
        ]


def _sounds(word: Word) -> set[str]:
    return {syllables(char)[0] for char in word.stem}


def _compiled(skill: SkillSpec, lexicon: Lexicon) -> Iterator[Template]:
    params = {param.name: param for param in skill.params}
    for says in skill.says:
        for wording in wordings(says):
            parts: list[Word | Param] = []
            for index, piece in enumerate(re.split(r"\{(\w+)\}", wording)):
                if index % 2 == 0:
                    words = [_word(token) for token in tag_plainly(piece, lexicon)]
                    counts = parts and isinstance(parts[-1], Param) and parts[-1].kind in ("integer", "number")
                    if words and counts and words[0].text in _UNITS:
                        words[0] = replace(words[0], optional=True)
                    parts += words
                elif piece in params:
                    parts.append(params[piece])
            if len(Template(skill, tuple(parts)).words) == 1:
                # With its synonyms, a lone verb would claim every request that has one of them.
                parts = [replace(part, synonyms=frozenset()) if isinstance(part, Word) else part for part in parts]
            yield Template(skill, tuple(parts))
            if parts[1:] and isinstance(verb := parts[0], Word) and not verb.optional and _is_verb(verb):
                # 重启{name}服务 is also said as 把{name}服务重启.
                yield Template(skill, (_BA, *parts[1:], verb))


def _is_verb(word: Word) -> bool:
    return bool(word.synonyms) or dictionary().kind(word.text).startswith("v")


def _word(token: Token) -> Word:
    minor = token.soft and (len(token.text) == 1 or token.has("please", "urge", "bit"))
    optional = minor or (token.has(*_JOINTS) and not token.has(*NAMES, *vocabulary().meaningful))
    own = not token.senses or bool(token.guessed) or token.has("foreign", "cancel", "undo")
    return Word(token.text, optional, _SYNONYMS.intersection(token.senses), own=own)
