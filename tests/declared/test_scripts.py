import json
import sys

import psutil
import pytest

from skills.errors import Failure, NotDone
from tests.harness import until

ECHO = "import json, os, sys; print(json.dumps([sys.argv[1:], dict(os.environ), sys.stdin.read()]))"


def script(office, code, *arguments, more=""):
    (office.folder / "job.py").write_text(code, "utf-8")
    command = json.dumps([sys.executable, "-S", "job.py", *arguments], ensure_ascii=False)
    return office.declare(f"[scripts.job]\ncommand = {command}\nparams.v.required = false\n{more}")


def test_a_value_is_one_argument_and_the_environment_is_what_was_given(office, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "not-for-scripts")
    monkeypatch.setenv("ERP", "erp-password")
    more = 'env = { V = "{v}", P = "${ERP}" }\nstdin = "{v}"'
    spec = script(office, ECHO, "{v}", "--name={v}", ["--if", "{v}"], more=more)
    assert (spec.effect, spec.risk) == ("once", "high")
    text = '甲 乙"; $(id) | * ${ERP}'
    arguments, env, given = office.call("job", v=text)
    assert arguments == [text, f"--name={text}", "--if", text]
    assert (env["V"], env["P"], given) == (text, "***", text)
    assert "OTHER_TOKEN" not in env
    assert office.call("job")[0] == ["", "--name="]


@pytest.mark.parametrize("value", ["--delete", "-5", " -x", "@list.txt", "a\0b"])
def test_a_value_never_becomes_an_option(office, value):
    script(office, "open('ran', 'w')", "{v}")
    with pytest.raises(NotDone):
        office.call("job", v=value)
    assert not (office.folder / "ran").exists()


def test_a_batch_file_gets_nothing_that_cmd_would_read(office):
    batch = office.folder / "flow.BAT"
    batch.write_text('#!/bin/sh\necho "$1"\n')
    batch.chmod(0o755)
    office.declare('[scripts.job]\ncommand = ["flow.BAT", "{v}"]\nparams.v = "值"')
    assert office.call("job", v="甲 公司") == "甲 公司"
    for value in "a&b", "%PATH%", 'a"b', "a,b", "a\nb", "a\u3000b":
        with pytest.raises(NotDone, match="批处理"):
            office.call("job", v=value)


@pytest.mark.parametrize(
    ("command", "is_allowed"),
    [
        ('"python job.py {v}"', False),
        ('["{v}"]', False),
        ('["tool", "--{v}"]', False),
        ('["sh", "-c", "echo {v}"]', False),
        ('["env", "bash", "-o", "pipefail", "-ec", "echo {v}"]', False),
        ('["python3", "{v}"]', False),
        ('["C:/Windows/System32/CMD.EXE", "/c", "flow.bat", "{v}"]', False),
        ('["powershell", "flow.ps1", "{v}"]', False),
        ('["powershell", "-File", "flow.ps1", "{v}"]', True),
        ('["sh", "-c", "echo $1", "_", "{v}"]', True),
        ('["python", "job.py", "-c", "{v}"]', True),
    ],
)
def test_a_value_is_never_where_it_would_be_run(office, command, is_allowed):
    faults = office.load(f'[scripts.job]\ncommand = {command}\nparams.v = "值"')
    assert list(faults) == ([] if is_allowed else ["scripts.job"])


def test_exit_codes_say_what_happened(office):
    code = "import sys; sys.stderr.buffer.write('开始\\n账期已经关闭'.encode('gbk')); sys.exit(int(sys.argv[1]))"
    script(office, code, "{v}", more="exit_codes = [0, 1]\nnot_done = 3")
    assert office.call("job", v="1") == ""
    for value, kind in ("2", Failure), ("3", NotDone):
        with pytest.raises(Failure, match=f"退出码 {value}）：账期已经关闭") as caught:
            office.call("job", v=value)
        assert caught.type is kind


def test_a_script_that_hangs_is_ended_with_what_it_started(office):
    office.declare('[scripts.job]\ncommand = ["sh", "-c", "sleep 60 & echo $! > pid; wait"]\ntimeout = 0.5')
    with pytest.raises(Failure, match="超时") as caught:
        office.call("job")
    assert caught.type is Failure
    pid = int((office.folder / "pid").read_text())
    until(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)


def test_endless_output_is_ended_and_long_output_becomes_a_file(office):
    script(office, "import sys\nfor _ in range(int(sys.argv[1])): print('x' * 99_999)", "{v}")
    assert [file.name for file in office.call("job", v="2").files] == ["输出.txt"]
    with pytest.raises(Failure, match="20 MB"):
        office.call("job", v="2000")


def test_only_files_that_this_run_wrote_are_handed_over(office):
    (office.folder / "上周.csv").write_text("old")
    spec = script(
        office, "import sys; sys.argv[1] and open(sys.argv[1], 'w').write('new')", "{v}", more='files = ["*.csv"]'
    )
    assert spec.limit == 1
    (file,) = office.call("job", v="本周.csv").files
    assert (file.name, office.shelf.fetch(file).read_text()) == ("本周.csv", "new")
    with pytest.raises(Failure, match="没有生成"):
        office.call("job")


def test_a_file_goes_in_and_another_comes_out(office):
    office.declare(
        """[scripts.job]
        command = ["cp", "{sheet}", "{ctx.scratch}/{name}.txt"]
        files = ["{ctx.scratch}/{name}.txt"]
        params = { sheet.type = "file", name = "名字" }
        """
    )
    (office.folder / "in").write_text("rows")
    sheet = office.shelf.keep(office.folder / "in", "表.csv").model_dump()
    (file,) = office.call("job", sheet=sheet, name="[甲]").files
    assert (file.name, file.sha256) == ("[甲].txt", sheet["sha256"])
    with pytest.raises(NotDone, match="文件名"):
        office.call("job", sheet=sheet, name="../甲")


def test_verify_and_undo(office):
    office.declare(
        """[scripts.job]
        command = ["touch", "{v}"]
        params.v = "名字"
        verify.command = ["test", "-e", "{v}"]
        undo.command = ["rm", "{v}"]
        """
    )
    states = []
    for kind in "function", "undoer":
        office.call("job", kind, v="甲")
        states.append(office.call("job", "verifier", v="甲"))
    assert states == [True, False]


def test_a_check_that_crashes_is_no_answer(office):
    script(office, "", more=f"verify.command = {json.dumps([sys.executable, '-Sc', '1 / 0'])}")
    with pytest.raises(Failure, match="ZeroDivisionError"):
        office.call("job", "verifier")
