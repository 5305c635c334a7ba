"""Runs a declared command, without a shell and within limits."""

import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from skills.declared.commands import Command
from skills.declared.placeholders import Filler
from skills.declared.replies import text_of
from skills.errors import Failure, NotDone
from skills.processes import end
from skills.settings import expand

MAX_PRINTED_BYTES = 20_000_000
_WATCH_SECONDS = 0.05
_LOGGED_LINES = 30
# What a program needs in order to find its tools, its locale and its desktop. The node's secrets are not among them.
_INHERITED = re.compile(
    r"PATH|PATHEXT|HOME|HOMEDRIVE|HOMEPATH|USER|USERNAME|USERPROFILE|USERDOMAIN|LOGNAME|COMPUTERNAME|LANG|LC_\w+|TZ"
    r"|TMPDIR|TE?MP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|JAVA_HOME|SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC"
    r"|(LOCAL)?APPDATA|PROGRAM(DATA|W6432|FILES.*)|PSMODULEPATH|PROCESSOR_ARCHITECTURE"
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Finished:
    exit_code: int
    printed: str
    errors: str


def located(name: str, folder: Path) -> str:
    """A name with a folder in it starts from `folder`. A bare one is looked for on PATH, and then there."""
    found = (not re.search(r"[/\\]", name) and shutil.which(name)) or shutil.which(folder / name)
    if found is None or not folder.is_dir():
        what = f"文件夹 {folder.name}" if not folder.is_dir() else f"程序 {Path(name).name}，或者它不能直接运行"
        hint = '请管理员检查 command 和 cwd。脚本要连同解释器一起写，比如 ["python", "导出.py"]。'
        raise NotDone(f"找不到{what}。", code="not_configured", hint=hint, passing=False)
    return str(Path(found).absolute())


def run(command: Command, filler: Filler, workspace: Path, timeout: float) -> Finished:
    folder = workspace / expand(command.cwd)
    arguments = command.arguments(filler, located(expand(command.words[0]), folder))
    env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
    env |= {name: filler.text(written) for name, written in command.env.items()}
    # Files, since a pipe would stay open for as long as any program that the script leaves running.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed, tempfile.TemporaryFile() as errors:
        given.write(filler.text(command.stdin).encode())
        given.seek(0)
        try:
            process = subprocess.Popen(arguments, cwd=folder, env=env, stdin=given, stdout=printed, stderr=errors)
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "参数里有不能传给程序的字符"
            raise NotDone(f"脚本没能启动：{why}。", code="not_started", passing=False) from None
        try:
            _wait(process, timeout, (printed, errors))
        finally:
            end(process)  # So that nothing takes effect after the try is said to be over.
            complaints = filler.hidden(_text(errors))
            for line in complaints.splitlines()[-_LOGGED_LINES:]:
                log.info("%s", line)
        return Finished(process.returncode, _text(printed), complaints.strip())


def _wait(process: subprocess.Popen[bytes], timeout: float, outputs: tuple[IO[bytes], ...]) -> None:
    deadline = time.monotonic() + timeout
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_WATCH_SECONDS)
        if sum(os.fstat(output.fileno()).st_size for output in outputs) > MAX_PRINTED_BYTES:
            message = f"脚本打印的内容超过了 {MAX_PRINTED_BYTES // 10**6} MB，已经终止。"
            raise Failure(message, code="too_large", hint="大的结果请写成文件。")
        if process.returncode is not None:
            return
        if time.monotonic() > deadline:
            raise Failure(f"脚本超时了，{timeout:g} 秒还没有结束，已经终止。", code="timeout")


def _text(output: IO[bytes]) -> str:
    output.seek(0)
    return text_of(output.read(MAX_PRINTED_BYTES))
