"""同意 without a code approves nothing: nobody can know which card its sender had read. It gets the card again."""

import re

from bot.asking import Asking
from bot.cards import Cards, Reply
from bot.progress import Progress
from engine.plan import Origin
from engine.store import Tx
from nlu.grammar.stances import verdict_in
from nlu.words.cleaning import clean

MAX_SHOWN = 3

_ASSENT = re.compile("(?:好的?|行|可以|没问题|ok|[ ,.!])+")


def is_a_verdict(text: str) -> bool:
    return verdict_in(text) is not None


def may_be_a_verdict(text: str) -> bool:
    """If it answers nothing else."""
    return len(text) <= 20 and _ASSENT.fullmatch(clean(text)) is not None


class Verdicts:
    def __init__(self, progress: Progress, asking: Asking, cards: Cards) -> None:
        self._progress = progress
        self._asking = asking
        self._cards = cards

    def awaits(self, origin: Origin) -> bool:
        return bool(self._progress.to_approve(origin))

    def point(self, tx: Tx, origin: Origin) -> Reply | None:
        """Shows what waits for them. Gives a reply only if no card says all that there is to say."""
        assert origin.chat
        waiting = self._progress.to_approve(origin)
        verb = verdict_in(origin.text) or "批准"
        preface = f"还没有{verb}。为免弄错，请看一眼是不是这件事，再点按钮或带上编号回复。\n"
        shown = [(run, hold) for run, hold in waiting if self._progress.may_show(origin.chat, run)]
        if 0 < len(shown) == len(waiting) <= MAX_SHOWN:
            for run, hold in shown:
                self._asking.show_again(tx, run, hold, origin.chat, preface)
            return None
        codes = [self._cards.code_for(tx, hold.id) for _, hold in waiting]
        if not codes:
            return Reply("现在没有等你批准的事。")
        return Reply(
            f"还没有{verb}。有 {len(codes)} 件事在等你，请点卡片上的按钮，或者带上编号回复，比如“{verb} {codes[-1]}”。"
        )
