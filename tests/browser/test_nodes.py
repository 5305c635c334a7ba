"""Pages that change and a node that dies, on real processes. The coordinator has no Playwright and no password."""

import json
from types import SimpleNamespace

import psutil
import pytest

from skills.builtin.browser.chromium import find_program
from tests.browser.crm import FORM, PASSWORD, Crm
from tests.emulators.llm import KEY, ScriptedLlm, plan
from tests.harness import Site, step, until

SETTINGS = """
[contacts."王芳"]
accounts = ["web:wang"]

[contacts."李总"]
accounts = ["web:li"]
role = "approver"

[groups."运营群"]
chat = "web:ops"

[datasets."回款"]
source = "rows.csv"

[browser.sites."客户系统"]
url = "URL"
username = "robot"
password = "${CRM_PASSWORD}"
pages."登记" = { url = "/new", success = "保存成功" }
pages."客户" = { url = "/list" }
"""


@pytest.fixture(scope="module")
def world(tmp_path_factory, require):
    require(find_program(), "Chromium")
    crm, root = Crm(), tmp_path_factory.mktemp("browser")
    (root / "sitecustomize.py").write_text("import sys\nsys.modules['playwright'] = None\n")
    site = Site(root, LLM_API_KEY=KEY, PYTHONPATH=str(root))
    with ScriptedLlm() as llm:
        site.write("zhaoban.toml", SETTINGS.replace("URL", crm.url) + llm.settings)
        site.write("rows.csv", "客户,金额\n甲,1\n乙,2\n丙,3\n丁,4\n")
        try:
            site.start("serve")
            site.env = {"CRM_PASSWORD": PASSWORD}
            yield SimpleNamespace(site=site, crm=crm, llm=llm, node=site.worker("first"))
        finally:
            site.close()
            crm.stop()


def test_the_replanner_finds_a_renamed_button_among_the_controls(world):
    site, crm, llm = world.site, world.crm, world.llm
    crm.pages["/list"] = f"<a href=/file title=备用>下载报表</a><button>{PASSWORD}</button>"
    crm.pages["/file"] = lambda request: request.answer(200, {"Content-Disposition": "attachment"}, b"a,b\nx,5\n")
    llm.will(plan(step("again", "browser.export", site="客户系统", page="客户", button="下载报表")))
    answer = site.chat().ask("wang", "登录客户系统导出客户")
    assert "共 1 行" in answer["text"]
    (failure,) = json.loads(llm.requests[0]["messages"][1]["content"])["失败"]
    assert "链接「下载报表」" in failure["诊断"]["controls"]
    assert PASSWORD not in llm.prompts[0]
    llm.settle()


def test_another_node_goes_on_where_a_changed_page_and_a_killed_node_stopped_the_form(world):
    site, crm, chat = world.site, world.crm, world.site.chat()
    crm.pages["/new"] = lambda _: FORM.replace("保存", "暂存") if crm.saved else FORM
    chat.say("wang", "把回款数据录入到客户系统的登记表单里")
    chat.click("li", card(chat, "批准"), "批准")
    takeover = card(chat, "重试")
    assert "第 1 行已录入；第 2 至 4 行没有录入" in takeover["text"]
    assert chat.download(next(file for file in takeover["files"] if "截图" in file["name"])).startswith(b"\x89PNG")

    def save_and_stall(request):
        crm.save(request)
        crm.closing.wait()

    crm.pages |= {"/new": FORM, "/save": save_and_stall}
    chat.click("wang", takeover, "重试")
    until(lambda: len(crm.saved) == 2)
    family = world.node.family()
    world.node.popen.kill()
    crm.pages["/save"] = crm.save
    site.worker("second")
    until(lambda: not any(map(is_alive, family)))

    takeover = card(chat, "重试")
    assert "做过的不会再做" in takeover["text"]
    chat.click("wang", takeover, "重试")
    last = site.await_state(site.get("/api/runs")["runs"][0]["id"], "completed")["steps"][-1]
    assert (last["node"], last["output"]["entered"], last["output"]["unsure"]) == ("second", [1, 3, 4], [2])
    assert [each["name"] for each in crm.saved] == ["甲", "乙", "丙", "丁"]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def card(chat, label):
    def cards():
        return [each for each in chat.replies() if any(button["label"] == label for button in each["buttons"])]

    return until(cards, what=chat.replies)[0]
