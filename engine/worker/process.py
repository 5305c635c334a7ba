"""One child process, with the plugins that it has loaded and the processes that it has started."""

import multiprocessing
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from engine.worker import child, family
from skills.plugins.source import Plugin

START_SECONDS = 120
LOAD_SECONDS = 30
LOOK_SECONDS = 0.02


class CannotStart(Exception):
    """The message says why."""


class CannotLoad(Exception):
    """The message says why."""


class ChildProcess:
    def __init__(self, setup: child.Setup) -> None:
        """Returns at once. The first thing that it says is that it is ready."""
        setup.folder.mkdir(exist_ok=True)
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=child.serve, args=(theirs, setup))
        self._process.start()
        theirs.close()
        assert self._process.pid
        self._pid = self._process.pid
        self._mark = family.mark(self._pid)
        self._family: set[psutil.Process] = set()
        self._is_ready = self._is_ended = False
        self.loaded: set[str] = set()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._pid).memory_info().rss
        return 0

    def await_ready(self, should_stop: Callable[[], bool] = lambda: False) -> None:
        if not self._is_ready and self._answer(START_SECONDS, should_stop) != child.READY:
            self.kill()
            raise CannotStart("运行技能的进程没能启动，原因见节点的日志。")
        self._is_ready = True

    def load(self, plugin: Plugin, should_stop: Callable[[], bool]) -> None:
        with suppress(OSError):
            self.pipe.send_bytes(child.LOAD + plugin.model_dump_json().encode())
        answer = self._answer(LOAD_SECONDS, should_stop)
        if answer != child.READY:
            self.kill()
            raise CannotLoad(answer[1:].decode() or f"{plugin.source.where}：加载时卡住或者退出了。")
        self.loaded.add(plugin.id)

    def _answer(self, seconds: float, should_stop: Callable[[], bool]) -> bytes:
        give_up_at = time.monotonic() + seconds
        with suppress(EOFError, OSError):
            while not self.pipe.poll(LOOK_SECONDS):
                if time.monotonic() > give_up_at or should_stop() or not self.is_alive:
                    break
            if self.pipe.poll():
                return self.pipe.recv_bytes()
        return b""

    def note_family(self) -> None:
        """Where processes cannot be marked, nothing else leads to them after a crash."""
        if self._mark is None and self.is_alive:
            self._family = {each for each in self._family if each.is_running()} | family.descendants(self._pid)

    def kill(self) -> None:
        """Returns once the child, and whatever it started, is dead."""
        if self._is_ended:
            return
        self._is_ended = True
        known = self._family | (family.descendants(self._pid) if self.is_alive else set())
        self._process.kill()
        family.end(known, self._mark, but=self._pid)
        self._process.join()
