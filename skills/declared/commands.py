"""A declared command line. Each value stays inside the one argument where it was written."""

import re
import sys
from pathlib import PureWindowsPath
from typing import Any, Self

from pydantic import model_validator

from skills.declared.declaration import Declaration, Wrong
from skills.declared.placeholders import Filler, before_values, holes
from skills.errors import NotDone
from skills.settings import Section

# Programs that run one of their arguments as code, and the option that comes before it.
_CODE_OPTIONS = {
    r"(ba|da|z|k|fi|a)?sh|su|pyw?|python[\d.]*w?": r"-[A-Za-z]*c",
    r"node|perl|ruby|osascript": r"-[A-Za-z]*[eEp]|--eval|--print",
    r"php": r"-r",
}
# Programs that join their arguments into one line for a shell.
_JOINERS = r"cmd|powershell|pwsh|ssh|wsl"
# Windows gives a batch file's command line to cmd.exe, whose quoting cannot be relied on.
_BATCH_SUFFIXES = (".bat", ".cmd")
_BATCH_SYNTAX = re.compile(r'["%!^&|<>(),;=\x00-\x1f\x7f]|[^\S ]')
_OPTION_MARKS = ("-", "@", "/") if sys.platform == "win32" else ("-", "@")


class Program(Section):
    """How a program is started. It may be written as one list, or as `command` and `args`."""

    command: list[Any] = []
    args: list[Any] = []
    env: dict[str, str] = {}
    cwd: str = "."

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, written: Any) -> Any:
        if isinstance(written, dict) and isinstance(name := written.get("command"), str):
            if "args" not in written and re.search(r"\s", name):
                raise ValueError('command 不经过 shell，要写成列表，比如 ["python", "导出.py"]')
            return written | {"command": [name]}
        return written

    @model_validator(mode="after")
    def _all_text(self) -> Self:
        if not all(isinstance(word, str) for word in self.words):
            raise ValueError("command 里的每一项都要写成带引号的文字")
        return self

    @property
    def groups(self) -> list[list[str]]:
        """Words in a list of their own are given together, or left out together."""
        return [item if isinstance(item, list) else [item] for item in (*self.command, *self.args)]

    @property
    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]


class Command(Program):
    stdin: str = ""

    def check_in(self, owner: Declaration, at: str) -> None:
        for key in ("command", "args", "env", "stdin"):
            owner.check_holes(at + key, getattr(self, key))
        if not self.words:
            raise Wrong(at + "command", "缺少这一项，请补上")
        if any(holes([self.words[0], self.cwd])):
            raise Wrong(at + "command", "要运行的程序和 cwd 必须是固定的，里面不能有参数")
        for index, word in enumerate(self.words):
            if not any(holes(word)):
                continue
            if re.fullmatch(r"-+", before_values(word)):
                raise Wrong(at + "command", f"{word} 会让参数变成选项，请写成 --选项={{参数}} 这样")
            if _is_code(self.words[:index]):
                raise Wrong(at + "command", f"{word} 会被当成命令执行。请把命令写进脚本文件，或者用 env 传参数")

    def arguments(self, filler: Filler, program: str) -> list[str]:
        """`program` is the file that the first word was found to be."""
        is_batch = program.rstrip(". ").lower().endswith(_BATCH_SUFFIXES)
        arguments = []
        for group in self.groups:
            if len(group) == 1 or all(filler.at(path) is not None for path in holes(group)):
                arguments += [_argument(word, filler, is_batch) for word in group]
        return [program, *arguments[1:]]


def _is_code(earlier: list[str]) -> bool:
    """Whether the word after these is run, and not just read."""
    names = [PureWindowsPath(word).name.lower().removesuffix(".exe") for word in earlier]
    if any(re.fullmatch(_JOINERS, name) for name in names):
        return not (re.fullmatch("powershell|pwsh", names[0]) and "-file" in names)
    for program, option in _CODE_OPTIONS.items():
        for index in (index for index, name in enumerate(names) if re.fullmatch(program, name)):
            if all(word.startswith("-") for word in earlier[index + 1 :]):
                return True  # It would be the script's name, or the code itself.
            if re.fullmatch(option, earlier[-1]) and not any("." in word for word in earlier[index + 1 :]):
                return True
    return False


def _argument(written: str, filler: Filler, is_batch: bool) -> str:
    def checked(value: str) -> str:
        if is_batch and (mark := _BATCH_SYNTAX.search(value)):
            raise _unfit(value, f"批处理文件会把 {mark[0]!r} 当成命令的一部分", "用 env 传这个参数")
        return value

    argument = filler.text(written, checked)
    if any(holes(written)) and not before_values(written) and argument.lstrip().startswith(_OPTION_MARKS):
        raise _unfit(filler.hidden(argument), "它会被当成选项", "把它写成 --选项={参数}，或者用 env 传")
    return argument


def _unfit(value: str, why: str, fix: str) -> NotDone:
    hint = f"确实需要的话，请管理员{fix}。"
    return NotDone(f"“{value[:50]}”不能交给脚本：{why}。", code="invalid_params", hint=hint, passing=False)
