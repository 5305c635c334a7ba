"""Turns a word into a fact."""

from nlu.facts import Fact, Mode, Slot
from nlu.words.tagging import Token


def doubt_of(token: Token) -> str:
    return f"我把“{token.said}”理解成了“{token.guessed}”" if token.guessed else ""


def named(slot: Slot, token: Token, tag: str, mode: Mode = "set") -> Fact:
    """What the word stands for under that tag."""
    options = token.senses.get(tag, ())
    return Fact(slot=slot, options=options, words=token.said, doubt=doubt_of(token), mode=token.mode or mode)


def wanted(skill: str, token: Token) -> Fact:
    return Fact(slot=Slot(skill), words=token.said, doubt=doubt_of(token))
