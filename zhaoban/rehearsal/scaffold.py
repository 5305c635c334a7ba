"""`zhaoban skill new`: a plugin that works as it is, and its test."""

import re
import shlex
from importlib.resources import files
from pathlib import Path
from string import Template

from skills.registry import find_plugins, reserved_names
from skills.spec import SKILL_NAME
from zhaoban.errors import StartError


def new_plugin(folder: Path, name: str, title: str | None) -> None:
    if not re.fullmatch(SKILL_NAME, name):
        raise StartError("技能的名字只能用小写英文、数字、下划线和点，比如 visitor.register。")
    if title and not re.fullmatch(r"\w{1,20}", title):
        raise StartError("--title 只能用文字和数字，最长 20 个字，比如 访客。")
    if not folder.is_dir():
        raise StartError(f"找不到文件夹 {folder}。请先运行 zhaoban init {folder}")
    stem = name.replace(".", "_")
    made = {"plugin": folder / "plugins" / f"{stem}.py", "test": folder / "tests" / f"test_{stem}.py"}
    for path in made.values():
        if path.exists():
            raise StartError(f"{path} 已经存在，我没有改动它。")
    if name in reserved_names() or name in find_plugins(folder)[0]:
        raise StartError(f"已经有一个叫 {name} 的技能了，请换个名字。")
    for kind, path in made.items():
        template = Template(files(__package__).joinpath(f"{kind}.py.txt").read_text("utf-8"))
        path.parent.mkdir(exist_ok=True)
        path.write_text(template.substitute(name=name, stem=stem, title=title or _book(name)), "utf-8")
    print(f"写好了 {made['plugin']}\n和它的测试 {made['test']}\n试一试：\n")
    print(f"    zhaoban skill run {name} item=买打印纸 --workspace {shlex.quote(str(folder))}")
    print(f"    pytest {shlex.quote(str(made['test']))}")


def _book(name: str) -> str:
    """A word of its own, so that two new plugins do not answer to one sentence."""
    return re.sub(r"[._]", "", name)
