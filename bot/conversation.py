"""Turns one message into its answer: a run, a question, or a reply."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic_core import to_json

from bot import memories
from bot.brakes import Brakes, with_offer
from bot.cards import Answer, Cards, Reply
from bot.channels.base import Incoming
from bot.controls import Controls
from bot.doorman.door import Doorman
from bot.ears import Ears
from bot.followups import withdraw_corrected
from bot.inbox import Handled, Overtaken, Response
from bot.intake import Intake, Taken
from bot.memories import Thread
from bot.people import People
from bot.progress import Progress
from bot.quotes import Quoted, find_quoted
from bot.replies import Replies
from bot.schedules.talk import ScheduleTalk
from bot.shelf import Shelf
from bot.starting import Starter, with_upload
from bot.verdicts import Verdicts, is_a_verdict, may_be_a_verdict
from engine.engine import Engine
from engine.plan import Origin, Refused
from engine.store import Tx
from nlu.dialogue.context import cancelled, resumed, showing
from nlu.dialogue.declining import WONT
from nlu.dialogue.inquiries import points_at_a_result
from nlu.reading import Memory, Steering
from skills.addresses import is_direct

if TYPE_CHECKING:
    from bot.schedules.watches import Watches

Command = Callable[[Incoming, Origin], Response | None]


@dataclass(frozen=True)
class _Scene:
    """What is stored about the moment at which a message arrives."""

    message: Incoming
    origin: Origin
    answer: Answer | None
    quoted: Quoted | None
    thread: Thread
    memory: Memory
    is_awaited: bool
    """The words may be meant for an approval that waits for their sender."""


class Conversation:
    schedules: ScheduleTalk
    watches: "Watches"
    """Both are set by the schedules' service."""

    def __init__(
        self,
        engine: Engine,
        people: People,
        ears: Ears,
        cards: Cards,
        replies: Replies,
        shelf: Shelf,
        intake: Intake,
        doorman: Doorman,
        controls: Controls,
        progress: Progress,
        verdicts: Verdicts,
    ) -> None:
        self._engine = engine
        self._people = people
        self._ears = ears
        self._cards = cards
        self._starter = Starter(engine, ears, replies, shelf)
        self._intake = intake
        self._controls = controls
        self._progress = progress
        self._verdicts = verdicts
        self._brakes = Brakes(engine, progress)
        self._doorman = doorman
        self.deciders: dict[str, Callable[[Tx, Answer, Origin], Reply | None]] = {}
        """For the cards whose hold is `KIND:...`, by kind. Each may raise `Refused`."""
        self.commands: list[Command] = []
        """Each may take a message before it is read as a request."""

    async def handle(self, message: Incoming, received_at: float) -> Response:
        store, quote = self._engine.store, message.quote
        quoted = await store.read(partial(find_quoted, chat=message.chat, quote=quote)) if quote else None
        scene = await store.write(partial(self._look, message, quoted))
        origin, answer = scene.origin, scene.answer
        if response := self._doorman.screen(message, origin, answer):
            return response
        if message.problem:
            return partial(self._refuse, origin, message.problem)
        if message.click and not answer:
            return partial(self._reply, origin, Reply("这个按钮已经失效了。"))
        if answer and answer.option.says is None:
            return partial(self._decide, origin, answer)
        if answer and (objection := _objection(answer, scene)):
            return partial(self._reply, origin, Reply(objection))
        if scene.is_awaited and is_a_verdict(origin.text):  # It must not be a yes to a question of their own.
            return partial(self._point, origin)
        for command in self.commands:
            if response := command(message, origin):
                return response
        try:
            taken = await self._intake.take(message, received_at, origin, scene.thread, scene.memory, scene.quoted)
            if (steering := taken.reading.steering) and steering.verb == "change":
                taken = await self._carried_on(taken, steering, received_at)
            if taken.reading.control == "status" and not taken.about and points_at_a_result(taken.origin.text):
                run = await store.write(partial(self._progress.meant, origin=taken.origin))
                taken = await self._intake.turned_to(run, taken, received_at) if run else taken
            prepared = await self.watches.prepare(origin, taken.reading, received_at) if taken.reading.watch else None
        except Refused as refusal:
            return partial(self._refuse, origin, str(refusal))
        examples = []
        if taken.reading.control == "help":
            examples = await self._ears.use(lambda ear: ear.examples(self._ears.speaker(origin)))
        return partial(self._respond, scene, taken, examples, prepared)

    async def _carried_on(self, taken: Taken, steering: Steering, at: float) -> Taken:
        """A change to a schedule is read as the next thing said in the talk that made it."""
        origin, now = taken.origin, self._people.local_time(at)
        stored = await self._engine.store.read(lambda sql: self.schedules.talk_behind(sql, origin, steering, at))
        if (memory := resumed(taken.reading.memory, now, stored)) is None:
            return taken
        reading = await self._ears.read(origin.model_copy(update={"text": steering.rest}), now, memory, (), None)
        if reading.control == "unschedule":  # Its last recipient was taken away.
            stop = replace(steering, verb="delete", is_doubtful=True)
            return replace(taken, reading=replace(taken.reading, steering=stop))
        if reading.control or reading.memory.context.get("standing") != stored["standing"]:
            # Read as a request of its own, it would be carried out now.
            raise Refused("没听懂要怎么改，它还是原来的样子。可以改时间、收件人或内容，也可以删掉重新设一个。")
        return replace(taken, reading=reading, thread=Thread(context=reading.memory.context))

    def _look(self, message: Incoming, quoted: Quoted | None, tx: Tx) -> _Scene:
        chat, text = message.chat, message.text
        if message.click:
            answer = self._cards.clicked(tx, message.click)
        else:
            answer = self._cards.typed(tx, text, chat, quoted.card if quoted else None)
        # A platform may not say where a card was clicked, and then names the clicker's 1:1 chat.
        if answer and message.click and is_direct(chat) and not is_direct(answer.chat):
            chat = answer.chat
        if answer and message.click:
            text = answer.option.says or answer.option.label
        origin = self._people.origin(message.sender, chat, text)
        if quoted and quoted.run and (run := self._engine.run(tx, quoted.run)).origin.person != origin.person:
            # Carrying on from it would spell out here what it was asked to do.
            quoted = quoted if self._people.access.may_show(chat, run.limits) else Quoted(None)
        answer = answer or (None if message.click or message.quote else self._cards.agreed(tx, origin))
        is_awaited = not answer and (is_a_verdict(text) or may_be_a_verdict(text)) and self._verdicts.awaits(origin)
        return _Scene(message, origin, answer, quoted, *memories.recall(tx, origin), is_awaited)

    def _reply(self, origin: Origin, reply: Reply, tx: Tx) -> None:
        self._cards.reply(tx, origin, reply)

    def _point(self, origin: Origin, tx: Tx) -> None:
        if reply := self._verdicts.point(tx, origin):
            self._cards.reply(tx, origin, reply)

    def _refuse(self, origin: Origin, why: str, tx: Tx) -> None:
        """After a file or a memo that could not be read, 这个 must not mean the request before it."""
        memories.keep_thread(tx, origin, Thread())
        self._cards.close_questions(tx, origin)
        self._reply(origin, Reply(why), tx)

    def _decide(self, origin: Origin, answer: Answer, tx: Tx) -> Handled:
        try:
            if not answer.is_open:
                raise Refused("这件事已经处理过了。")
            reply = self.deciders.get((answer.hold or "").partition(":")[0], self._controls.answer)(tx, answer, origin)
            if not answer.hold:
                self._cards.close(tx, f"已选择：{answer.option.label}", name=answer.card)
        except Refused as refusal:
            reply = Reply(f"{origin.person}：{refusal}" if origin.person != origin.account else str(refusal))
        if reply:
            self._reply(origin, reply, tx)
        return Handled(run=answer.option.run)

    def _respond(
        self, scene: _Scene, taken: Taken, examples: list[str], prepared: Callable[[Tx], Reply] | None, tx: Tx
    ) -> Handled:
        origin, answer, reading, thread = taken.origin, scene.answer, taken.reading, taken.thread
        # On some platforms a click and a message of one person are handled side by side.
        if memories.recall_thread(tx, origin) != scene.thread:
            raise Overtaken
        if answer:
            self._cards.close(tx, f"已选择：{answer.option.label}", name=answer.card)
        if thread.digest != scene.thread.digest:
            self._cards.close_questions(tx, origin)
        if reading.memory.preferences != scene.memory.preferences:
            memories.keep_preferences(tx, origin, reading.memory)
        memories.keep_thread(tx, origin, thread)
        if reading.corrects and not reading.standing:
            withdraw_corrected(tx, self._engine, origin, scene.thread.results, reading.steps)
        run, reply, is_idle = None, None, reading.decision == "none" and not reading.answers
        # Asked before anything starts, so that it is about what was under way.
        brake = None if answer else self._brakes.offer(tx, origin, reading)
        try:
            if prepared:
                reply = prepared(tx)
            elif reading.steering:
                reply = self.schedules.steer(tx, origin, reading.steering)
            elif reading.control == "schedules":
                reply = self.schedules.chooser.listing(tx, origin)
            elif reading.control:
                is_quoting = scene.message.quote is not None
                reply = self._controls.obey(tx, reading.control, origin, examples, taken.about, is_quoting)
            elif reading.standing:
                reply = self.schedules.make(tx, origin, reading, with_upload(reading.steps, thread))
            elif reading.decision == "run":
                run = self._starter.start(tx, taken, scene.message)
            elif is_idle and (stopped := self._brakes.stop(tx, origin)):
                brake, reply = None, None if stopped.ended else Reply("正在停止，稍等。")
                if any(ref.run == stopped.id for ref in thread.results.values()):
                    context = cancelled(reading.memory, self._people.local_time(tx.now)).context
                    memories.keep_thread(tx, origin, thread := thread.model_copy(update={"context": context}))
            elif is_idle and scene.is_awaited and is_direct(origin.chat or ""):
                reply = self._verdicts.point(tx, origin)
            elif is_idle and (hint := self._cards.hint(tx, origin.text, origin.chat or "")):
                reply = Reply(hint)
            elif is_idle and is_a_verdict(origin.text):
                reply = self._verdicts.point(tx, origin)
            elif is_idle and brake:
                reply, brake = with_offer(reading, brake), None
            elif is_idle and (reading.missed or reading.text.startswith(WONT)):
                reply = Reply.of(
                    replace(reading, text="\n".join([reading.text, *self._progress.unsettled(tx, origin)]))
                )
            else:
                for step in reading.steps:
                    self._engine.catalog.get(step.skill)  # Asking about something that cannot be done wastes a turn.
                reply = Reply.of(reading)
        except Refused as refusal:
            reply = Reply(str(refusal))
            if reading.decision != "run" and not reading.control:
                thread = scene.thread  # The question was never put, so nothing can answer it.
                memories.keep_thread(tx, origin, thread)
        if brake:
            self._cards.reply(tx, origin, brake)
        if reply and reply.shown:
            context = showing(reading.memory, self._people.local_time(tx.now), reply.shown).context
            memories.keep_thread(tx, origin, thread := thread.model_copy(update={"context": context}))
        if reply:
            self._cards.reply(tx, origin, replace(reply, text=taken.heard + reply.text), thread.digest)
        how = {
            "text": origin.text,
            "decision": reading.decision,
            "control": reading.control,
            "missing": reading.missing,
            "offered": [each.says for each in reading.choices] if reading.missed else None,
            "missed": reading.missed or None,
            "steps": reading.steps,
        }
        return Handled(to_json(how, exclude_none=True).decode(), run.id if run else None)


def _objection(answer: Answer, scene: _Scene) -> str | None:
    if answer.person != scene.origin.person or answer.chat != scene.origin.chat:
        return "这个问题是问发起人的，只有本人能回答。"
    if not answer.is_open or answer.context != scene.thread.digest:
        return "这个问题已经回答过，或者已经过去了。"
    return None
