"""Understanding, off the event loop, with the skills that there are now."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

from nlu.understander import Understander

from engine.engine import Engine
from engine.plan import Origin, Step
from nlu.llm.planner import Planner
from nlu.reading import Memory, Reading, Speaker
from skills.builtin.signatures import PLAN_REST
from skills.spec import SkillSpec


class Ears:
    def __init__(self, engine: Engine, planner: Planner | None) -> None:
        self._engine = engine
        self._planner = planner
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="nlu")
        self._specs: dict[str, SkillSpec] = {}

    async def current(self) -> Understander:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._current)

    def _current(self) -> Understander:
        specs = self._engine.catalog.specs
        if specs is not self._specs:
            spoken = [spec for spec in specs.values() if spec.name != PLAN_REST.name]
            self._understander, self._specs = Understander(self._engine.access.workspace, spoken), specs
        return self._understander

    def describe(self, steps: list[Step]) -> str:
        """From any thread, once `current` has been awaited."""
        specs = self._engine.catalog.specs
        if len(steps) <= 10 and all(step.skill in self._specs and step.skill != PLAN_REST.name for step in steps):
            return self._understander.describe(steps)
        return "、".join(
            dict.fromkeys(specs[step.skill].title if step.skill in specs else step.skill for step in steps)
        )

    def speaker(self, origin: Origin, nodes: tuple[str, ...] = ()) -> Speaker:
        access = self._engine.access
        workspace = access.workspace
        return Speaker(
            name=origin.person if origin.person in workspace.contacts else None,
            hidden_skills=frozenset(name for name in workspace.skills if not access.may_ask(origin, f"skill:{name}")),
            hidden_datasets=frozenset(
                name for name in workspace.datasets if not access.may_ask(origin, f"dataset:{name}")
            ),
            nodes=nodes,
        )

    async def read(self, origin: Origin, now: datetime, memory: Memory, nodes: tuple[str, ...]) -> Reading:
        loop, speaker = asyncio.get_running_loop(), self.speaker(origin, nodes)
        reading = await loop.run_in_executor(
            self._thread, lambda: self._current().read(origin.text, now=now, memory=memory, speaker=speaker)
        )
        if reading.unsure and self._planner:
            return await self._planner.reconsider(reading, self._understander, origin, now, memory, speaker)
        return reading

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
