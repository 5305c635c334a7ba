"""Keeps a slot's children warm, and ends one when its step hangs, grows too large or is cancelled."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from engine.events import NEVER_STARTED, Outcome, Status
from engine.protocol import OUTCOME, Order, Progress
from engine.worker import child
from engine.worker.process import CannotLoad, ChildProcess
from skills.context import Part
from skills.errors import Diagnosis, NotDone
from skills.plugins.environments import environment_of
from skills.plugins.library import Library, Offer
from skills.spec import SkillSpec

WATCH_SECONDS = 0.02
FAMILY_SECONDS = 0.5
MAX_PARTS = 200
MAX_ENVIRONMENTS = 4
"""Kept warm in one slot."""

_CRASHED = Diagnosis(code="crashed", message="运行这一步的进程意外退出了。", passing=True)


class Runner:
    """One child runs the built-in skills and the plain plugins, and each environment in use has another."""

    def __init__(self, setup: child.Setup, memory_bytes: int, builtin: dict[str, SkillSpec], library: Library) -> None:
        self._setup = setup
        self._memory_bytes = memory_bytes
        self._builtin = builtin
        self._library = library
        self._children: dict[Path | None, ChildProcess] = {}
        """By environment, the last used last."""
        self._offer: Offer | None = None
        self.is_outdated = False
        """Set when children would start with other variables now."""

    def warm(self) -> ChildProcess:
        """Between steps. A child that has loaded a plugin's old version goes, since nothing else unloads code."""
        if self.is_outdated:
            self.is_outdated = False
            self.kill()
        if (offer := self._library.offer) is not self._offer:
            self._offer, current = offer, {plugin.id for plugin in offer.plugins.values()}
            for each in self._children.values():
                if not each.loaded <= current:
                    each.kill()
        return self._child_for(None)

    def _child_for(self, environment: Path | None) -> ChildProcess:
        known = self._children.get(environment)
        if known is None or not known.is_alive:
            if known:
                known.kill()
            setup = replace(self._setup, environment=environment, preload=()) if environment else self._setup
            known = self._children[environment] = ChildProcess(setup)
        if environment:
            self._children[environment] = self._children.pop(environment)
            for unused in [key for key in self._children if key][:-MAX_ENVIRONMENTS]:
                self._children.pop(unused).kill()
        return known

    def prepare(self, order: Order, should_stop: Callable[[], bool]) -> None:
        """Loads the order's skill before anything is claimed. Raises `NotDone` or `CannotStart`."""
        self._child = self.warm()
        assert self._offer
        spec = self._builtin.get(order.skill) or self._offer.specs.get(order.skill)
        if spec is None or spec.version != order.version:
            raise NotDone("节点上的这个技能变了。", code="version")
        plugin = self._offer.plugins.get(order.skill)
        if plugin and plugin.source.requirements:
            self._child = self._child_for(environment_of(plugin.source, self._setup.workspace))
        self._child.await_ready(should_stop)
        if plugin and plugin.id not in self._child.loaded:
            try:
                self._child.load(plugin, should_stop)
            except CannotLoad as error:
                message, hint = f"「{spec.title}」在节点上加载不了：{error}", "请管理员检查这个插件。"
                raise NotDone(message, code="not_loaded", hint=hint, passing=should_stop()) from None

    def kill(self) -> None:
        for each in list(self._children.values()):
            each.kill()

    def run(self, order: Order, brief: Any, progress: Progress, should_stop: Callable[[], bool]) -> Outcome:
        """After `prepare`. `should_stop` is asked again and again while the step is slow."""
        began, pipe = time.monotonic(), self._child.pipe
        try:
            pipe.send_bytes(child.ORDER + to_json((order, brief)))
        except OSError:
            self._child.kill()
            return Outcome(order.id, "not_done", diagnosis=NEVER_STARTED)
        watch_at, note_at = began + WATCH_SECONDS, began + FAMILY_SECONDS / 2
        while True:
            try:
                message = pipe.recv_bytes() if pipe.poll(WATCH_SECONDS) else b""
                # A process that it started may hold the pipe open.
                if not message and not self._child.is_alive and not pipe.poll():
                    raise EOFError
            except (EOFError, OSError):
                return self._abort(order, "failed", _CRASHED, progress, began)
            if message.startswith(child.OUTCOME):
                outcome = OUTCOME.validate_json(message[1:])
                outcome.parts = progress.parts
                return outcome
            if message:
                _note(progress, json.loads(message[1:]))
            if (now := time.monotonic()) >= note_at:
                note_at = now + FAMILY_SECONDS
                self._child.note_family()
            if now >= watch_at:
                watch_at = now + WATCH_SECONDS
                if trouble := self._trouble(order, now - began, should_stop()):
                    return self._abort(order, *trouble, progress, began)

    def _trouble(self, order: Order, seconds: float, is_stopped: bool) -> tuple[Status, Diagnosis] | None:
        if is_stopped:
            return "failed", Diagnosis(code="stopped", message="执行到一半时被终止了。", passing=True)
        if seconds > order.timeout:
            return "timeout", Diagnosis(code="timeout", message=f"超过 {order.timeout:g} 秒还没有做完。", passing=True)
        if self._child.memory > self._memory_bytes:
            return "failed", Diagnosis(
                code="memory", message=f"这一步用的内存超过了 {self._memory_bytes // 2**20} MB。"
            )
        return None

    def _abort(self, order: Order, status: Status, why: Diagnosis, progress: Progress, began: float) -> Outcome:
        self._child.kill()
        parts = [Part(part.name, "failed") if part.state == "running" else part for part in progress.parts]
        return Outcome(order.id, status, diagnosis=why, seconds=time.monotonic() - began, parts=parts)


def _note(progress: Progress, news: Any) -> None:
    if isinstance(news, str):
        progress.text = news
        return
    part, parts = Part(**news), list(progress.parts)
    begun = [index for index, each in enumerate(parts) if each.name == part.name and each.state == "running"]
    if begun and part.state != "running":
        parts[begun[-1]] = part
    else:
        parts.append(part)
    progress.parts = parts[-MAX_PARTS:]
