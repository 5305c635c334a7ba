"""Splits a message into clauses, and notes which of them correct an earlier one."""

from dataclasses import dataclass, field

from nlu.grammar.classes import BREAK, PERSON, PLACE, THING, VERB
from nlu.grammar.patterns import Phrase
from nlu.words.tagging import Token

# A pause after one of these is hesitation, not the end of a clause.
_OPEN = ("ba", "to", "by", "and", "cc", "addressee", "assign", "via", "instead", "only", "each")
_OPEN_BEFORE_SPACE = (*_OPEN, "send", "dont", "already", "top", "except", "is", "at", "nudge", "remind", "url")
_LIST_ITEM = (*PERSON.split("/"), *PLACE.split("/"), "value", "dimension")


@dataclass
class Clause:
    tokens: list[Token] = field(default_factory=list)
    corrects: bool = False

    @property
    def words(self) -> list[Token]:
        return [token for token in self.tokens if not token.soft]

    def has(self, *tags: str) -> bool:
        return any(token.has(*tags) for token in self.tokens)


def split(tokens: list[Token]) -> list[Clause]:
    clauses = [Clause()]
    for piece, mark in _pieces(tokens):
        for part in _parts(piece):
            _append(clauses, part)
        # A pause of 等一下 in mid-sentence takes something back, as 不对 does.
        if clauses[-1].words and all(word.has("wait") for word in clauses[-1].words):
            clauses[-1] = Clause(corrects=any(clause.words for clause in clauses[:-1]))
        if not _left_open(clauses[-1], mark) and clauses[-1].tokens:
            clauses.append(Clause(corrects=clauses[-1].corrects and not clauses[-1].words))
    return _with_lists_joined([clause for clause in clauses if clause.tokens or clause.corrects])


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
    """Speech has no commas, so a new clause also begins at a word that can only begin one."""
    phrase = Phrase(piece, with_soft=True)
    starts = {
        match["start"][0]
        for pattern in (
            "(?P<start> restart/sorry/preview) (?! de)",
            "(^ | !value/de/filler) filler* (?P<start> nevermind) (?! change/order)",
            f"dont {VERB} report? le? (?P<start> rather/only)",
            f"{VERB}/{THING}/{PERSON} done? (?P<start> not) (?! opinion)",
            f"{VERB} done/away/bit* (?P<start> dont) {VERB}",
            "le/opinion (?P<start> please/ba/then) (?= !filler)",
        )
        for match in phrase.scan(pattern)
    }
    parts: list[list[Token]] = [[]]
    for token in piece:
        if token in starts:
            parts.append([])
        parts[-1].append(token)
    return [part for part in parts if part]


def _append(clauses: list[Clause], part: list[Token]) -> None:
    phrase = Phrase(part)
    marker = phrase.find("^ sorry/nevermind+ | ^ not (?= is | $) | ^ no $")
    if marker or phrase.has("^ not") or phrase.has("^ restart/preview"):
        clauses.append(Clause(corrects=marker is not None or phrase.has("^ not")))
    elif clauses[-1].words and clauses[-1].words[-1].end == part[0].start:
        clauses.append(Clause())
    clauses[-1].tokens += [token for token in part if not marker or token not in marker.tokens]
    clauses[-1].corrects |= phrase.has("instead")


def _left_open(clause: Clause, mark: Token | None) -> bool:
    if not (words := clause.words) or mark is None:
        return False
    if words[-1].has(*THING.split("/"), "yes") and not words[-1].has("assign"):
        return mark.has("colon") and words[-1].has("dimension")
    return words[-1].has(*(_OPEN_BEFORE_SPACE if mark.has("space") else _OPEN))


def _with_lists_joined(clauses: list[Clause]) -> list[Clause]:
    """发给李总，还有张总 and 不是王磊，是王芳 are one clause each."""
    found: list[Clause] = []
    for clause in clauses:
        before = found[-1].words if found else []
        phrase = Phrase(clause.tokens)
        continues = (
            before
            and before[-1].has(*_LIST_ITEM)
            and not before[-1].has("value", "dimension", "me")
            and not clause.corrects
            and phrase.has(f"^ (and? {PERSON}/{PLACE} mailbox?)+ $")
        )
        if continues and before[0].has("not"):
            found[-1].tokens += [Token("是", "是", clause.tokens[0].start, {"is": ()}), *clause.tokens]
        elif continues:
            found[-1].tokens += [Token("、", "、", clause.tokens[0].start, {"and": ()}), *clause.tokens]
        elif before and before[0].has("not") and phrase.has("^ is"):
            found[-1].tokens += clause.tokens
        else:
            found.append(clause)
    return found
