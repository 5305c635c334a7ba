"""Learns what a source holds from another process."""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

import psutil
from pydantic_core import to_json

from skills.plugins.environments import build
from skills.plugins.source import PluginError, Source, Verdict
from skills.plugins.variables import for_plugins

IMPORT_SECONDS = 10
START_SECONDS = 120
PATIENCE_SECONDS = 0.3
"""Sources share one process, until one of them has kept the others waiting this long."""
IDLE_SECONDS, BUSY_SECONDS = 0.5, 2
"""An import looks stuck once it has done nothing for the first, or has computed for the second."""

_FRAME = re.compile(r'File "(.*)", line (\d+) in')


class Guest:
    """A running `skills.plugins.guest`. It ends, with whatever it started, when the `with` block does."""

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skills.plugins.guest"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=for_plugins(),
            start_new_session=True,
        )
        self._messages: queue.SimpleQueue[list[Any]] = queue.SimpleQueue()
        self.last_words = ""
        """Python's report of a hang or a crash."""
        threading.Thread(target=self._listen, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if hasattr(os, "killpg"):
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                try:
                    self._messages.put(json.loads(line))
                except ValueError:
                    self.last_words += line.decode(errors="replace")
        self._messages.put(["gone"])

    def send(self, message: object) -> None:
        assert self._process.stdin
        with suppress(OSError):  # `receive` then says that it is gone.
            self._process.stdin.write(to_json(message) + b"\n")
            self._process.stdin.flush()

    def receive(self, seconds: float) -> list[Any]:
        try:
            return self._messages.get(timeout=seconds)
        except queue.Empty:
            return ["silent"]

    def await_verdict(self, when_stuck: Callable[[], None]) -> list[Any]:
        """Goes by processor time, since on a busy machine a good plugin is slow too."""
        deadline, (own_at_first, used) = time.monotonic() + IMPORT_SECONDS + 3, self._processor_seconds()
        while (message := self.receive(IDLE_SECONDS))[0] == "silent" and time.monotonic() < deadline:
            earlier, (own, used) = used, self._processor_seconds()
            if abs(used - earlier) < 0.015 or own - own_at_first > BUSY_SECONDS:
                when_stuck()
        return message

    def _processor_seconds(self) -> tuple[float, float]:
        """Its own, and with all that it has started."""
        times = []
        with suppress(psutil.Error):
            process = psutil.Process(self._process.pid)
            for each in (process, *process.children(recursive=True)):
                times.append(sum(each.cpu_times()[:2]))
        return sum(times[:1]), sum(times)


def inspect_sources(
    sources: list[Source],
    workspace: Path,
    report: Callable[[Source, Verdict], None],
    when_stuck: Callable[[Source], None] = lambda _: None,
) -> None:
    """Returns at once, and reports from other threads. A slow source holds up no other. Builds environments too."""

    def in_turn(waiting: list[Source]) -> None:
        def hand_over() -> None:
            if waiting:
                _in_background(in_turn, waiting.copy())
                waiting.clear()

        try:
            build(waiting[0], workspace)
            with Guest() as guest:
                while waiting:
                    source = waiting.pop(0)
                    verdict = _inspect(guest, source, workspace, hand_over, partial(when_stuck, source))
                    report(source, verdict)
                    if verdict.fault:
                        hand_over()
        except PluginError as error:
            report(waiting[0], Verdict(fault=str(error)))
        except OSError as error:
            for source in waiting:
                why = f"没能启动加载它的进程（{error.strerror}）。"
                report(source, Verdict(fault=str(PluginError.at(source.where, why))))

    for source in sources:
        if source.fault:
            report(source, Verdict(fault=source.fault))
        elif source.requirements:
            _in_background(in_turn, [source])
    if plain := [source for source in sources if not source.fault and not source.requirements]:
        _in_background(in_turn, plain)


def _in_background(work: Callable[[Any], None], argument: object) -> None:
    threading.Thread(target=work, args=(argument,), name="inspect", daemon=True).start()


def _inspect(
    guest: Guest, source: Source, workspace: Path, when_slow: Callable[[], None], when_stuck: Callable[[], None]
) -> Verdict:
    guest.send({"source": source, "workspace": workspace.resolve(), "seconds": IMPORT_SECONDS})
    message, files = guest.receive(START_SECONDS), []
    if message[0] == "loading":
        files, message = message[1], guest.receive(PATIENCE_SECONDS)
        if message[0] == "silent":
            when_slow()
            message = guest.await_verdict(when_stuck)
    if message[0] == "verdict":
        with suppress(ValueError):
            return Verdict.model_validate(message[1] | {"files": files})
    paths = (source.where, *files, *(path for path, _ in source.helpers.values()))
    own = {path.encode("ascii", "backslashreplace").decode(): path for path in paths}
    places = ((own[path], int(line)) for path, line in _FRAME.findall(guest.last_words) if path in own)
    where, line = next(places, (source.where, None))
    if message[0] == "silent" or guest.last_words.startswith("Timeout"):
        why = f"加载超过了 {IMPORT_SECONDS} 秒。费时的事请放进技能的函数里做。"
    else:
        why = "加载时进程意外退出了。"
    return Verdict(fault=str(PluginError.at(where, why, line)), files=files)
