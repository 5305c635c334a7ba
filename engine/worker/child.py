"""The process that skills run in. It holds no state that matters, so its node may kill it at any time."""

import asyncio
import importlib
import inspect
import json
import logging
import multiprocessing
import os
import shutil
import signal
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock
from pydantic_core import to_json

from engine.events import Outcome
from engine.plan import storable
from engine.protocol import MAX_OUTPUT_BYTES
from engine.run import run_of
from engine.worker.checkpoint import KeptCheckpoint
from engine.worker.transfer import Transfer
from skills.context import Context, Part
from skills.contract import Skill
from skills.errors import Diagnosis, Failure, NotDone
from skills.plugins.importing import enter, import_skills
from skills.plugins.source import Plugin, PluginError
from skills.settings import expand, scrubbed
from skills.values import files_in
from skills.workspace import Workspace

# The first byte of each message, to the child and from it.
LOAD, ORDER = b"L", b"A"
READY, BROKEN, PROGRESS, OUTCOME = b"R", b"B", b"P", b"O"


@dataclass(frozen=True)
class Setup:
    workspace: Path
    folder: Path
    """This slot's own."""
    coordinators: list[str]
    session: str
    preload: tuple[str, ...] = ()
    """Modules to import while there is nothing to do, so that the first step does not wait for them."""
    environment: Path | None = None
    """For a child that runs the plugins which need these libraries, and nothing else."""


class _Tail(logging.Handler):
    """The last lines that a skill logged, without tracebacks."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: deque[str] = deque(maxlen=50)

    def emit(self, record: logging.LogRecord) -> None:
        try:
            self.lines.append(f"{record.levelname} {record.getMessage()[:500]}")
        except (TypeError, ValueError):
            self.handleError(record)


def serve(pipe: Connection, setup: Setup) -> None:
    # Stopping is the node's decision, also when a terminal or systemd signals the whole group.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_die_with_node, daemon=True).start()
    # A restarted node waits for this lock before it says that an earlier try is over.
    with FileLock(setup.folder / f"alive{setup.environment.name if setup.environment else ''}.lock"):
        performer = _Performer(pipe, setup)
        performer.send(READY)
        cold = list(setup.preload)
        while True:
            try:
                while cold and not pipe.poll(0.3):
                    importlib.import_module(cold.pop(0))
                message = pipe.recv_bytes()
            except (EOFError, OSError):
                _die()
            if message.startswith(LOAD):
                performer.send(performer.load(Plugin.model_validate_json(message[1:])))
            else:
                performer.send(OUTCOME + performer.perform(*json.loads(message[1:])))


def _die_with_node() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    _die()


def _die() -> NoReturn:
    """With whatever it started, so that nothing takes effect after a restarted node has said that the try is over."""
    try:
        from engine.worker import family  # Not before, since a plugin may bring its own psutil.

        pid = os.getpid()
        family.end(family.descendants(pid), family.mark_of(pid), but=pid)
    finally:
        os._exit(1)


def _first_skills(setup: Setup) -> dict[str, Skill[..., Any]]:
    if setup.environment:
        enter(setup.environment)
        return {}
    from skills.registry import builtin_skills

    return builtin_skills()


@lru_cache(maxsize=4)
def _bare_workspace(timezone: str) -> Workspace:
    return Workspace(timezone=timezone)


class _Performer:
    def __init__(self, pipe: Connection, setup: Setup) -> None:
        self._pipe = pipe
        self._pipe_lock = threading.Lock()
        self._setup = setup
        self._skills = _first_skills(setup)
        self._builtin = set(self._skills)
        self._scratch = setup.folder / "scratch"
        self._transfer = Transfer(setup.coordinators, setup.session, setup.folder / "inputs")
        self._tail = _Tail()
        logging.getLogger().addHandler(self._tail)
        logging.getLogger().setLevel(logging.INFO)
        self._tidy()

    def send(self, message: bytes) -> None:
        with self._pipe_lock:
            self._pipe.send_bytes(message)

    def load(self, plugin: Plugin) -> bytes:
        try:
            skills, fault = import_skills(plugin.source, self._setup.workspace, plugin.modules)
        except PluginError as error:
            return BROKEN + str(error).encode()
        self._skills |= {each.spec.name: each for each in skills if each.spec.name in plugin.names}
        self._tail.lines.clear()
        return READY if skills else BROKEN + fault.encode()

    def _report(self, news: Part | str) -> None:
        if isinstance(news, Part):
            self.send(PROGRESS + to_json(replace(news, name=scrubbed(str(news.name))[:100])))
        else:
            self.send(PROGRESS + to_json(scrubbed(str(news))[:200]))

    def _tidy(self) -> None:
        self._tail.lines.clear()
        self._transfer.forget()
        with suppress(FileNotFoundError):
            if not os.listdir(self._scratch):  # noqa: PTH208 - several times quicker, on every step
                return
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)

    def perform(self, order: dict[str, Any], brief: dict[str, Any] | None) -> bytes:
        outcome = Outcome(order["id"], "succeeded")
        began = time.perf_counter()
        try:
            outcome.output = self._call(order, brief)
        except Failure as failure:
            outcome.status = "not_done" if isinstance(failure, NotDone) else "failed"
            told = failure.diagnosis
            texts = {"message": scrubbed(told.message)[:2000], "hint": scrubbed(told.hint)}
            outcome.diagnosis = told.model_copy(update=texts | {"controls": [*map(scrubbed, told.controls)]})
        except MemoryError:
            outcome.status, outcome.diagnosis = "failed", Diagnosis(code="memory", message="这一步用的内存太多了。")
        except BaseException as error:  # noqa: BLE001 - a skill may raise anything, SystemExit too
            os.write(2, scrubbed(f"{order['skill']} {order['id']}\n{traceback.format_exc()}").encode(errors="replace"))
            outcome.status, outcome.diagnosis = "failed", _unexpected(error)
        outcome.seconds = round(time.perf_counter() - began, 6)
        if self._tail.lines:
            outcome.log = scrubbed("\n".join(self._tail.lines))
        self._tidy()
        return _encoded(outcome, has_effect=order["claim"])

    def _call(self, order: dict[str, Any], brief: dict[str, Any] | None) -> Any:
        skill = self._skills.get(order["skill"])
        if skill is None:
            raise NotDone("节点上的这个技能变了。", code="version")
        arguments = skill.arguments(order["params"])
        if order["claim"] and order["kind"] == "run":
            # So that a failed download is known to have come before the effect.
            for file in files_in(order["params"]):
                try:
                    self._transfer.fetch(file)
                except Failure as failure:
                    raise NotDone(
                        str(failure), code=failure.diagnosis.code, passing=failure.diagnosis.passing
                    ) from None
        if brief and order["claim"] and skill.spec.effect == "once" and order["skill"] not in self._builtin:
            # A missing variable counts as not done, and a plugin might read it only after its effect.
            expand(json.dumps(brief["sections"]))
        context = Context(
            key=order["key"],
            folder=self._setup.workspace,
            scratch=self._scratch,
            files=self._transfer,
            workspace=Workspace.model_validate(brief["workspace"]) if brief else _bare_workspace(order["timezone"]),
            sections=brief["sections"] if brief else {},
            run_id=run_of(order["id"]),
            requester=order["requester"],
            unmasked=bool(brief and brief["unmasked"]),
            report=self._report,
            checkpoint=KeptCheckpoint(self._setup.coordinators, self._setup.session, order["id"]),
        )
        function = {"run": skill.function, "verify": skill.verifier, "undo": skill.undoer}[order["kind"]]
        if function is None:
            raise NotDone(f"这个技能现在没有 {order['kind']} 了。", code="version", passing=False)
        value = function(context, **arguments)
        if inspect.iscoroutine(value):
            value = asyncio.run(value)
        return bool(value) if order["kind"] == "verify" else value


def _unexpected(error: BaseException) -> Diagnosis:
    first_line = scrubbed(str(error)).partition("\n")[0][:200]
    return Diagnosis(
        code="unreachable" if isinstance(error, ConnectionError | TimeoutError) else "error",
        message=f"程序出错了（{type(error).__name__}: {first_line}）。",
        hint="详细情况在节点的日志里，可以请管理员看看。",
        passing=True,
    )


def _encoded(outcome: Outcome, has_effect: bool) -> bytes:
    try:
        encoded = storable(outcome)
        if len(encoded) <= MAX_OUTPUT_BYTES:
            return encoded
        problem = f"这一步的结果超过了 {MAX_OUTPUT_BYTES // 10**6} MB，大的结果要用 ctx.save 存成文件。"
    except ValueError:
        problem = "这一步的结果不能写成 JSON。"
    if has_effect and outcome.status == "succeeded":
        return to_json(Outcome(outcome.action, "succeeded", f"已经办好，但{problem}"))
    return to_json(Outcome(outcome.action, "failed", diagnosis=Diagnosis(code="bad_output", message=problem)))
