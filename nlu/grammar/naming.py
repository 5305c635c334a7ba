"""Turns a word into a fact."""

from nlu.facts import BUILD, CLEAN, DIGEST, FEED, FETCH, RECONCILE, REMIND, SUMMARIZE, Fact, Mode, Slot
from nlu.words.tagging import Token

_READ_ONLY = (FETCH, CLEAN, SUMMARIZE, RECONCILE, BUILD, FEED, DIGEST)


def doubt_of(token: Token) -> str:
    return f"我把“{token.said}”理解成了“{token.guessed}”" if token.guessed else ""


def named(slot: Slot, token: Token, tag: str, mode: Mode = "set") -> Fact:
    """What the word stands for under that tag. A plain misspelling is only mentioned, unless an effect hangs on it."""
    kind = "note" if token.misspelt and slot.skill in _READ_ONLY else "doubt"
    fact = Fact(slot=slot, options=token.senses.get(tag, ()), words=token.said, mode=token.mode or mode)
    return fact.but(**{kind: doubt_of(token)}) if token.guessed else fact


def wanted(skill: str, token: Token) -> Fact:
    """A verb that was misheard leaves no doubt if it only works on the data, or is no word and sounds like 提醒."""
    fact = named(Slot(skill), token, "").but(mode="set")
    if fact.doubt and (skill in _READ_ONLY or (skill == REMIND and token.misspelt)):
        return fact.but(doubt="", note=fact.doubt)
    return fact
