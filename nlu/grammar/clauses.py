"""Splits a message into clauses, and notes which of them correct an earlier one."""

from dataclasses import dataclass, field

from nlu.grammar.classes import BREAK, PERSON, PLACE, THING, VERB
from nlu.grammar.patterns import Phrase
from nlu.words.tagging import Token

# A pause after one of these is hesitation, not the end of a clause.
_OPEN = ("ba", "to", "by", "and", "cc", "addressee", "assign", "via", "instead", "only", "each")
_OPEN_BEFORE_SPACE = (*_OPEN, "already", "top", "at", "nudge", "remind", "url")
_NAME = f"{PERSON}/{PLACE}/value/dimension/measure/dataset/time"

# Speech has no commas, so a clause also begins at a word that can only begin one.
_STARTS = (
    "(?P<start> restart/sorry/preview) (?! de)",
    "(^ | !value/de/filler/says) filler* (?P<start> nevermind) (?! change/order)",
    f"{VERB}/{THING}/{PERSON} done/filler* (?P<start> not) (?! opinion)",
    f"{VERB} done/away/bit* (?P<start> dont) {VERB}",
    f"{PERSON}/{PLACE}/away filler/wait* (?P<start> dont) to/{VERB}",
    f"dont {VERB} report? le? (?P<start> rather/only)",
    f"dont !le{{1,4}} le (?P<start> to/by/instead/{VERB})",
    "le/opinion/purpose (?P<start> please/ba/then/instead) (?= !filler)",
    "le filler+ (?P<start> time) de? dataset/measure",
    "le/ne !ba{0,4} filler (?P<start> ba) time de? dataset/measure",
    "opinion/purpose (?P<start> time) please/ba/you",
    f"!assign/to/send/hand/says/via/please/with/dont (?P<start> you) filler/then/also* (please/ba/{VERB} | to me)",
    f"^ {PERSON}/{PLACE} !{VERB}{{0,9}} wants !{VERB}/ba{{0,9}} {THING}/le/ne filler*"
    f" (?P<start> {VERB}/to) (?! unknown)",
    f"^ {PERSON} !{VERB}/ba/assign/says/already/earlier{{0,3}} unknown/ne filler* (?P<start> please)",
)


@dataclass
class Clause:
    tokens: list[Token] = field(default_factory=list)
    corrects: bool = False
    runs_on: bool = False
    """No pause sets it off from the clause before."""

    @property
    def words(self) -> list[Token]:
        return [token for token in self.tokens if not token.soft]

    def has(self, *tags: str) -> bool:
        return any(token.has(*tags) for token in self.tokens)


def split(tokens: list[Token]) -> list[Clause]:
    clauses = [Clause()]
    for piece, mark in _pieces(_with_slips_marked(tokens)):
        for index, part in enumerate(_parts(piece)):
            _append(clauses, part, runs_on=index > 0)
        # A pause of 等一下 in mid-sentence takes something back, as 不对 does.
        if clauses[-1].words and all(word.has("wait") for word in clauses[-1].words):
            clauses[-1] = Clause(corrects=any(clause.words for clause in clauses[:-1]))
        if clauses[-1].tokens and not _left_open(clauses[-1], mark):
            clauses.append(Clause(corrects=clauses[-1].corrects and not clauses[-1].words))
    return _with_lists_joined([clause for clause in clauses if clause.tokens or clause.corrects])


def _with_slips_marked(tokens: list[Token]) -> list[Token]:
    """In 按基地啊不是按品种 and 发给方总哎不是他, 不是 means 不对: it does not deny what follows."""
    phrase = Phrase(tokens, with_soft=True)
    # 一号棚，呃二号，二号棚: a stumble, and the name again.
    for found in phrase.scan(
        "value stop/space* (?P<word> filler) stop/space* (?P<one> value) stop/space* (?P<two> value)"
    ):
        if found["word"][0].text in "呃额哦噢啊" and found["one"][0].senses["value"] == found["two"][0].senses["value"]:
            found["word"][0].senses = {"sorry": ()}
            tokens = [token for token in tokens if not found["word"][0].start < token.start < found["two"][0].start]
    if not phrase.has("not/wait/apology"):
        return tokens
    for found in phrase.scan(f"{_NAME} filler/stop/space* (?P<word> apology) stop/space* (by/is | instead) {_NAME}"):
        found["word"][0].senses = {"sorry": ()}
    dropped = {found.tokens[0] for found in phrase.scan("wait filler* sorry/not/nevermind/dont")}
    for found in phrase.scan(
        f"{_NAME} de/filler/wait/stop/space* filler not by/send/to* (?P<name> {_NAME}) (?! .* is)"
    ):
        name = found["name"][0]
        if not any(token.text == name.text for token in tokens if token.start < name.start):
            next(token for token in found.tokens if token.has("not")).senses = {"sorry": ()}
            dropped.update(token for token in found["name"] if token.has("them"))
    return [token for token in tokens if token not in dropped]


def _pieces(tokens: list[Token]) -> list[tuple[list[Token], Token | None]]:
    """What lies between punctuation, each with the mark that ends it."""
    pieces: list[tuple[list[Token], Token | None]] = []
    piece: list[Token] = []
    for token in tokens:
        if token.has(*BREAK.split("/")):
            pieces.append((piece, token))
            piece = []
        elif not token.has("quote"):
            piece.append(token)
    return [*pieces, (piece, None)]


def _parts(piece: list[Token]) -> list[list[Token]]:
    phrase = Phrase(piece, with_soft=True)
    starts = {found["start"][0] for pattern in _STARTS for found in phrase.scan(pattern)}
    parts: list[list[Token]] = [[]]
    for token in piece:
        if token in starts:
            parts.append([])
        parts[-1].append(token)
    return [part for part in parts if part]


def _append(clauses: list[Clause], part: list[Token], *, runs_on: bool) -> None:
    phrase = Phrase(part)
    marker = phrase.find("^ sorry/nevermind+ | ^ not (?= is | $) | ^ no $")
    corrects = marker is not None or phrase.has("^ not")
    if corrects or phrase.has("^ restart/preview"):
        clauses.append(Clause(corrects=corrects))
    elif runs_on and clauses[-1].words:
        clauses.append(Clause(runs_on=True))
    clauses[-1].tokens += [token for token in part if not marker or token not in marker.tokens]
    clauses[-1].corrects |= phrase.has("instead (!unknown/task | unknown $ | $)")


def _left_open(clause: Clause, mark: Token | None) -> bool:
    if not (words := clause.words) or mark is None:
        return False
    if words[-1].has(*THING.split("/"), "yes") and not words[-1].has("assign", "url"):
        return mark.has("colon") and words[-1].has("dimension")
    if words[-1].has("assign", "with") and clause.tokens[-1].has("bit"):
        return False  # 安排一下, 跟一下
    if mark.has("space") and clause.tokens[-1].has("send", "dont", "except", "is"):
        # 发 财务 and 别 发了 go on, while 先不发 and 银杏的不要 are complete.
        return not Phrase(words).has("de/all/also/dont/value send/dont/except/is $ | dont filler/unknown* send $")
    return words[-1].has(*(_OPEN_BEFORE_SPACE if mark.has("space") else _OPEN))


def _with_lists_joined(clauses: list[Clause]) -> list[Clause]:
    """发给方总，还有出纳 and 不是宋涛，是宋佳 are one clause each."""
    found: list[Clause] = []
    for clause in clauses:
        before, phrase = Phrase(found[-1].tokens if found else []), Phrase(clause.tokens)
        lists = before.has(f"{PERSON}/{PLACE}&!me $") and phrase.has(f"^ (and? {PERSON}/{PLACE} mailbox?)+ $")
        if lists and not clause.corrects:
            joint = "is" if before.has("^ not") else "and"
            found[-1].tokens += [Token("、", "、", clause.tokens[0].start, {joint: ()}), *clause.tokens]
        elif (before.has("^ not") and phrase.has("^ is")) or (phrase.has("^ url $") and before.has("that unknown")):
            found[-1].tokens += clause.tokens
        else:
            found.append(clause)
    return found
