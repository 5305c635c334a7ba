"""The guides are followed as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.harness import ZHAOBAN, environment

DOCS = Path(__file__).parents[2] / "docs"
PROGRAMS = {"zhaoban": ZHAOBAN, "pytest": [sys.executable, "-P", "-m", "pytest"]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def test_a_first_plugin(tmp_path):
    folder, printed = tmp_path, ""
    env = environment(PYTEST_ADDOPTS=f"--basetemp={tmp_path / 'runs'}")
    for language, text in blocks("first-plugin.zh-CN.md"):
        if language == "python":
            with (folder / re.match(r"# 加到 (\S+) 的末尾", text)[1]).open("a", encoding="utf-8") as file:
                file.write("\n\n" + text)
        elif language == "text":
            assert [line for line in text.splitlines() if line not in printed] == [], printed
            printed = ""
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                if program == "cd":
                    folder /= arguments[0]
                    continue
                done = subprocess.run(
                    [*PROGRAMS[program], *arguments], cwd=folder, env=env, capture_output=True, text=True
                )
                assert done.returncode == 0, done.stdout + done.stderr
                printed += done.stdout
    assert (folder / "plugins" / "visitor_register.py").is_file()
    assert list((folder / "data" / "visitor_register").iterdir()) == []


def test_the_reference_declares_what_it_says(office):
    faults = office.load("".join(text for language, text in blocks("systems.md") if language == "toml"))
    assert list(office.skills) == ["crm.tag", "erp.export"]
    assert faults == {"mcp.stock": "环境变量 STOCK_KEY 没有设置。"}
