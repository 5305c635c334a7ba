"""Turns one message into its answer: a run, a question, or a reply."""

from dataclasses import dataclass, replace
from functools import partial

from pydantic_core import to_json

from bot import memories
from bot.cards import Answer, Cards, Option
from bot.channels.base import Incoming, Outgoing
from bot.controls import NO_SCHEDULES, Controls, Reply
from bot.doorman.door import Doorman
from bot.ears import Ears
from bot.followups import new_steps
from bot.inbox import Handled, Overtaken, Response
from bot.intake import Intake, Taken
from bot.memories import Request, Thread
from bot.people import People
from bot.quotes import Quoted, find_quoted
from bot.replies import Replies
from bot.shelf import Shelf
from engine.cluster import Cluster
from engine.engine import Engine
from engine.plan import Origin, Plan, Ref, Refused, Step
from engine.run import Run
from engine.store import Tx
from nlu.reading import Memory
from skills.addresses import is_direct


@dataclass(frozen=True)
class _Scene:
    """What is stored about the moment at which a message arrives."""

    origin: Origin
    answer: Answer | None
    quoted: Quoted | None
    thread: Thread
    memory: Memory


class Conversation:
    def __init__(
        self,
        engine: Engine,
        cluster: Cluster,
        people: People,
        ears: Ears,
        cards: Cards,
        replies: Replies,
        shelf: Shelf,
        intake: Intake,
        doorman: Doorman,
    ) -> None:
        self._engine = engine
        self._cluster = cluster
        self._people = people
        self._ears = ears
        self._cards = cards
        self._replies = replies
        self._shelf = shelf
        self._intake = intake
        self._controls = Controls(engine, cluster, people, replies)
        self._doorman = doorman

    async def handle(self, message: Incoming, received_at: float) -> Response:
        scene = await self._engine.store.write(partial(self._look, message))
        origin, answer = scene.origin, scene.answer
        if response := self._doorman.screen(message, origin, answer):
            return response
        if message.problem or (message.click and not answer):
            return partial(self._reply, origin, Reply(message.problem or "这个按钮已经失效了。"))
        if answer and answer.option.says is None:
            return partial(self._decide, origin, answer)
        if answer and (objection := _objection(answer, scene)):
            return partial(self._reply, origin, Reply(objection))
        try:
            taken = await self._intake.take(message, received_at, origin, scene.thread, scene.memory, scene.quoted)
        except Refused as refusal:
            return partial(self._reply, origin, Reply(str(refusal)))
        examples = []
        if taken.reading.control == "help":
            examples = await self._ears.use(lambda ear: ear.examples(self._ears.speaker(origin)))
        return partial(self._respond, scene, taken, examples)

    def _look(self, message: Incoming, tx: Tx) -> _Scene:
        chat, text = message.chat, message.text
        quoted = find_quoted(tx, chat, message.quote) if message.quote else None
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
        return _Scene(origin, answer, quoted, *memories.recall(tx, origin))

    def _reply(self, origin: Origin, reply: Reply, tx: Tx, context: str = "") -> None:
        assert origin.chat
        message = Outgoing(chat=origin.chat, text=reply.text, mentions=[origin.account] if origin.account else [])
        self._cards.post(tx, message, reply.options, person=origin.person, context=context)

    def _decide(self, origin: Origin, answer: Answer, tx: Tx) -> Handled:
        try:
            if not answer.is_open:
                raise Refused("这件事已经处理过了。")
            reply = self._controls.answer(tx, answer, origin)
            if not answer.hold:
                self._cards.close(tx, f"已选择：{answer.option.label}", name=answer.card)
        except Refused as refusal:
            reply = Reply(f"{origin.person}：{refusal}" if origin.person != origin.account else str(refusal))
        if reply:
            self._reply(origin, reply, tx)
        return Handled(run=answer.option.run)

    def _respond(self, scene: _Scene, taken: Taken, examples: list[str], tx: Tx) -> Handled:
        origin, answer, reading, thread = taken.origin, scene.answer, taken.reading, taken.thread
        # On some platforms a click and a message of one person are handled side by side.
        if memories.recall_thread(tx, origin) != scene.thread:
            raise Overtaken
        if answer:
            self._cards.close(tx, f"已选择：{answer.option.label}", name=answer.card)
        if thread.digest != scene.thread.digest:
            self._cards.close(tx, "", chat=origin.chat, person=origin.person, hold=None)
        if reading.memory.preferences != scene.memory.preferences:
            memories.keep_preferences(tx, origin, reading.memory)
        memories.keep_thread(tx, origin, thread)
        run, reply = None, None
        try:
            if reading.control:
                reply = self._controls.obey(tx, reading.control, origin, examples, taken.about)
            elif reading.fires or "time" in reading.missing:
                raise Refused(NO_SCHEDULES)
            elif reading.decision == "run":
                run = self._start(tx, taken)
            else:
                for step in reading.steps:
                    self._engine.catalog.get(step.skill)  # Asking about something that cannot be done wastes a turn.
                reply = Reply(reading.text, [Option(label=each.label, says=each.says) for each in reading.choices])
        except Refused as refusal:
            reply = Reply(str(refusal))
            if reading.decision != "run" and not reading.control:
                thread = scene.thread  # The question was never put, so nothing can answer it.
                memories.keep_thread(tx, origin, thread)
        if reply:
            self._reply(origin, replace(reply, text=taken.heard + reply.text), tx, thread.digest)
        how = {
            "text": origin.text,
            "decision": reading.decision,
            "control": reading.control,
            "missing": reading.missing,
            "steps": reading.steps,
        }
        return Handled(to_json(how, exclude_none=True).decode(), run.id if run else None)

    def _start(self, tx: Tx, taken: Taken) -> Run:
        engine, origin, reading, thread = self._engine, taken.origin, taken.reading, taken.thread
        chain = [thread.upload.resolve(step) for step in reading.steps] if thread.upload else reading.steps
        chain = engine.gate.admit_steps(chain, origin)
        steps, reused = new_steps(tx, engine, self._shelf, chain, reading.earlier, thread.results)
        if not steps:
            raise Refused("这件事刚才已经办过了。要重新做一遍，请说“再来一次”。")
        harmless: list[Step] = []
        for step in reading.steps:
            if engine.catalog.get(step.skill).effect == "none" and {*step.after} <= {each.id for each in harmless}:
                harmless.append(step)
        new = {step.id for step in steps}
        description = self._ears.describe([step for step in reading.steps if step.id in new or step in harmless])

        def on_created(run: Run) -> None:
            results = reused | {step.id: Ref(run=run.id, step=step.id) for step in run.steps if not step.parent}
            memories.keep_thread(tx, origin, thread.model_copy(update={"results": results}))
            request = Request(
                description=description,
                heard=taken.heard,
                note=reading.text,
                choices=reading.choices,
                context=thread.digest,
                person=origin.person,
                chain=harmless,
                results=results,
                upload=thread.upload,
            )
            memories.keep_request(tx, run.id, request)
            self._replies.acknowledge(tx, run, f"{taken.heard}收到，正在办：{description}")

        return engine.submit(tx, Plan(steps=steps), origin, on_created)


def _objection(answer: Answer, scene: _Scene) -> str | None:
    if answer.person != scene.origin.person or answer.chat != scene.origin.chat:
        return "这个问题是问发起人的，只有本人能回答。"
    if not answer.is_open or answer.context != scene.thread.digest:
        return "这个问题已经回答过，或者已经过去了。"
    return None
