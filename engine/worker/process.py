"""One child process, with the plugins that it has loaded and the processes that it has started."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from engine.worker import child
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
        self._family: set[psutil.Process] = set()
        self._is_ready = self._is_ended = False
        self.loaded: set[str] = set()

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).memory_info().rss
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
        """After a crash, nothing else leads to a process that has left the child's group."""
        if self.is_alive:
            with suppress(psutil.Error):
                known = {member for member in self._family if member.is_running()}
                self._family = known | {*psutil.Process(self._process.pid).children(recursive=True)}

    def kill(self) -> None:
        """Returns once the child, and whatever it started, is dead."""
        if self._is_ended:
            return
        self._is_ended = True
        self.note_family()
        pid = self._process.pid
        assert pid
        # Once it has been waited for, its number may be another process's, unless its group lives on.
        if hasattr(os, "killpg") and (self.is_alive or not psutil.pid_exists(pid)):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, signal.SIGKILL)
        self._process.kill()
        for member in self._family:
            with suppress(psutil.Error):
                for each in (*member.children(recursive=True), member):
                    with suppress(psutil.Error):
                        each.kill()
        self._process.join()
