"""A send that is being retried goes out by itself, so words that may be meant to stop it never pass in silence."""

from dataclasses import replace

from bot.cards import Option, Reply
from bot.progress import Progress
from engine.engine import Engine
from engine.events import Decided
from engine.plan import Origin
from engine.run import Run
from engine.states import DONE
from engine.store import Tx
from nlu.grammar.stances import hesitates, postpones
from nlu.reading import Reading
from skills.addresses import is_direct

MAX_SHOWN = 3


class Brakes:
    def __init__(self, engine: Engine, progress: Progress) -> None:
        self._engine = engine
        self._progress = progress

    def pending(self, origin: Origin) -> list[Run]:
        """This person's runs with an effect still to come. One from a group may be spoken of 1:1."""
        specs = self._engine.catalog.specs
        return [
            run
            for run in self._engine.records.open.values()
            if run.origin.person == origin.person and not run.ending
            if run.origin.chat == origin.chat or is_direct(origin.chat or "")
            if any(
                step.state not in DONE and (step.plan.skill not in specs or specs[step.plan.skill].effect != "none")
                for step in run.steps
            )
        ]

    def stop(self, tx: Tx, origin: Origin) -> Run | None:
        """Cancels the run that the words put off, if only one can be meant and it would not wait for an answer."""
        runs = self.pending(origin) if postpones(origin.text) else []
        if len(runs) != 1 or runs[0].needs_person or runs[0].origin.chat != origin.chat:
            return None
        return self._engine.decide(tx, runs[0].id, Decided("cancel", origin.person))

    def offer(self, tx: Tx, origin: Origin, reading: Reading) -> Reply | None:
        """What is still going on, with a button to stop it, unless the words are plainly about something else."""
        if reading.control or reading.steering or reading.answers:
            return None
        is_idle = reading.decision == "none"
        is_doubtful = hesitates(origin.text) if is_idle else postpones(origin.text)
        is_unread = is_idle or reading.unsure
        runs = [run for run in self.pending(origin) if is_doubtful or (is_unread and not run.needs_person)][-MAX_SHOWN:]
        if not runs:
            return None
        labels = [f"取消第{number}件" for number in "一二三"] if runs[1:] else ["取消"]
        options = [Option(label=label, choice="cancel", run=run.id) for label, run in zip(labels, runs, strict=False)]
        lines = [f"· {self._progress.line(tx, run, origin.chat)}" for run in runs]
        # 对 may answer it only if it is a question, and no other is being put.
        asks = is_idle and is_doubtful
        closing = "要取消吗？" if asks else "不要了请点“取消”。"
        return Reply("\n".join(["这些还没有结束：", *lines, closing]), options, can_be_typed=asks)


def with_offer(reading: Reading, offer: Reply) -> Reply:
    """In place of the reply to words that led to nothing. 好的，我不会去做 would be untrue of what is going on."""
    said = f"{reading.text.partition('。')[0]}。" if reading.missed else reading.text
    return offer if said.startswith("好的") else replace(offer, text=f"{said}\n{offer.text}")
