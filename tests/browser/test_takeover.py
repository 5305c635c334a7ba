"""A form that stops halfway, on real nodes."""

import pytest

from skills.builtin.browser.chromium import find_program
from tests.browser.crm import FORM, PASSWORD, Crm
from tests.harness import until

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
"""


@pytest.fixture
def crm(require):
    require(find_program(), "Chromium")
    crm = Crm()
    yield crm
    crm.stop()


def test_another_node_goes_on_where_a_changed_page_stopped_the_form(site, crm):
    site.write("zhaoban.toml", SETTINGS.replace("URL", crm.url))
    site.write("rows.csv", "客户,金额\n甲,1\n乙,2\n丙,3\n")
    site.start("serve")
    first = site.worker("first", CRM_PASSWORD=PASSWORD)
    crm.pages["/new"] = lambda _: FORM.replace("保存", "暂存") if crm.saved else FORM

    chat = site.chat()
    chat.say("wang", "把回款数据录入到客户系统的登记表单里")
    chat.click("li", card(chat, "批准"), "批准")
    takeover = card(chat, "重试")
    assert "第 1 行已录入；第 2 至 3 行没有录入" in takeover["text"]
    assert chat.download(next(file for file in takeover["files"] if "截图" in file["name"])).startswith(b"\x89PNG")

    first.stop()
    site.worker("second", CRM_PASSWORD=PASSWORD)
    crm.pages["/new"] = FORM
    chat.click("wang", takeover, "重试")
    run = site.await_state(site.get("/api/runs")["runs"][0]["id"], "completed")
    assert (run["steps"][-1]["node"], run["steps"][-1]["output"]["entered"]) == ("second", [1, 2, 3])
    assert [each["name"] for each in crm.saved] == ["甲", "乙", "丙"]


def card(chat, label):
    def cards():
        return [each for each in chat.replies() if any(button["label"] == label for button in each["buttons"])]

    return until(cards, what=chat.replies)[0]
