"""From a new workspace to a working company, with no id copied. The DingTalk tests tell one story, in order."""

import re
import sqlite3
from contextlib import closing

import pytest

from tests.emulators.dingtalk import DingTalkEmulator
from tests.emulators.wecom import WeComEmulator
from tests.harness import Site, until, zhaoban
from zhaoban.environment import keep_secrets

MORE = """
[contacts."李总"]
accounts = ["web:li"]
role = "approver"

[datasets."工资"]
source = "data/工资.csv"
measures = ["实发"]
people = ["李总"]
"""
PLUGIN = '''
from zhaoban import Context, skill

@skill("door.open", effect="repeatable", risk="high", says=["打开仓库大门"])
def open_door(ctx: Context) -> str:
    """开门"""
    return "门开了"
'''
NAMES = {"boss": "周凯", "sun": "孙悦", "li": "李总", "fake": "李总", "wu": "吴敏", "zheng": "郑洁"}


class Company(Site):
    def __init__(self, root, ding):
        super().__init__(root)
        self.ding, self.seen = ding, {}

    def launch(self):
        self.start("up", "--workers", 1)
        self.ding.wait_connected()

    def codes(self):
        return re.findall(r"配对 (\S{9})\n", self.coordinator.log.read_text())

    def say(self, who, text, group=None):
        names = {"senderNick": NAMES[who]} | ({"conversationTitle": "仓库值班"} if group else {})
        self.ding.deliver(group, who, msgtype="text", text={"content": text}, **names)

    def unread(self, chat):
        return [each for each in self.ding.messages(chat) if "收到，正在" not in each.text][self.seen.get(chat, 0) :]

    def next(self, chat):
        message = until(lambda: self.unread(chat), 15, lambda: (chat, self.ding.messages(chat)))[0]
        self.seen[chat] = self.seen.get(chat, 0) + 1
        return message

    def ask(self, who, text, group=None):
        self.say(who, text, group)
        return self.next(group or who).text

    def choose(self, card, label):
        self.ding.click(card, label, "boss")
        return self.next("boss").text

    def sql(self, query):
        with closing(sqlite3.connect(self.folder / "state" / "zhaoban.db")) as database:
            return database.execute(query).fetchall()

    def settle(self):
        busy = "SELECT 1 FROM inbox WHERE NOT is_done UNION SELECT 1 FROM outbox WHERE state IN ('pending', 'sending')"
        until(lambda: not self.sql(busy))

    def states(self):
        return {each["name"]: each["state"] for each in self.get("/api/admissions")["admissions"]}


@pytest.fixture(scope="module")
def company(tmp_path_factory):
    with DingTalkEmulator() as ding:
        company = Company(tmp_path_factory.mktemp("door"), ding)
        assert zhaoban("init", company.folder, stdin="").returncode == 0
        section = f'client_id = "{ding.client_id}"\nclient_secret = "${{DING_SECRET}}"\n'
        company.write(
            "zhaoban.toml", f'{MORE}[dingtalk]\n{section}api_url = "{ding.url}"\noapi_url = "{ding.url}"', "a"
        )
        company.write("plugins/door.py", PLUGIN)
        keep_secrets(company.folder, {"DING_SECRET": ding.client_secret})
        try:
            company.launch()
            yield company
        finally:
            company.close()


def test_a_stranger_is_told_once_and_nothing_runs(company):
    assert "不认识你" in company.ask("sun", "打开仓库大门")
    company.say("sun", "在吗")
    company.settle()
    assert (company.unread("sun"), company.get("/api/runs")["runs"]) == ([], [])


def test_the_code_makes_one_admin(company):
    (first,) = until(company.codes)
    assert "不对" in company.ask("boss", "配对 AAAA-AAAA")
    assert "作废" in company.ask("boss", f"配对 {first}", "cidLoud")
    assert "失效" in company.ask("boss", f"配对 {first}")
    code = re.search(r"配对 (\S{9})\n", company.command("pair").stdout)[1]
    company.say("boss", code.lower())
    welcome = company.next("boss")
    assert ("配对成功，周凯" in welcome.text, welcome.buttons) == (True, ["关联", "不用关联"])
    assert "失效" in company.ask("wu", f"配对 {code}")
    assert company.states() == {"周凯": "管理员", "孙悦": "等管理员决定"}
    stored = str(company.sql("SELECT * FROM inbox")).upper()
    assert (first in stored, code in stored) == (False, False)


def test_the_new_admin_admits_whoever_was_waiting(company):
    card = company.next("boss")
    assert ("孙悦" in card.text, "dingtalk:" in card.text) == (True, False)
    (on_the_web,) = company.chat("@admin").replies()
    company.chat("@li").click("li", on_the_web, "设为审批人")
    company.settle()
    assert company.states()["孙悦"] == "等管理员决定"
    assert "孙悦已设为成员" in company.choose(card, "设为成员")
    assert "管理员同意了" in company.next("sun").text
    assert "处理过了" in company.choose(card, "设为审批人")
    assert company.get("/api/runs")["runs"] == []
    assert "比如" in company.ask("sun", "帮助")
    until(lambda: "周凯：已设为成员" in company.chat("@admin").replies()[0]["text"])


def test_a_namesake_is_linked_only_by_choice(company):
    company.ask("li", "你好")
    assert "已关联到联系人李总" in company.choose(company.next("boss"), "关联")
    company.next("li")
    company.ask("fake", "你好")
    card = company.next("boss")
    assert "已经有另一个钉钉账号" in card.text
    code = re.search(r"忽略 (\d+)", card.text)[1]
    assert "用不了" in company.ask("boss", f"设为成员 {code} 李总")
    assert "李总（2）" in company.ask("boss", f"设为成员 {code}")
    company.next("fake")
    assert "权限" in company.ask("fake", "整理一下工资报表")
    assert (company.states()["李总"], company.states()["李总（2）"]) == ("审批人", "成员")


def test_an_admitted_group_is_served_and_can_be_named(company):
    assert "还没有启用" in company.ask("sun", "帮助", "cidStore")
    card = company.next("boss")
    assert "孙悦在钉钉群「仓库值班」" in card.text
    company.choose(card, "启用")
    assert "仓库值班群" in company.next("cidStore").text
    company.ask("sun", "在仓库值班群里说：三点盘点")
    assert "三点盘点" in company.next("cidStore").text


def test_becoming_an_approver_does_not_let_someone_approve_their_own_request(company):
    company.say("wu", "打开仓库大门", "cidStore")
    approval = company.next("cidStore")
    company.ding.click(approval, "批准", "wu")
    assert "不认识你" in company.next("cidStore").text
    card = until(lambda: [each for each in company.unread("boss") if "设为审批人" in each.buttons])[0]
    assert "「吴敏」" in card.text
    company.ding.click(card, "设为审批人", "boss")
    assert "管理员同意了" in company.next("cidStore").text
    company.ding.click(approval, "批准", "wu")
    assert "吴敏：" in company.next("cidStore").text
    assert company.get("/api/runs")["runs"][0]["state"] == "waiting"
    company.ding.click(approval, "批准", "li")
    assert "门开了" in company.next("cidStore").text


def test_everything_outlasts_a_restart_and_can_be_removed(company):
    company.ask("zheng", "你好")
    company.settle()
    card, before = company.unread("boss")[-1], company.states()
    company.coordinator.kill()
    company.launch()
    company.seen = {chat: seen + len(company.unread(chat)) for chat, seen in company.seen.items()}
    assert (company.states(), company.post("/api/pairing")["codes"]) == (before, {})
    assert "已忽略" in company.choose(card, "忽略")
    company.say("zheng", "你好")
    assert "孙悦：成员" in company.ask("boss", "准入名单")
    assert "已移除孙悦" in company.command("contacts", "remove", "孙悦").stdout
    assert "不认识你" in company.ask("sun", "帮助")
    assert "已经停用" in company.ask("boss", "停用本群", "cidStore")
    company.say("li", "帮助", "cidStore")
    company.settle()
    assert (company.unread("zheng"), company.unread("cidStore")) == ([], [])
    assert "仓库值班  已忽略" in company.command("contacts", "admitted").stdout


def test_wecom_gives_no_names_so_the_admin_does(site):
    def card(chat, words):
        return until(
            lambda: [each for each in wecom.messages(chat) if words in each.text], 15, lambda: wecom.messages(chat)
        )[0]

    with WeComEmulator() as wecom:
        section = f'bot_id = "{wecom.bot_id}"\nsecret = "{wecom.secret}"\nurl = "{wecom.url}"'
        site.write("zhaoban.toml", f'[contacts."张总"]\naccounts = ["web:zhang"]\nrole = "admin"\n[wecom]\n{section}')
        log = site.start("serve").log
        wecom.wait_connected()
        wecom.say(None, "ZhangMin", until(lambda: re.search(r"配对 \S{9}", log.read_text()))[0])
        wecom.say(None, "ZhangMin", "关联 " + re.search(r"关联 (\d+)", card("ZhangMin", "配对成功").text)[1])
        card("ZhangMin", "已关联到联系人张总")
        wecom.say("wrStore", "ZhangMin", "帮助")
        code = re.search(r"启用 (\d+)", card("ZhangMin", "张总在一个企业微信群里").text)[1]
        # What an assistant relays is not the admin's own word.
        relayed = [("wrStore", "启用本群"), (None, f"启用 {code}"), (None, "从名单移除 张总")]
        for chat, text in relayed:
            wecom.say(chat, "ZhangMin", text, compat_info={"source": "ai_assistant"})
        until(
            lambda: sum("转来的" in each.text for chat in ("wrStore", "ZhangMin") for each in wecom.messages(chat)) == 3
        )
        wecom.say(None, "ZhangMin", f"启用 {code} 仓储群")
        card("wrStore", "叫“仓储群”")
        assert [each["name"] for each in site.get("/api/admissions")["admissions"]] == ["张总", "仓储群"]
        site.kill_all()
