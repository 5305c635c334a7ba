"""Understanding, off the event loop, with the skills and the data that there are now."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TypeVar

from bot.lessons import Lessons
from bot.sources import Sources, Upload, as_known
from engine.engine import Engine
from engine.plan import Origin, Step
from nlu.llm.planner import Planner
from nlu.reading import Memory, Reading, Speaker
from nlu.understander import Understander
from skills.builtin.signatures import UNSPOKEN

T = TypeVar("T")

MAX_UPLOADS_READY = 8


class Ears:
    def __init__(self, engine: Engine, sources: Sources, planner: Planner | None) -> None:
        self._engine = engine
        self._sources = sources
        self._planner = planner
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="nlu")
        self._built_from: tuple[object, ...] = (None, None, None, None)
        self._for_uploads: dict[str, Understander] = {}
        self.lessons = Lessons()
        """Replaced, never changed."""

    async def use(self, work: Callable[[Understander], T], upload: Upload | None = None) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, lambda: work(self._current(upload)))

    def _current(self, upload: Upload | None) -> Understander:
        specs, learned, workspace, lessons = now = (
            self._engine.catalog.specs,
            self._sources.learned,
            self._engine.access.workspace,
            self.lessons,
        )

        def build(upload: Upload | None) -> Understander:
            spoken = [spec for spec in specs.values() if spec.name not in UNSPOKEN]
            return Understander(
                lessons.laid_over(as_known(workspace, learned, upload)), spoken, has_llm=bool(self._planner)
            )

        if any(new is not old for new, old in zip(now, self._built_from, strict=True)):
            self._understander, self._built_from, self._for_uploads = build(None), now, {}
        if upload is None:
            return self._understander
        key = upload.file.sha256 + upload.file.name
        if key not in self._for_uploads:
            self._for_uploads[key] = build(upload)
        if len(self._for_uploads) > MAX_UPLOADS_READY:
            del self._for_uploads[next(iter(self._for_uploads))]
        return self._for_uploads[key]

    def describe(self, steps: list[Step]) -> str:
        """From any thread, once `use` has been awaited."""
        specs = self._engine.catalog.specs
        if len(steps) <= 10 and not any(step.skill in UNSPOKEN or step.expressions for step in steps):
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
            # Buttons and examples are seen by the whole chat.
            hidden_datasets=frozenset(
                name for name in workspace.datasets if not self._is_open(origin, f"dataset:{name}")
            ),
            nodes=nodes,
        )

    def _is_open(self, origin: Origin, limit: str) -> bool:
        access = self._engine.access
        return access.may_ask(origin, limit) and (origin.chat is None or access.may_show(origin.chat, [limit]))

    async def read(
        self, origin: Origin, now: datetime, memory: Memory, nodes: tuple[str, ...], upload: Upload | None
    ) -> Reading:
        speaker = self.speaker(origin, nodes)

        async def read(text: str, memory: Memory) -> Reading:
            await self._sources.learn_missing(text)
            return await self.use(lambda ear: ear.read(text, now=now, memory=memory, speaker=speaker), upload)

        reading, meant = await read(origin.text, memory), self.lessons.meaning(origin.text)
        # A lesson never takes the place of an answer or a control, nor of a follow-up such as 发给财务.
        is_taught = meant != origin.text and not reading.answers and not reading.control
        if is_taught and (reading.decision != "run" or (await read(origin.text, Memory())).missed):
            return await read(meant, memory)
        if self._planner and upload is None:
            return await self._planner.reconsider(reading, self._understander, origin, now, memory, speaker)
        return reading

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
