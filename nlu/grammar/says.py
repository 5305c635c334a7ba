"""Finds the skills' templates in a message, allowing for fillers, synonyms and words that were misheard."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from nlu.facts import ASIDE, Fact, Slot
from nlu.grammar.arguments import TAGS, argument, typed_ends
from nlu.grammar.classes import BREAK, PERSON, PLACE, SOURCE, VERB
from nlu.grammar.patterns import Phrase, joined, said
from nlu.grammar.templates import COMPLEMENTS, Template, Templates, Word
from nlu.scene import Scene
from nlu.words.cleaning import clean
from nlu.words.dictionary import dictionary
from nlu.words.sounds import syllables
from nlu.words.tagging import Token
from skills.spec import Param, SkillSpec

MAX_WORDS = 120
"""Of the stretch of a message that templates are looked for in."""

_INFIX = re.compile("一?[个下张份次]|块钱?|[上好了的掉元]")
_SOFT = "filler/please/urge/bit"
# What may come before a template, and so is no part of a parameter at its head; likewise what may come after.
_BEFORE = (
    f"^ ({_SOFT}/then/also/ba/to/at/dont/already/earlier/restart/sorry/self/asks/who/me/we/them/item"
    f" | time (?! de) | assign? employee | assign {PERSON} | {PERSON} (?= {_SOFT}/time* already/earlier/ba/to/says))+"
)
_BUILT_IN = f"{SOURCE}/report/data/detail/dimension/{VERB}/contact/group/time/status/schedule"
_AFTER = f"then {_SOFT}/assign/employee* ba/to/{VERB} | send/hand/cc to? {PERSON}/{PLACE} | sorry | asks/ma $"
_PASSES_ON = f"(remind bit* {PERSON}? | nudge/tell bit* {PERSON} | {PLACE} filler* tell | tell {PLACE}) once/colon*"
_MOODS = ("dont", "not", "already", "earlier", "self", "asks", "colon")
_QUOTING = re.compile("(说|内容[是为]?|:)[ ,:]*$")
_AFTER_QUOTE = f"stop/space+ (then {_SOFT}/assign/employee* ba/to/{VERB} | sorry | filler/stop* $)"


_Stretch = tuple[int, int, Token]


@dataclass(frozen=True)
class _Fit:
    end: int
    score: float
    values: tuple[tuple[Param, int, int], ...] = ()
    misheard: str = ""


def collapse(tokens: list[Token], templates: Templates, scene: Scene) -> list[Token]:
    """With each stretch that fits a template as one `call` word, which stands for that call's facts."""
    head, rest = tokens[:MAX_WORDS], tokens[MAX_WORDS:]
    near = templates.near(head)
    if not near:
        return tokens
    matcher = _Matcher(head)
    fits = [(fit, start, template) for template in near for start, fit in matcher.fits(template)]
    taken: list[_Stretch] = []
    for fit, start, template in sorted(fits, key=lambda each: -each[0].score):
        if _is_free(start, fit.end, taken):
            call = joined(matcher.between(start, fit.end), "call", *_facts(matcher, template, fit, scene))
            taken.append((start, fit.end, call))
    if not taken:
        return _loosely(head, near) + rest
    for skill in {template.skill.name: template.skill for _, _, template in fits}.values():
        if any(call.senses["call"][0].slot.skill == skill.name for *_, call in taken):
            taken += _choices(matcher, skill, taken, scene)
    kept = [token for token in head if not any(first <= token.start < last for first, last, _ in taken)]
    return sorted([*kept, *(call for _, _, call in taken)], key=lambda token: token.start) + rest


def _choices(matcher: "_Matcher", skill: SkillSpec, taken: list[_Stretch], scene: Scene) -> list[_Stretch]:
    """A parameter's choices may be named anywhere outside the template: …，用滴灌."""
    found: list[_Stretch] = []
    for param in skill.params:
        for start, end in matcher.spans_of([clean(each) for each in param.choices if isinstance(each, str) and each]):
            if _is_free(start, end, [*taken, *found]):
                words = matcher.between(start, end)
                found.append(
                    (start, end, joined(words, "call", *argument(Slot(skill.name, param.name), param, words, scene)))
                )
    return found


def _is_free(start: int, end: int, taken: list[_Stretch]) -> bool:
    return all(end <= first or last <= start for first, last, _ in taken)


def _loosely(tokens: list[Token], templates: list[Template]) -> list[Token]:
    """Falls back on a template whose words are all there in another order. Its parameters are then found by kind."""
    for template in sorted(templates, key=lambda each: -sum(len(word.text) for word in each.words)):
        words = template.words
        found = [[token for token in tokens if _stands_for(token, word)] for word in words]
        if all(found) and len(words) > 1 and any(word.own and len(word.text) > 1 for word in words):
            own = [each[0] for each in found]
            last = max(own, key=lambda token: token.start)
            fact = Fact(slot=Slot(template.skill.name), doubt=f"我猜你要{template.skill.title}")
            return [joined([last], "call", fact) if t is last else t for t in tokens if t is last or t not in own]
    return tokens


def _stands_for(token: Token, word: Word) -> bool:
    stem = word.stem
    return token.has(*word.synonyms) or (token.text.startswith(stem) and token.text[len(stem) :] in f"成{COMPLEMENTS}")


def _facts(matcher: "_Matcher", template: Template, fit: _Fit, scene: Scene) -> Iterator[Fact]:
    name = template.skill.name
    yield Fact(slot=Slot(name), doubt=fit.misheard)
    given = [param for param, *_ in fit.values]
    untimed = [param for param in template.skill.params if TAGS.get(param.kind) == ("time",) and param not in given]
    for param, start, end in fit.values:
        words = matcher.between(start, end)
        if param.kind == "string" and words[2:] and words[0].has("time") and words[1].has("de") and len(untimed) == 1:
            # In 订明天三点的东厅 the time is no part of the name.
            yield from argument(Slot(name, untimed[0].name), untimed[0], words[:1], scene)
            words = words[2:]
        if param.kind == "string" and end < fit.end and words[1:] and words[-1].has("time", "opinion", "contact"):
            yield Fact(slot=ASIDE, doubt=f"我把“{said(words)}”当成了一个整体")
        unit = matcher.between(end, end + 1) if end == fit.end and param.kind in ("integer", "number") else []
        if unit and not unit[0].senses:
            yield Fact(slot=ASIDE, doubt=f"不确定“{said([*words, *unit])}”的单位对不对")
        verbatim = end == fit.end and matcher.is_quoted(start)
        yield from argument(Slot(name, param.name), param, words, scene, verbatim=verbatim)
        if end == fit.end and not verbatim and any(word.has("ba") for word in words):
            yield Fact(slot=ASIDE, doubt=f"不确定“{said(words)}”是不是完整的原话")
        if end == fit.end and not verbatim and words[-1].has("le"):
            yield Fact(slot=ASIDE, doubt=f"“{said(words)}”也可能只是告诉我一声")


def _precedes_text(token: Token) -> bool:
    """Whether a word before a free text is surely no part of it: 一下 is not, but the 张 of 张三 is."""
    counts = token.has("bit") and (len(token.text) > 1 or token.text in "个下")
    return counts or token.has("please", "colon", "space", "stop", "de", "le", "up")


def _is_joint(part: Word | Param) -> bool:
    return isinstance(part, Word) and part.optional


def _is_noun(token: Token) -> bool:
    return len(token.text) > 1 and token.has("filler") and dictionary().kind(token.text).startswith("n")


class _Matcher:
    def __init__(self, tokens: list[Token]) -> None:
        self._tokens = tokens
        self._text = "".join(token.text for token in tokens)
        self._at = {token.start: token for token in tokens}
        self._edges = {*self._at, len(self._text)}
        self._heads = {token.end for token in tokens if token.has("ba", "to", "then")}
        # What is to be passed on is a text, and the passing on is no part of a name.
        self._relays = {found.tokens[-1].end for found in Phrase(tokens, with_soft=True).scan(_PASSES_ON)}
        self._heads |= self._relays
        self._tails = {len(self._text)}
        for clause in Phrase(tokens, with_soft=True).scan("!stop/item+"):
            before = Phrase(clause.tokens, with_soft=True).find(_BEFORE)
            skipped = before.tokens if before else []
            while skipped and skipped[-1].has("bit") and not _precedes_text(skipped[-1]):
                skipped.pop()
            self._heads.add(skipped[-1].end if skipped else clause.tokens[0].start)
            self._tails.add(clause.tokens[-1].end)
        for after in Phrase(tokens, with_soft=True).scan(_AFTER):
            self._tails.add(after.tokens[0].start)
        self._quote_ends = {each.tokens[0].start for each in Phrase(tokens, with_soft=True).scan(_AFTER_QUOTE)}

    def is_quoted(self, at: int) -> bool:
        """Whether what begins here follows 说 or a colon, and so is someone's own words."""
        return _QUOTING.search(self._text, max(at - 6, 0), at) is not None

    def between(self, start: int, end: int) -> list[Token]:
        """The words of a stretch. One that the stretch cuts is cut too."""
        found = []
        for token in self._tokens:
            first, last = max(start - token.start, 0), min(end, token.end) - token.start
            if first < last:
                whole = last - first == len(token.text)
                found.append(token if whole else Token(token.text[first:last], token.said[first:last], start))
        return found

    def spans_of(self, words: list[str]) -> list[tuple[int, int]]:
        spans = ((at, at + len(word)) for word in words for at in self._at if self._text.startswith(word, at))
        return [(start, end) for start, end in spans if end in self._edges]

    def fits(self, template: Template) -> Iterator[tuple[int, _Fit]]:
        @cache
        def best(index: int, at: int) -> _Fit | None:
            if index == len(template.parts):
                return _Fit(at, 0) if at in self._edges else None
            fits = (
                _Fit(rest.end, step.score + rest.score, step.values + rest.values, step.misheard or rest.misheard)
                for step in self._steps(template, index, at)
                if (rest := best(index + 1, step.end))
            )
            return max(fits, key=lambda fit: fit.score, default=None)

        for start in self._at:
            if (fit := best(0, start)) and fit.end > start and self._is_its_own(template, fit):
                yield start, fit

    def _is_its_own(self, template: Template, fit: _Fit) -> bool:
        """A template of common words, such as 查一下{name}, must not take a request for a built-in skill."""
        if any(word.own for word in template.words):
            return True
        if len(fit.values) < sum(isinstance(part, Param) and not part.flows for part in template.parts):
            return False
        texts = [Phrase(self.between(*span)) for param, *span in fit.values if param.kind == "string"]
        # 盘一下一号棚 is the plugin's, but 查一下一号棚的出圃 is not.
        names_data = any(token.has("dataset", "measure") for token in self._tokens)
        fitting = "unknown/number/foreign" if names_data else "unknown/number/foreign/value"
        names_people = texts and all(text.has("^ contact/stranger $") for text in texts)
        if names_people and len(template.words) > 2 and not names_data:
            return True  # 跟{who}问好
        # The 仓 of 宁波仓 is only a guess at a column.
        sure = (
            Phrase(token for token in text.tokens if not (token.guessed and token.has("dimension"))) for text in texts
        )
        return all(text.has(fitting) and not text.has(_BUILT_IN) for text in sure)

    def _steps(self, template: Template, index: int, at: int) -> Iterator[_Fit]:
        part = template.parts[index]
        if not isinstance(part, Word) or part.optional:
            yield _Fit(at, -0.5 if isinstance(part, Param) else 0)
        free = isinstance(part, Param) and typed_ends(part, "", 0, {}) is None
        before = next((each for each in template.parts[:index][::-1] if not _is_joint(each)), None)
        named = isinstance(before, Param) and before.kind == "string"
        for start in self._past_fillers(at, before_text=free, after_text=named) if index else (at,):
            if isinstance(part, Word):
                yield from self._word(part, start)
            elif not part.flows:
                yield from self._value(template, index, part, start)

    def _past_fillers(self, at: int, *, before_text: bool, after_text: bool) -> Iterator[int]:
        for _ in range(6):
            yield at
            token = self._at.get(at)
            if token and after_text and _is_noun(token):
                return  # 公司 and 系统 say nothing in a request for data, but they are part of a name.
            if before_text and token and not _precedes_text(token) and self._text[at] not in "个下上":
                return
            if token and (token.soft or token.has("de", "le", "up", "done", "colon", "space", "stop", "also", "all")):
                at = token.end
            elif (infix := _INFIX.match(self._text, at)) and infix.end() in self._edges:
                at = infix.end()
            else:
                return

    def _word(self, word: Word, at: int) -> Iterator[_Fit]:
        text, size = word.text, len(word.text)
        score = 0.5 if word.optional else size + word.own
        if self._text.startswith(text, at):
            yield _Fit(at + size, score)
            return
        token = self._at.get(at)
        if token and (token.has(*word.synonyms) or (word.optional and text in "给把" and token.has("ba", "to", "at"))):
            yield _Fit(token.end, score - 0.25)
        if size == 2 and self._text.startswith(text[0], at):
            infix = _INFIX.match(self._text, at + 1)
            if infix and self._text.startswith(text[1], infix.end()):
                yield _Fit(infix.end() + 1, score)
            elif word.stem != text:
                yield _Fit(at + 1, score - 0.25)
        heard = self._text[at : at + size]
        alike = len(heard) == size > 1 and all(
            set(syllables(a)) & set(syllables(b)) for a, b in zip(text, heard, strict=True)
        )
        if alike:
            yield _Fit(at + size, score - 1, misheard=f"我把“{heard}”理解成了“{text}”")

    def _value(self, template: Template, index: int, param: Param, at: int) -> Iterator[_Fit]:
        ends = typed_ends(param, self._text, at, self._at)
        if ends is not None:
            yield from (_Fit(end, 1 + (end - at) / 100, ((param, at, end),)) for end in ends)
            return
        token = self._at.get(at)
        if not token or (token.has("please", "bit") and _precedes_text(token)):
            return
        leads = all(map(_is_joint, template.parts[:index]))
        if token.has(*BREAK.split("/"), "de") or (leads and at not in self._heads):
            return
        limit = min(tail for tail in self._tails if tail > at)
        closes = all(map(_is_joint, template.parts[index + 1 :]))
        if leads:
            # In 西坡别挂牌子 the 别 is no part of the name.
            moods = (each.start for each in self._tokens if each.has(*_MOODS))
            limit = min(edge for edge in (limit, *moods, *self._relays) if edge > at)
        if closes and self.is_quoted(at):
            limit = min((end for end in self._quote_ends if end > at), default=len(self._text))
        for end in [limit] if closes else [edge for edge in self._edges if at < edge <= limit]:
            # The shorter of two values wins, so fillers and joints stay outside.
            yield _Fit(end, 0.5 - (end - at) / 1000, ((param, at, end),))
