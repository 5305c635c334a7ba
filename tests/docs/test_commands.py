"""Every `zhaoban …` that the pages and the product's own messages name is a real command."""

import re
import shlex
from functools import cache

import pytest
import typer
from typer.testing import CliRunner

from tests.docs.pages import PAGES, ROOT, fences, tokens
from zhaoban.cli import SECTIONS, app, main

# At the start of a command, after any variables, or as the program that sudo or Compose runs.
CALL = re.compile(r"(?:^(?:\w+=\S+ )*|[|&;] |bin/|coordinator )zhaoban +([^\n]+?)(?= +[#|&;<>]|$)", re.MULTILINE)
MENTION = re.compile(r"(?<![\w.-])zhaoban ((?!zhaoban|import)[a-z]+(?: [a-z][a-z-]*| --[a-z-]+)*)")


@cache
def root():
    return typer.main.get_command(app)


def fault(line, is_whole=False):
    """In running text, a command may be named without its arguments, and `a|b` names two."""
    command, words = root(), shlex.split(line)
    while words and hasattr(command, "commands") and re.fullmatch("[a-z][a-z|-]*", words[0]):
        names = words.pop(0).split("|")
        if not set(names) <= set(command.commands):
            return f"{line}: no such command"
        command = command.commands[names[0]]
    known = {"--help", *(name for param in command.params for name in (*param.opts, *param.secondary_opts))}
    if unknown := set(re.findall(r"(?:^| |\[)(--[a-z-]+)", " ".join(words))) - known:
        return f"{line}: no option {unknown}"
    if is_whole:
        given, extra, _ = command.make_parser(typer.Context(command)).parse_args(words)
        if extra or any(param.required and not given.get(param.name) for param in command.params):
            return f"{line}: too many or too few arguments"
    return None


def calls(script):
    return CALL.findall(script.replace("\\\n", " "))


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_commands_parse(page):
    whole = [line for fence in fences(page, "sh") for line in calls(fence.content)]
    named = [line for token in tokens(page) if token.type == "code_inline" for line in calls(token.content)]
    assert [*filter(None, [*(fault(line, is_whole=True) for line in whole), *map(fault, named)])] == []


def test_the_commands_that_messages_advise_exist():
    packages = ("zhaoban", "bot", "scheduler", "engine", "skills")
    paths = [ROOT / "zhaoban/setup/starter.toml", *(path for name in packages for path in (ROOT / name).rglob("*.py"))]
    advised = {line for path in paths for line in MENTION.findall(path.read_text("utf-8"))}
    assert "dataset add" in advised
    assert [*filter(None, map(fault, advised))] == []


@pytest.mark.parametrize("line", ["dataset ad x", "up --prot 1", "node add", "backup a b", "worker --slots 2"])
def test_a_wrong_command_is_noticed(line):
    (found,) = calls(f"cd x && zhaoban {line}  # why")
    assert fault(found, is_whole=True)


def test_help_lists_every_command_once_and_the_first_steps_first():
    listed = re.findall(r"^  ([a-z]+)  ", CliRunner().invoke(app, ["--help"]).output, re.MULTILINE)
    assert listed == [name for names in SECTIONS.values() for name in names]
    assert (listed[:2], sorted(listed)) == (["demo", "init"], sorted(root().commands))


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("worker --help", 0, "[必填]"),
        ("node", 2, "命令:"),
        ("worker", 2, "缺少 '--name'"),
        ("ruls", 2, "是不是想写 'rules'"),
        ("up --prot 1", 2, "没有 --prot 这个选项"),
        ("up --port", 2, "要跟一个值"),
        ("up --port x", 2, "要写成整数"),
        ("up --port 99999", 2, "不能大于 65535"),
        ("debug maybe", 2, "只能是 'on', 'off'"),
        ("backup a b", 2, "多写了 b"),
        ("rules judge a 1", 2, "缺少 'yes|no'"),
    ],
)
def test_typer_speaks_chinese(monkeypatch, capsys, line, code, words):
    monkeypatch.setattr("sys.argv", ["zhaoban", *line.split()])
    monkeypatch.setattr("gc.set_threshold", lambda _: None)
    with pytest.raises(SystemExit) as ending:
        main()
    said = "".join(capsys.readouterr())
    assert (ending.value.code, words in said) == (code, True), said
    assert not re.search(r"\b(?!Valkey|MB)[A-Z][A-Za-z]+", said)
