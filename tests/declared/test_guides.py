"""The guides are followed as they are written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

from tests.harness import environment, zhaoban

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pytest_in_the_workspace(*arguments):
    command = [sys.executable, "-P", "-m", "pytest", "--basetemp=../runs", *arguments]
    # The fixtures are still found by their entry point, without the seconds that our other plugins take to load.
    command += ["-p", "zhaoban"]
    env = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return subprocess.run(command, env=env, capture_output=True, text=True)


def test_a_first_plugin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for language, text in blocks("first-plugin.zh-CN.md"):
        if language == "python":
            with Path(re.match(r"# 加到 (\S+) 的末尾", text)[1]).open("a", encoding="utf-8") as file:
                file.write("\n\n" + text)
        elif language == "text":
            assert [line for line in text.splitlines() if line not in printed] == [], printed
            printed = ""
        else:
            for program, *arguments in map(shlex.split, text.splitlines()):
                if program == "cd":
                    monkeypatch.chdir(arguments[0])
                    continue
                done = {"zhaoban": zhaoban, "pytest": pytest_in_the_workspace}[program](*arguments)
                assert done.returncode == 0, done.stdout + done.stderr
                printed += done.stdout
    assert Path("plugins/visitor_register.py").is_file()
    assert list(Path("data/visitor_register").iterdir()) == []


def test_the_reference_declares_what_it_says(office):
    faults = office.load("".join(text for language, text in blocks("systems.md") if language == "toml"))
    assert list(office.skills) == ["crm.tag", "erp.export"]
    assert faults == {"mcp.stock": "环境变量 STOCK_KEY 没有设置。"}
