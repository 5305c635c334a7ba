"""Which version of a plugin serves, and what the admin is told of the others."""

import os
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from skills.context import Context
from skills.errors import NotDone
from skills.plugins import inspecting, library
from skills.plugins.finding import Finder
from skills.plugins.mirrors import for_uv, pip_settings
from skills.registry import find_skills
from tests.harness import until
from tests.plugins import offline, plugin, wheel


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
    monkeypatch.setattr(inspecting, "IMPORT_SECONDS", 2)
    broken = {
        "卡住": ("import time\ntime.sleep(600)", "超过了 2 秒"),
        "exits": ("import os\nos._exit(0)", "退出"),
        "aborts": ("import ctypes, resource as r; r.setrlimit(r.RLIMIT_CORE, (0, 0))\nctypes.string_at(0)", "意外退出"),
        "imports": ("\nimport nowhere_to_be_found", "ModuleNotFoundError"),
        "endless": ('from zhaoban import skill\n@skill("a.b", timeout=1e999)\ndef act(ctx): ...', "timeout"),
        "syntax": ("\ndef (", "SyntaxError"),
        "header": ('\n# /// script\n# dependencies = ["pydantic<2"]\n# ///', "只能和照办共用"),
    }
    for name, (code, _) in broken.items():
        (folder / f"{name}.py").write_text(code, "utf-8")
    (folder / "taken.py").write_text(plugin("mail.send"), "utf-8")
    (folder / "好的.py").write_text(plugin("a.good", top="print('noise')"), "utf-8")
    shelf = start()
    assert list(shelf.offer.specs) == ["a.good"]
    for name, (_, why) in broken.items():
        assert any(f"{name}.py 第 2 行" in each and why in each for each in shelf.offer.faults.values()), name
    assert "taken.py 第 3 行：已经有一个叫 mail.send" in faults(shelf)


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
    assert find_skills(folder.parent)[0]["a.b"](None) == "你好，世界"


def test_a_command_calls_a_plugin_in_an_environment_from_pips_mirror(folder, tmp_path):
    wheel(tmp_path / "simple" / "tiny", "tiny", "1.0")
    wheel(tmp_path / "simple" / "dated", "dated", "1.0", requires=["pydantic<2"])
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as mirror:
        threading.Thread(target=mirror.serve_forever, args=(0.05,), daemon=True).start()
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = http://127.0.0.1:{mirror.server_port}/simple\n")
        answer = "ctx.progress('在算') or tiny.VERSION * times"
        (folder / "a.py").write_text(plugin("a.b", answer, params="times: int", top="import tiny", needs=["tiny"]))
        (folder / "b.py").write_text(plugin("a.c", needs=["dated"]))
        skills, (fault,) = find_skills(tmp_path)
        mirror.shutdown()
    assert "b.py 第 1 行：它的依赖没装上：dated 要 pydantic<2" in fault
    heard = []
    context = Context("key", tmp_path, tmp_path, files=None, report=heard.append)
    assert (skills["a.b"](context, times=2), heard) == ("1.01.0", ["在算"])
    assert "tiny" not in sys.modules
    with pytest.raises(NotDone, match="times"):
        skills["a.b"](context, times="几")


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
