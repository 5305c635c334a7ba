"""What the author of a plugin is told, and what a skill's context gives it."""

import pytest
from pydantic import BaseModel

from skills.plugins.importing import import_skills
from skills.plugins.source import PluginError, Source
from zhaoban import Context, NotDone, Secret

GOOD = '@skill("a.b")\ndef act(ctx, who: str): ...\n'


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("@skill\ndef act(ctx): ...", "名字"),
        ('@skill("发邮件")\ndef act(ctx): ...', "名字"),
        ('@skill("a.b", effect="twice")\ndef act(ctx): ...', "none、repeatable、once"),
        ('@skill("a.b", risk="medium")\ndef act(ctx): ...', "low、high"),
        ('@skill("a.b", timeout=0)\ndef act(ctx): ...', "大于 0"),
        ('@skill("a.b", says="做")\ndef act(ctx): ...', "列表"),
        ('@skill("a.b", says=["给{whom}"])\ndef act(ctx, who: str): ...', "{whom}"),
        ('@skill("a.b")\ndef act(): ...', "ctx"),
        ('@skill("a.b")\ndef act(who: str): ...', "ctx"),
        ('@skill("a.b")\ndef act(ctx, who): ...', "who 缺少类型注解"),
        ('@skill("a.b")\ndef act(ctx, **more: str): ...', "more"),
        ('@skill("a.b")\ndef act(ctx, who: range): ...', "JSON"),
        ('@skill("a.b")\ndef act(ctx): yield', "yield"),
        (GOOD + "@act.verify\ndef check(ctx): ...", "ctx, who"),
        (GOOD + "@act.verify\ndef check(ctx, who): yield", "yield"),
        (GOOD + "@act.undo\ndef back(ctx, whom): ...", "ctx, who"),
    ],
)
def test_a_wrong_signature_is_named_with_its_file_and_line(tmp_path, source, said):
    plugin = Source(kind="file", where=str(tmp_path / "mine.py"), text="from zhaoban import skill\n" + source)
    with pytest.raises(PluginError, match=r"mine\.py 第 [24] 行") as caught:
        import_skills(plugin, tmp_path, {})
    assert said in str(caught.value)


class Crm(BaseModel):
    port: int
    password: Secret


def settings(folder, **section):
    return Context("key", folder, folder, files=None, sections={"crm": section}).settings("crm", Crm)


def test_any_setting_of_a_plugin_may_be_a_variable(tmp_path, monkeypatch):
    monkeypatch.setenv("CRM_PORT", "8443")
    crm = settings(tmp_path, port="${CRM_PORT}", password="${NOT_READ_YET}")
    assert (crm.port, crm.password.written) == (8443, "${NOT_READ_YET}")


def test_a_wrong_setting_is_named_without_the_sections_secrets(tmp_path):
    with pytest.raises(NotDone, match="port 不对：缺少这一项") as caught:
        settings(tmp_path, password="hunter2")
    assert "hunter2" not in str(caught.value)
