"""Cuts a message into tagged words: the likeliest path through jieba's words, ours, times, links and repairs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from math import inf
from typing import NamedTuple

import cn2an

from nlu.facts import Mode
from nlu.times import Calendar, TimeSpan, find_times
from nlu.words.cleaning import clean
from nlu.words.dictionary import dictionary
from nlu.words.lexicon import NAMES, Column, Lexicon, Senses, merged
from nlu.words.streaks import streak_parts
from nlu.words.vocabulary import vocabulary
from skills.recurrence import Recurrence

# Costs are on jieba's scale, where 的 is 5, an everyday word 9 and a rare one 16.
_SHAPE, _TIME, _NAME, _WORD, _CHARACTER, _SHORTENED, _REPAIR, _STRANGER = 1.0, 3.5, 5.0, 6.5, 7.5, 8.0, 10.5, 11.0

_RARE = 11.5
_STREAK, _MISSPELT = 3.0, 9.5
_EFFECTS = frozenset({"send", "hand", "cc", "mail", "delete"})
_LOOKING = frozenset({"fetch", "summarize", "tidy", "make", "clean", "rank"})
_ROWS = frozenset({"dataset", "value"})
_BEFORE_DATA = re.compile("的|数据|报表|明细|记录")
_MASKED = NAMES | {"instead"}

_SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何高林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁任沈姚卢姜崔钟谭陆汪范金石廖"
    "贾夏韦付傅方白邹孟熊秦邱江尹薛闫段雷侯龙史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔汤康易乔赖文庞樊兰殷施洪翟安颜倪牛温季俞章鲁葛伍"
)
_TITLES = "总监|经理|主[任管]|老[师板]|[校院店厂部科处队组]长|会计|律师|医生|师傅|先生|女士|[总姐哥工董叔姨]"
_OWN_TITLE = re.compile(f"(?:{_TITLES})(?![结共计数作时单资])")
_SHAPES = {
    "url": re.compile(r"(?:https?://|www\.)[a-z0-9\-._~:/?#@!$&*+=%]*[a-z0-9/=_#-]"),
    "email": re.compile(r"(?<![a-z0-9_%+.'-])[a-z0-9_%+.'-]{1,64}@[a-z0-9-]+(?:\.[a-z0-9-]+)+"),
    "item": re.compile(r"(?:^|(?<=[ ,;:]))(?:\(?[1-9][、)](?!\d{1,2}[两月])|[1-9]\.(?!\d)|第[一二三四五]步)"),
}
_STRANGERS = re.compile(f"(?=([{_SURNAMES}](?:{_TITLES}|秘书|助理)|[小老阿][{_SURNAMES}]))")
NUMBER = re.compile(
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?[万千百亿]?|[零一二两三四五六七八九十][零一二两三四五六七八九十百千万]*|[俩仨]"
)
_LATIN = re.compile(r"[a-z]+")
_MARKS = {**dict.fromkeys(",.;!~()[]【】→⇒|", "stop"), "?": "stop", ":": "colon", '"': "quote", " ": "space"}
_MARKS |= dict.fromkeys("《》-_*'·", "filler")
# Particles, adverbs, conjunctions and the like: not knowing one loses no condition, unless it negates.
_MINOR_KINDS = frozenset({"u", "uj", "ul", "uz", "ud", "uv", "ug", "y", "e", "o", "c", "d", "ad", "zg", "k"})
_KINDS = {"v": "verb", "a": "adjective", **dict.fromkeys(("n", "j", "s", "b", ""), "noun")}
_NEGATIVE = re.compile("[不没未别无非勿莫]")


@dataclass(eq=False)
class Token:
    text: str
    """Cleaned."""
    said: str
    """As it was written."""
    start: int
    senses: Senses = field(default_factory=dict)
    """Empty for a word that means nothing to us."""
    guessed: str = ""
    """The word that it was taken for, if that is not what was written."""
    misspelt: bool = False
    """The guess is safe: it is how the word begins, or it is no word itself and sounds and partly looks like it."""
    mode: Mode | None = None
    """Set where it is named to be left out (除了门店) or to join others (加上抖音)."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def kind(self) -> str:
        """The part of speech of a word that we do not know."""
        return "" if self.senses else _KINDS.get(dictionary().kind(self.text)[:1], "other")

    @property
    def soft(self) -> bool:
        return _is_soft(tuple(self.senses))

    def has(self, *tags: str) -> bool:
        return not self.senses.keys().isdisjoint(tags)


@cache
def _is_soft(tags: tuple[str, ...]) -> bool:
    """嗯 is a filler though it can also say yes."""
    tags = tuple(tag for tag in tags if tag not in ("yes", "approves"))
    return bool(tags) and vocabulary().soft.issuperset(tags)


class _Option(NamedTuple):
    start: int
    end: int
    cost: float
    senses: Senses
    guessed: str = ""
    misspelt: bool = False


def tag(message: str, lexicon: Lexicon, now: datetime, calendar: Calendar) -> list[Token]:
    text = clean(message)
    known = list(_known(text, lexicon))
    guesses = [*_shapes(text), *_titled(text, known), *_times(text, known, now, calendar), *_repairs(text, lexicon)]
    return _tokens(message, text, known, guesses)


def tag_plainly(message: str, lexicon: Lexicon) -> list[Token]:
    """Without times, numbers and repairs: for the words of a template."""
    text = clean(message)
    return _tokens(message, text, list(_known(text, lexicon)), [])


def _tokens(message: str, text: str, known: list[_Option], guesses: list[_Option]) -> list[Token]:
    parts = [*known, *(guess for guess in guesses if "number" in guess.senses)]
    path: list[_Option] = []
    for step in _cheapest([*known, *guesses, *_ordinary(text)], 0, len(text)):
        path += [step] if step.senses else _opened(step, parts) or [_minor(step, text)]
    return [
        Token(text[o.start : o.end], message[o.start : o.end], o.start, dict(o.senses), o.guessed, o.misspelt)
        for o in path
    ]


def _cheapest(options: list[_Option], start: int, end: int) -> list[_Option]:
    """The cheapest options that cover the stretch exactly; none if there is no such path."""
    costs = {end: 0.0}
    best: dict[int, _Option] = {}
    for option in sorted(options, key=lambda option: -option.start):
        if (cost := option.cost + costs.get(option.end, inf)) < costs.get(option.start, inf):
            costs[option.start], best[option.start] = cost, option
    path = []
    while start in best:
        path.append(best[start])
        start = best[start].end
    return path


def _opened(word: _Option, known: list[_Option]) -> list[_Option]:
    """The parts of a dictionary word that is made of ours: 查下 and 财务报表, but not 发表."""
    parts = _cheapest([o for o in known if word.start <= o.start and o.end <= word.end], word.start, word.end)
    characters = [o for o in parts if o.end - o.start == 1 and vocabulary().meaningful.issuperset(o.senses)]
    numbers = any("number" in o.senses for o in parts)
    counts = any({"bit", "unit", "ordinal", "top"} & o.senses.keys() for o in parts)
    # 发版 and 删点 are words of their own, though 版 and 点 alone mean nothing.
    lexical = len(parts) == 2 and not _EFFECTS.isdisjoint(parts[0].senses) and parts[1].senses.keys() == {"filler"}
    makes_table = len(parts) == 2 and "make" in parts[0].senses and "report" in parts[1].senses
    return parts if (len(characters) < 2 or makes_table) and (counts or not numbers) and not lexical else []


def _minor(word: _Option, text: str) -> _Option:
    said = text[word.start : word.end]
    if said.startswith("太") and said[1:] and text.startswith("了", word.end):
        return _Option(word.start, word.end, word.cost, {"opinion": ()})
    minor = dictionary().kind(said) in _MINOR_KINDS and len(said) > 1 and not _NEGATIVE.search(said)
    return _Option(word.start, word.end, word.cost, {"filler": ()}) if minor else word


def _ordinary(text: str) -> Iterator[_Option]:
    spans = {*dictionary().spans(text), *((at, at + 1) for at in range(len(text)))}
    for start, end in sorted(spans):
        yield _Option(start, end, max(dictionary().cost(text[start:end]), _CHARACTER) + 0.1, {})
    for word in _LATIN.finditer(text):
        yield _Option(*word.span(), _STRANGER, {})


def _known(text: str, lexicon: Lexicon) -> Iterator[_Option]:
    for start, char in enumerate(text):
        if char in _MARKS:
            yield _Option(start, start + 1, _SHAPE, {_MARKS[char]: ()})
        for end in lexicon.ends(text, start):
            if _inside_latin(text, start) or _inside_latin(text, end):
                continue
            word = text[start:end]
            if senses := lexicon.words.get(word):
                cost = _NAME - len(word) / 2 if not NAMES.isdisjoint(senses) else _WORD if word[1:] else _CHARACTER
                # Between two ways to cut our own words, the commoner wins: 分别·算, not 分·别算.
                yield _Option(start, end, max(cost, _SHAPE) + dictionary().cost(word) / 200, senses)
            elif senses := lexicon.shortened.get(word):
                yield _Option(start, end, _SHORTENED, senses, meant := _meant(senses), meant.startswith(word))


def _inside_latin(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.isascii() and (pair.isalpha() or pair.isdigit())


def _meant(senses: Senses) -> str:
    meaning = next(iter(senses.values()))[0]
    return meaning.value or meaning.name if isinstance(meaning, Column) else str(meaning)


def _shapes(text: str) -> Iterator[_Option]:
    for name, shape in _SHAPES.items():
        for found in shape.finditer(text):
            yield _Option(*found.span(), _SHAPE, {name: ()})
    for found in _STRANGERS.finditer(text):
        yield _Option(*found.span(1), _STRANGER, {"stranger": ()})
    for start, end, param, value in streak_parts(text, number_of):
        yield _Option(start, end, _STREAK, {"trend": (param, value)})
    for found in NUMBER.finditer(text):
        if (number := number_of(found[0])) is not None:
            yield _Option(*found.span(), _CHARACTER, {"number": (number,)})


def number_of(text: str) -> float | None:
    if len(text) > 15:
        return None
    if text.startswith(("-", "负")):
        return (size := number_of(text[1:])) and -size
    try:
        return float(cn2an.cn2an({"俩": "二", "仨": "三", "半": "0.5"}.get(text, text).replace(",", ""), "smart"))
    except (ValueError, KeyError, IndexError):
        return None


def _times(text: str, known: list[_Option], now: datetime, calendar: Calendar) -> Iterator[_Option]:
    """Read twice, as one of our words may own a character that a time could: 上周一车间, 改成本月, 了解下5月."""
    masked = list(text)
    softeners = {word.end for word in known if not _LOOKING.isdisjoint(word.senses) and text.startswith("下", word.end)}
    for at in softeners:
        masked[at] = "□"
    for word in known:
        if word.end - word.start > 1 and not _MASKED.isdisjoint(word.senses):
            masked[word.start : word.end] = "□" * (word.end - word.start)
    ours = {(word.start, word.end) for word in known}
    for each in dict.fromkeys((text, "".join(masked))):
        for span in find_times(each, now, calendar):
            # Nobody looks up the rows of next month, so that 下 belongs to the verb.
            ahead = span.start in softeners and span.period and span.period.whole_days
            if (span.value or (span.start, span.end) not in ours) and not ahead:
                yield _Option(span.start, span.end, _TIME, _timed(span))


def _titled(text: str, known: list[_Option]) -> Iterator[_Option]:
    """王芳经理 is 王芳."""
    for word in known:
        if "contact" in word.senses and is_person(text[word.start : word.end]) and not word.guessed:
            title = _OWN_TITLE.match(text, word.end)
            if title and not _OWN_TITLE.search(text, word.start + 1, word.end):
                yield _Option(word.start, title.end(), word.cost, {"contact": word.senses["contact"]})


def is_person(name: str) -> bool:
    """Whether a contact's name looks like a person's rather than a department's."""
    return name.isascii() or name[0] in f"{_SURNAMES}小老阿大" or name[-1] in "姐哥总"


def _timed(span: TimeSpan) -> Senses:
    senses: Senses = {"time": (span,)}
    if isinstance(span.value, Recurrence):
        senses["recurring"] = ()
    if isinstance(span.value, datetime) or (isinstance(span.value, Recurrence) and span.value.clock_known):
        senses["clock"] = ()
    return senses


def _repairs(text: str, lexicon: Lexicon) -> Iterator[_Option]:
    for start in range(len(text) - 1):
        for end, words in lexicon.sounding_like(text, start):
            heard = text[start:end]
            if heard in lexicon.words:
                continue
            shared = max(len(set(word) & set(heard)) for word in words)
            words = [word for word in words if len(set(word) & set(heard)) == shared]
            # A common word is taken for another only if they have a character in common.
            cost = min(_REPAIR, dictionary().cost(heard)) if shared else _RARE
            names_rows = _BEFORE_DATA.match(text, end) and not _ROWS.isdisjoint(lexicon.words[words[0]])
            ours = sum(char in lexicon.words for char in heard)
            if shared or dictionary().kind(heard) or not ours or (names_rows and ours < len(heard)):
                misspelt = bool(shared) and not dictionary().kind(heard) and not _all_known(heard, lexicon)
                cost = _MISSPELT if misspelt else cost
                yield _Option(start, end, cost, merged(lexicon.words[word] for word in words), words[0], misspelt)


def _all_known(text: str, lexicon: Lexicon) -> bool:
    return all(char in lexicon.words for char in text)
