"""Keeps one child warm, and ends it when its step hangs, grows too large or is cancelled."""

import json
import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
from pydantic import TypeAdapter
from pydantic_core import to_json

from engine.events import NEVER_STARTED, Outcome, Status
from engine.protocol import OUTCOME, Order, Progress
from engine.worker import child
from skills.context import Part
from skills.errors import Diagnosis
from skills.spec import SkillSpec

WATCH_SECONDS = 0.02
START_SECONDS = 120
MAX_PARTS = 200


class CannotStart(Exception):
    """The message says why."""


class Runner:
    def __init__(self, setup: child.Setup, memory_bytes: int) -> None:
        self._setup = setup
        self._memory_bytes = memory_bytes
        self._process: Any = None
        self.specs: list[SkillSpec] = []

    def warm(self) -> None:
        if self._process and self._process.is_alive():
            return
        self._setup.folder.mkdir(exist_ok=True)
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=child.serve, args=(theirs, self._setup))
        self._process.start()
        theirs.close()
        try:
            message = self._pipe.recv_bytes() if self._pipe.poll(START_SECONDS) else b""
        except (EOFError, OSError):
            message = b""
        if not message.startswith(child.SPECS):
            self.kill()
            raise CannotStart(message[1:].decode() or "运行技能的进程没能启动，请检查 plugins 里的文件。")
        self.specs = TypeAdapter(list[SkillSpec]).validate_json(message[1:])

    def kill(self) -> None:
        """Returns once the child, and whatever it started, is dead."""
        process, self._process = self._process, None
        if process is None:
            return
        family = []
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
        process.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.join()

    def run(self, order: Order, brief: Any, progress: Progress, should_stop: Callable[[], bool]) -> Outcome:
        """`should_stop` is asked again and again while the step is slow."""
        began = time.monotonic()
        try:
            self._pipe.send_bytes(to_json((order, brief)))
        except OSError:
            self.kill()
            return Outcome(order.id, "not_done", diagnosis=NEVER_STARTED)
        watch_at = began + WATCH_SECONDS
        while True:
            try:
                message = self._pipe.recv_bytes() if self._pipe.poll(WATCH_SECONDS) else b""
            except (EOFError, OSError):
                crash = Diagnosis(code="crashed", message="运行这一步的进程意外退出了。", passing=True)
                return self._abort(order, "failed", crash, progress, began)
            if message.startswith(child.OUTCOME):
                outcome = OUTCOME.validate_json(message[1:])
                outcome.parts = progress.parts
                return outcome
            if message:
                _note(progress, json.loads(message[1:]))
            if (now := time.monotonic()) >= watch_at:
                watch_at = now + WATCH_SECONDS
                if trouble := self._trouble(order, now - began, should_stop()):
                    return self._abort(order, *trouble, progress, began)

    def _trouble(self, order: Order, seconds: float, is_stopped: bool) -> tuple[Status, Diagnosis] | None:
        if is_stopped:
            return "failed", Diagnosis(code="stopped", message="执行到一半时被终止了。", passing=True)
        if seconds > order.timeout:
            return "timeout", Diagnosis(code="timeout", message=f"超过 {order.timeout:g} 秒还没有做完。", passing=True)
        with suppress(psutil.Error, AttributeError):
            if psutil.Process(self._process.pid).memory_info().rss > self._memory_bytes:
                limit = self._memory_bytes // 2**20
                return "failed", Diagnosis(code="memory", message=f"这一步用的内存超过了 {limit} MB。")
        return None

    def _abort(self, order: Order, status: Status, why: Diagnosis, progress: Progress, began: float) -> Outcome:
        self.kill()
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
