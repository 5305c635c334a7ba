"""Learns what a source holds from another process."""

import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from pydantic_core import to_json

from skills.plugins.environments import build
from skills.plugins.source import PluginError, Source, Verdict

IMPORT_SECONDS = 10
START_SECONDS = 120
PATIENCE_SECONDS = 0.3
"""Sources share one process, until one of them has kept the others waiting this long."""

_FRAME = re.compile(r'File "(.*)", line (\d+) in')


class Guest:
    """A running `skills.plugins.guest`. It ends, with whatever it started, when the `with` block does."""

    def __init__(self, *, is_quiet: bool = True) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "skills.plugins.guest"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if is_quiet else None,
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

    def receive(self, seconds: float | None) -> list[Any]:
        try:
            return self._messages.get(timeout=seconds)
        except queue.Empty:
            return ["silent"]


def inspect_source(source: Source, workspace: Path, when_slow: Callable[[], None] = lambda: None) -> Verdict:
    """Builds its environment first, if it needs one."""
    try:
        build(source, workspace)
    except PluginError as error:
        return Verdict(fault=str(error))
    with Guest() as guest:
        return _inspect(guest, source, workspace, when_slow)


def inspect_sources(sources: list[Source], workspace: Path, report: Callable[[Source, Verdict], None]) -> None:
    """Returns at once, and reports from other threads. A slow source holds up no other."""

    def alone(source: Source) -> None:
        try:
            report(source, inspect_source(source, workspace))
        except OSError as error:
            report(source, _no_process(source, error))

    def in_turn(waiting: list[Source]) -> None:
        def hand_over() -> None:
            if waiting:
                _in_background(in_turn, waiting.copy())
                waiting.clear()

        try:
            with Guest() as guest:
                while waiting:
                    source = waiting.pop(0)
                    verdict = _inspect(guest, source, workspace, hand_over)
                    report(source, verdict)
                    if verdict.fault:
                        hand_over()
        except OSError as error:
            for source in waiting:
                report(source, _no_process(source, error))

    for source in sources:
        if source.requirements:
            _in_background(alone, source)
    if plain := [source for source in sources if not source.requirements]:
        _in_background(in_turn, plain)


def _in_background(work: Callable[[Any], None], argument: object) -> None:
    threading.Thread(target=work, args=(argument,), name="inspect", daemon=True).start()


def _no_process(source: Source, error: OSError) -> Verdict:
    return Verdict(fault=str(PluginError.at(source.where, f"没能启动加载它的进程（{error.strerror}）。")))


def _inspect(guest: Guest, source: Source, workspace: Path, when_slow: Callable[[], None]) -> Verdict:
    guest.send({"source": source, "workspace": workspace.resolve(), "seconds": IMPORT_SECONDS})
    message, files = guest.receive(START_SECONDS), []
    if message[0] == "loading":
        files, message = message[1], guest.receive(PATIENCE_SECONDS)
        if message[0] == "silent":
            when_slow()
            message = guest.receive(IMPORT_SECONDS + 3)
    if message[0] == "verdict":
        with suppress(ValueError):
            return Verdict.model_validate(message[1] | {"files": files})
    own = {path.encode("ascii", "backslashreplace").decode(): path for path in (source.where, *files)}
    places = ((own[path], int(line)) for path, line in _FRAME.findall(guest.last_words) if path in own)
    where, line = next(places, (source.where, None))
    if message[0] == "silent" or guest.last_words.startswith("Timeout"):
        why = f"加载超过了 {IMPORT_SECONDS} 秒。费时的事请放进技能的函数里做。"
    else:
        why = "加载时进程意外退出了。"
    return Verdict(fault=str(PluginError.at(where, why, line)), files=files)
