"""Runs that nobody is told of, because a message cannot be understood without their result."""

from collections.abc import Sequence
from typing import Any

from bot.wording import explained
from engine import causes
from engine.engine import Engine
from engine.plan import Origin, Plan, Refused, Step
from engine.run import Run


async def run_silently(
    engine: Engine, step: Step, purpose: str, seconds: float, near: str | None = None, before: Sequence[Step] = ()
) -> Any:
    """The output of a step that has no effect. Raises `Refused` with the reason if there is none in time."""

    def output(run: Run) -> Any:
        if run.state == "completed":
            return run.steps[-1].output
        for diagnosis in filter(None, (each.diagnosis for each in run.steps)):
            raise Refused(explained(diagnosis), diagnosis.code)
        raise Refused(f"等了 {seconds:g} 秒也没能{purpose}，可能是没有节点在线。请稍后再发一次。", "timeout")

    plan, origin = (
        Plan(steps=[*before, step], on_failure="stop", deadline=seconds),
        Origin(text=purpose, near=near, cause=causes.ERRAND),
    )
    run_id = await engine.store.write(lambda tx: engine.submit(tx, plan, origin).id)
    return await engine.look(run_id, output, seconds + 5)
