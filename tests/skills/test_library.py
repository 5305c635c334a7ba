"""Which version of a plugin serves, and what the admin is told of the others."""

import os
import re
import shutil
import sys
import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skills.builtin import data
from skills.errors import Failure
from skills.plugins import inspecting, library
from skills.plugins.environments import environment_of
from skills.plugins.finding import Finder
from skills.plugins.importing import import_skills
from skills.plugins.mirrors import for_uv, pip_settings
from skills.registry import find_plugins, load_skill
from tests.harness import until, zhaoban
from tests.plugins import offline, plugin, wheel
from tests.skills.desk import Desk


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    for name, value in offline(tmp_path).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "plugins").mkdir()
    return tmp_path / "plugins"


@pytest.fixture
def start(folder, monkeypatch):
    monkeypatch.setattr(library, "GONE_SECONDS", 0.3)
    started = []

    def start():
        started.append(library.Library(folder.parent, {"mail.send"}, lambda: None))
        started[-1].start()
        until(started[-1].has_started.is_set)
        return started[-1]

    yield start
    for each in started:
        each.stop()


def faults(shelf):
    return "\n".join(shelf.offer.faults.values())


def test_each_way_to_break_is_named_with_its_line_and_holds_up_no_other(folder, start, monkeypatch):
    monkeypatch.setattr(inspecting, "IMPORT_SECONDS", 5)
    broken = {
        "卡住": ("import time\ntime.sleep(600)", "超过了 5 秒"),
        "exits": ("import os\nos._exit(0)", "退出"),
        "aborts": ("import ctypes, resource as r; r.setrlimit(r.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)", "意外退出"),
        "imports": ("\nimport nowhere_to_be_found", "ModuleNotFoundError"),
        "endless": ('from zhaoban import skill\n@skill("a.b", timeout=1e999)\ndef act(ctx): ...', "timeout"),
        "syntax": ("\nprint（1）", "要用半角"),
        "header": ('\n# /// script\n# dependencies = ["pydantic<2"]\n# ///', "只能和照办共用"),
    }
    for name, (code, _) in broken.items():
        (folder / f"{name}.py").write_text(code, "utf-8")
    (folder / "taken.py").write_text(plugin("mail.send"), "utf-8")
    (folder / "好的.py").write_text(plugin("a.good", top="print('noise')"), "utf-8")
    shelf = start()
    until(lambda: len(shelf.offer.faults) == len(broken) + 1 and shelf.offer.specs, what=lambda: faults(shelf))
    assert list(shelf.offer.specs) == ["a.good"]
    for name, (_, why) in broken.items():
        assert any(f"{name}.py 第 2 行" in each and why in each for each in shelf.offer.faults.values()), name
    assert "taken.py 第 3 行：已经有一个叫 mail.send" in faults(shelf)


def test_a_start_does_not_wait_for_a_file_that_is_stuck(folder, start):
    gate = folder.parent / "gate"
    waits = f"import os, time\nwhile not os.path.exists({str(gate)!r}): time.sleep(0.1)"
    (folder / "slow.py").write_text(plugin("a.slow", top=waits), "utf-8")
    shelf = start()
    assert (shelf.offer.specs, shelf.offer.faults) == ({}, {})
    gate.touch()
    until(lambda: "a.slow" in shelf.offer.specs)


def test_a_plugin_follows_its_helper_and_sees_none_of_the_products_keys(folder, start, monkeypatch):
    monkeypatch.setenv("ZHAOBAN_TOKEN", "admin-token")
    top = "import os, _util\nassert 'ZHAOBAN_TOKEN' not in os.environ"
    (folder / "a.py").write_text(plugin("a.b", "_util.WORD", top=top), "utf-8")
    (folder / "other.py").write_text(plugin("a.other"), "utf-8")
    (folder / "_util.py").write_text("WORD = 1")
    shelf = start()
    first = shelf.offer.plugins
    (folder / "_util.py").write_text("\nWORD = 1 / 0")
    assert "_util.py 第 2 行" in until(lambda: faults(shelf))
    monkeypatch.delenv("ZHAOBAN_TOKEN")
    (skill,), _ = import_skills(shelf.offer.plugins["a.b"].source, folder.parent, {})
    assert skill(None) == 1
    (folder / "_util.py").write_text("\nWORD = 1 / 1")
    until(lambda: shelf.offer.plugins["a.b"].id != first["a.b"].id and not faults(shelf))
    assert shelf.offer.plugins["a.other"] is first["a.other"]


@pytest.mark.parametrize(
    ("files", "answer"),
    [
        ({"a.py": "from _util import WORD", "_util.py": "from ._deep import WORD", "_deep.py": "WORD = '深'"}, "深"),
        ({"a.py": "from plugins import (\n    共用,\n)\nWORD = 共用.WORD", "共用.py": "WORD = '共'"}, "共"),
        ({"a.py": "import lib.db\nWORD = lib.db.WORD", "lib/db.py": "WORD = '库'"}, "库"),
        ({"a.py": "from b import act as other\nWORD = other(None)", "b.py": plugin("b.b", "'邻'")}, "邻"),
        ({"a.py": "import calendar\nWORD = calendar.MONDAY", "calendar.py": "MONDAY = '假的'"}, 0),
        ({"资产/__init__.py": "from .db import WORD", "资产/db.py": "WORD = '包'"}, "包"),
        ({"crm/skills.py": "from crm.api import WORD", "crm/api.py": "WORD = '夹'", "crm/__init__.py": ""}, "夹"),
    ],
)
def test_a_plugin_of_several_files_needs_none_of_them_on_disk(folder, files, answer):
    main = next(iter(files))
    for name, code in (files | {main: plugin("a.b", "WORD", top=files[main])}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(code.encode("gbk"))
    entry = main.partition("/")[0]
    source = Finder(folder.parent).sources()[str(folder / entry / ("__init__.py" if "/" in main else ""))]
    shutil.rmtree(folder)
    (skill,), _ = import_skills(source, folder.parent, {})
    assert (skill.spec.name, skill(None)) == ("a.b", answer)


def test_a_plugin_that_is_moved_into_a_plain_folder_is_switched_off(folder):
    (folder / "停用").mkdir()
    (folder / "停用" / "a.py").write_text(plugin("a.b"), "utf-8")
    assert Finder(folder.parent).sources() == {}


def test_a_command_outlives_a_plugin_that_ends_its_process(folder):
    (folder / "a.py").write_text("import os\nos._exit(0)")
    (folder / "b.py").write_text(plugin("a.b", "1"), "utf-8")
    plugins, (fault,) = find_plugins(folder.parent)
    assert (list(plugins), "a.py 第 2 行" in fault, load_skill(folder.parent, "a.b")(None)) == (["a.b"], True, 1)


def test_an_environment_that_is_no_longer_used_goes(folder, start):
    (folder / "a.py").write_text(plugin("a.b", needs=["tiny"]), "utf-8")
    (source,) = Finder(folder.parent).sources().values()
    used = environment_of(source, folder.parent)
    for each in (used, used.with_name("unused")):
        each.mkdir(parents=True)
        os.utime(each, (0, 0))
    start()
    until(lambda: list(used.parent.iterdir()) == [used])


def test_a_plugins_rows_become_a_table(tmp_path):
    desk = Desk(tmp_path)
    rows = [
        {"日期": date(2026, 4, 1), "编号": "007", "金额": 0.1, "手机号": "13812345678"},
        {"日期": date(2026, 4, 2), "编号": "008", "金额": 0.2, "手机号": None},
    ]
    table = desk.context().table(rows, "报销")
    assert (table.date, table.measures, table.masked) == ("日期", ["金额"], ["手机号"])
    assert (desk.frame(table)["编号"].to_list(), str(desk.total(table))) == (["007", "008"], "0.30")
    assert "0.3" in desk.run(data.summarize, table).text
    assert desk.context().table(rows, "报销", measures=["编号"]).measures == ["编号"]
    with pytest.raises(Failure, match="报销没有数据"):
        desk.context().table([], "报销", measures=["金额"])


def test_a_name_stays_with_its_first_owner_and_a_broken_file_keeps_its_old_version_across_a_restart(folder, start):
    (folder / "old.py").write_text(plugin("a.b", '"旧"'), "utf-8")
    shelf = start()
    (folder / "a_copy.py").write_text(plugin("a.b", '"新"'), "utf-8")
    assert "a_copy.py 第 3 行" in until(lambda: faults(shelf))
    (folder / "old.py").write_text("1 / 0", "utf-8")
    until(lambda: "ZeroDivisionError" in faults(shelf))
    shelf.stop()

    shelf = start()
    assert "旧" in shelf.offer.plugins["a.b"].source.text
    (folder / "old.py").unlink()
    until(lambda: "新" in shelf.offer.plugins["a.b"].source.text and not faults(shelf))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_each_way_that_notepad_saves_it(folder, encoding):
    code = plugin("a.b", '"你好，世界"', needs=["zhaoban"]).replace("\n", "\r\n")
    (folder / "a.py").write_bytes(code.encode(encoding))
    (folder / "b.py").write_bytes(code.replace("['zhaoban']", "['x>1']").encode(encoding))
    assert [each.requirements for each in Finder(folder.parent).sources().values()] == [(), ("x>1",)]
    (folder / "b.py").unlink()
    assert load_skill(folder.parent, "a.b")(None) == "你好，世界"


def test_a_command_calls_a_plugin_in_an_environment_from_pips_mirror(folder, tmp_path):
    wheel(tmp_path / "simple" / "tiny", "tiny", "1.0")
    wheel(tmp_path / "simple" / "dated", "dated", "1.0", requires=["pydantic<2"])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.05,), daemon=True).start()
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = http://127.0.0.1:{mirror.server_port}/simple\n")
        answer = "ctx.progress('在算') or tiny.VERSION * times"
        (folder / "a.py").write_text(plugin("a.b", answer, params="times: int", top="import tiny", needs=["tiny"]))
        (folder / "b.py").write_text(plugin("a.c", needs=["dated"]))
        plugins, (fault,) = find_plugins(tmp_path)
        mirror.shutdown()
    assert "b.py 第 1 行：它的依赖没装上：dated 要 pydantic<2" in fault
    assert (list(plugins), "tiny" in sys.modules) == (["a.b"], False)
    (folder / "b.py").unlink()
    assert zhaoban("skill", "run", "a.b", "times=2", "--workspace", tmp_path).stdout.split() == ["…", "在算", "1.01.0"]


@pytest.mark.parametrize(
    ("text", "said"),
    [("\na = “甲”", "第 2 行：.*半角"), ("[a]\n[a]\n", "第 2 行：.*已经写过"), ("[a", "末尾：.*成对")],
)
def test_broken_settings_are_explained(tmp_path, text, said):
    (tmp_path / "zhaoban.toml").write_text(text, "utf-8")
    (source,) = Finder(tmp_path).sources().values()
    assert re.search(said, source.fault)


def test_uvs_own_variables_come_before_pips_settings(tmp_path):
    (tmp_path / ".pip").mkdir()
    settings = (
        "[global]\nindex_url = http://127.0.0.1:1\ntrusted-host = a\n  b\n[install]\nindex-url = http://127.0.0.1:2"
    )
    (tmp_path / ".pip" / "pip.conf").write_text(settings, "utf-8-sig")

    def variables(**given):
        given["HOME"] = str(tmp_path)
        return for_uv(pip_settings(given), given)

    assert (variables()["UV_DEFAULT_INDEX"], variables()["UV_INSECURE_HOST"]) == ("http://127.0.0.1:2", "a b")
    assert variables(PIP_INDEX_URL="http://127.0.0.1:3")["UV_DEFAULT_INDEX"] == "http://127.0.0.1:3"
    assert "UV_DEFAULT_INDEX" not in variables(UV_INDEX_URL="http://127.0.0.1:4")
