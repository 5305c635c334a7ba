"""Starts the run that a message asks for, and remembers what later messages may build on."""

from bot import memories, wording
from bot.channels.base import Incoming
from bot.doorman import names
from bot.ears import Ears
from bot.followups import new_steps
from bot.intake import Taken
from bot.memories import Request, Thread
from bot.replies import Replies
from bot.shelf import Shelf
from engine.engine import Engine
from engine.plan import Plan, Ref, Refused, Step
from engine.run import Run
from engine.store import Tx
from skills.addresses import local_id


class Starter:
    def __init__(self, engine: Engine, ears: Ears, replies: Replies, shelf: Shelf) -> None:
        self._engine = engine
        self._ears = ears
        self._replies = replies
        self._shelf = shelf

    def start(self, tx: Tx, taken: Taken, message: Incoming) -> Run:
        engine, origin, reading, thread = self._engine, taken.origin, taken.reading, taken.thread
        chain = engine.gate.admit_steps(with_upload(reading.steps, thread), origin)
        steps, reused = new_steps(tx, engine, self._shelf, chain, reading.earlier, thread.results)
        if not steps:
            raise Refused("这件事刚才已经办过了。要重新做一遍，请说“再来一次”。")
        harmless: list[Step] = []
        for step in reading.steps:
            if engine.catalog.get(step.skill).effect == "none" and {*step.after} <= {each.id for each in harmless}:
                harmless.append(step)
        new = {step.id for step in steps}
        description = self._ears.describe([step for step in reading.steps if step.id in new or step in harmless])
        name = names.tidy(message.sender_name or local_id(message.sender))

        def on_created(run: Run) -> None:
            results = reused | {step.id: Ref(run=run.id, step=step.id) for step in run.steps if not step.parent}
            memories.keep_thread(tx, origin, thread.model_copy(update={"results": results}))
            request = Request(
                description=description,
                heard=taken.heard,
                note="\n".join(filter(None, [reading.text, self._left_waiting(tx, steps, reused)])),
                choices=reading.choices,
                context=thread.digest,
                person=origin.person,
                asker=f"{name}（不在通讯录里）" if origin.person == origin.account else "",
                chain=harmless,
                results=results,
                upload=thread.upload,
            )
            memories.keep_request(tx, run.id, request)
            self._replies.acknowledge(tx, run, f"{taken.heard}收到，正在办：{description}")

        return engine.submit(tx, Plan(steps=steps), origin, on_created)

    def _left_waiting(self, tx: Tx, steps: list[Step], reused: dict[str, Ref]) -> str:
        """A plain 发给李总 does not take back a send that waits for a yes, and the requester must know that."""
        catalog = self._engine.catalog
        if any(catalog.get(step.skill).effect != "none" for step in steps):
            for ref in reused.values():
                if (earlier := self._engine.run(tx, ref.run or "")).needs_person or earlier.index.timed:
                    return f"前一件事还没结束（{wording.doing(catalog, earlier)}）。不要了的话，请说“取消”。"
        return ""


def with_upload(steps: list[Step], thread: Thread) -> list[Step]:
    return [thread.upload.resolve(step) for step in steps] if thread.upload else steps
