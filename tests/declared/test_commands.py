import logging
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from zhaoban.cli import app
from zhaoban.rehearsal.stage import Stage

PLUGIN = """
from zhaoban import Context, Period, Result, skill

@skill("desk.export")
def export(ctx: Context, code: str, period: Period) -> Result:
    (ctx.folder / "ran").touch()
    (ctx.scratch / "表.txt").write_text(f"{code} {(period.end - period.start).days} {1 // len(code)}")
    return Result(text="导好了", files=[ctx.save(ctx.scratch / "表.txt")])

@skill("desk.count")
def count(ctx: Context, times: int): ...
"""


@pytest.fixture
def skill(tmp_path, monkeypatch):
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "desk.py").write_text(PLUGIN, "utf-8")
    monkeypatch.setattr(logging, "root", logging.RootLogger(logging.WARNING))

    def skill(*arguments, answer=""):
        result = CliRunner().invoke(app, ["skill", *arguments, "--workspace", str(tmp_path)], input=answer)
        return result.exit_code, result.output + str(result.exception)

    return skill


def test_an_effect_waits_for_a_yes(skill, tmp_path):
    call = ("run", "desk.export", "code=007", "period=上周")
    assert [skill(*call, answer=answer)[0] for answer in ("", "n\n")] == [1, 1]
    assert not (tmp_path / "ran").exists()
    code, output = skill(*call, answer="y\n")
    (kept,) = tmp_path.glob("state/trials/*/表.txt")
    assert (code, kept.read_text()) == (0, "007 7 0")
    assert f"导好了\n文件：{kept}" in output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run desk.exprot", "是不是想写 desk.export"),
        ("run desk.export cod=1", "是不是想写 code"),
        ("run desk.export code=1", "还缺参数：period="),
        ("run desk.export code=1 period=随便", "看不懂“随便”"),
        ("run desk.count times=几", "参数 times 不对：要写成整数"),
        ("run desk.export --undo", "没有 undo"),
        ("run desk.export code= period=昨天 --yes", "不能确定是否已经生效"),
        ("run chat.post", "不能单独试"),
        ("new desk.export", "已经有一个叫 desk.export"),
        ("new desk", "已经存在"),
        ("new ../desk", "只能用小写英文"),
    ],
)
def test_what_is_wrong_is_said(skill, arguments, words):
    code, output = skill(*arguments.split())
    assert code == 1
    assert words in output


def test_a_failed_check_is_a_failure(skill, tmp_path, api):
    endpoint = '[endpoints.tag]\nmethod = "POST"\nurl = "${API}/a"\nverify = { url = "${API}/a", success.done = true }'
    (tmp_path / "zhaoban.toml").write_text(endpoint)
    api.answers = [(200, {"done": False})]
    code, output = skill("run", "tag", "--yes")
    assert (code, [each.method for each in api.seen]) == (1, ["POST", "GET"])
    assert "没有看到结果" in output


def test_the_fixture_leaves_the_company_behind(tmp_path):
    workspace = tmp_path / "office"
    for name in "state/token", "secrets.env", "rules/refunds.yaml", ".venv/pyvenv.cfg", "data/state/a.csv":
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).touch()
    (workspace / "zhaoban.toml").write_text('[dingtalk]\nclient_id = "a"\n[mail]\nhost = "b"\n[plugins.crm]\nurl = "c"')
    stage = Stage(workspace, tmp_path)
    copied = {path.relative_to(stage.folder) for path in stage.folder.rglob("*") if path.is_file()}
    assert copied == {Path("zhaoban.toml"), Path("data/state/a.csv")}
    assert stage.settings.keys() == {"plugins", "contacts", "groups"}


def test_the_pytest_plugin_imports_nothing_of_the_product():
    code = "import sys, zhaoban.testing; sys.exit(any(name in sys.modules for name in ('skills', 'pydantic')))"
    assert subprocess.run([sys.executable, "-P", "-c", code]).returncode == 0
