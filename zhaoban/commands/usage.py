"""Typer's own words in Chinese. Most of them do not pass through gettext, so its finished text is translated."""

import re
from typing import Any

import typer

_HELP = {
    "^Usage: ": "用法：",
    r"\[OPTIONS\]": "[选项]",
    r"COMMAND(\]?) \[ARGS\]": r"命令\1 [参数]",
    "^Arguments:": "参数:",
    "^Options:": "选项:",
    "^Commands:": "命令:",
    r"Show\s+this\s+message\s+and\s+exit\.": "显示这份帮助",
    r"\[default:": "[默认",
    r"required\]": "必填]",
}
_ERRORS = {
    r"^Missing command\.": "缺少命令。",
    r"^Missing (?:option|argument) ('.*?')\.": r"缺少 \1。",
    r"(?s) Choose from:.*": "",
    r"^No such command (.*?['\"])\.": r"没有 \1 这个命令。",
    r"^No such option: (\S+)": r"没有 \1 这个选项。",
    r" Did you mean (.*)\?| \(Possible options: (.*)\)": r"是不是想写 \1\2？",
    r"^Option (.*) requires an argument\.": r"\1 后面要跟一个值。",
    r"^Option (.*) does not take a value\.": r"\1 后面不用跟值。",
    r"^Got unexpected extra argument\(s\) \((.*)\)": r"多写了 \1。",
    "^Invalid value: ": "",
    "^Invalid value for (.*?): ": r"\1 不对：",
    r"Input should be a valid int.*": "要写成整数。",
    r"Input should be a valid number.*": "要写成数字。",
    "Input should be less than or equal to (.*)": r"不能大于 \1。",
    "Input should be greater than or equal to (.*)": r"不能小于 \1。",
    r"'.*' is not one of (.*)\.": r"只能是 \1。",
    r"\w+ (.*) is not readable\.": r"读不了 \1。",
}


def _translated(text: str, wordings: dict[str, str]) -> str:
    for english, chinese in wordings.items():
        text = re.sub(english, chinese, text, flags=re.MULTILINE)
    return text


class _Context(typer.Context):
    def get_help(self) -> str:
        return _translated(super().get_help(), _HELP)


def give_help_in_chinese(command: Any) -> None:
    command.context_class = _Context
    for each in getattr(command, "commands", {}).values():
        give_help_in_chinese(each)


def explained(error: typer.TyperException) -> str:
    """A group that is given no command raises its help, which needs no pointer to itself."""
    context, text = getattr(error, "ctx", None), error.format_message()
    if context and text == context.get_help():
        return text
    return _translated(text, _ERRORS) + (f"\n用法请看：{context.command_path} --help" if context else "")
