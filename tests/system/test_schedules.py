"""Schedules and rules made by talking, in the running product."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from engine import versions
from tests.harness import Mailbox, Site, step, until, zhaoban
from tests.system.test_conversation import TODAY
from tests.system.test_figures import table
from zhaoban.environment import database_file
from zhaoban.operations.copying import connected
from zhaoban.sample import write_sample

MORE = """
[datasets."收银"]
source = "data/收银.csv"
date = "日期"
measures = ["收款"]
dimensions = { "柜台" = ["东柜", "西柜"] }

[credentials."后台"]
expires = 2020-01-01
"""
# The last is yesterday's.
TAKINGS = {"东柜": [*[1000] * 20, 700, 400, 100, *[1000] * 14, 820, 670, 550], "西柜": [500] * 40}


def write_takings(site, days):
    rows = [(TODAY - timedelta(40 - n), till, each[n]) for till, each in TAKINGS.items() for n in range(days)]
    site.write("data/收银.csv", table("日期,柜台,收款", rows))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    mailbox, site = Mailbox(), Site(tmp_path_factory.mktemp("schedules"))
    mailbox.start()
    try:
        write_sample(site.folder, TODAY, mailbox.port)
        site.write("zhaoban.toml", MORE, "a")
        write_takings(site, 40)
        site.start("up", "--workers", 1)
        site.mails = mailbox.mails
        yield site
    finally:
        site.close()
        mailbox.stop()


def number_in(reply):
    return int(re.search(r"(?:定时任务|规则) (\d+)", reply["text"])[1])


def soon(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


def test_a_schedule_is_made_changed_run_and_deleted_by_talking(site):
    chat = site.chat()
    made = chat.ask("wang", "每个工作日早上八点半把前一天的收款按柜台汇总发到运营群")
    path = f"/api/schedules/{number_in(made)}"
    assert re.findall(r"(\d{4}-\d\d-\d\d)（周.）08:30", made["text"]) == [at[:10] for at in site.get(path)["next"]]
    assert len(site.get(path)["next"]) == 3
    assert number_in(chat.ask("wang", "改成九点")) == number_in(made)
    chat.ask("wang", "每周一上午十点提醒我开周会")

    assert "只有" in chat.ask("zhao", f"删除定时任务 {number_in(made)}")["text"]
    chat.ask("wang", "把工作日九点那个定时任务改到晚上八点")
    assert site.get(path)["when"] == "每个工作日 20:00"
    chat.say("wang", f"现在执行定时任务 {number_in(made)}")
    posted = chat.reply()["text"] + chat.reply()["text"]
    assert (str(TODAY - timedelta(1)) in posted, "1,050" in posted) == (True, True)

    chat.ask("wang", "上周的收款一共多少")
    which = chat.ask("wang", "暂停定时任务")
    chat.click("wang", which, f"暂停 {number_in(made)} 号")
    assert "已暂停" in chat.reply()["text"]
    assert "已暂停" in chat.ask("wang", "我有哪些定时任务")["text"]
    assert "要删除" in chat.ask("wang", "取消开例会的提醒")["text"]
    assert "已删除" in chat.ask("wang", "对")["text"]
    assert [each["state"] for each in site.get("/api/schedules")["schedules"]] == ["paused"]

    assert "启用中" in site.command("schedules", "resume", number_in(made)).stdout
    assert "crontab 0 7 * * 1-5" in site.command("schedules", "change", number_in(made), "--when", "0 7 * * 1-5").stdout
    assert "已完成" in site.command("schedules", "show", number_in(made)).stdout
    site.command("schedules", "delete", number_in(made))
    assert "没有定时任务" in site.command("schedules").stdout


def test_a_change_keeps_what_it_does_not_name(site):
    chat = site.chat("@zhao")
    number = number_in(chat.ask("zhao", "每周二上午十点把上周的件单价发给财务"))
    path = f"/api/schedules/{number}"
    site.request("PATCH", path, {"when": "每周三下午两点"})
    planned = site.get(path)["next"]
    assert "已跳过" in chat.ask("zhao", "下一次不用发了")["text"]
    assert site.get(path)["next"][0] == planned[1]
    for turns in ([], ["改到周五上午十点"], [f"删除定时任务 {number}"]):
        for text in (*turns, "撤销"):
            chat.ask("zhao", text)
        assert site.get(path)["next"] == planned
    chat.ask("zhao", f"定时任务 {number} 也发给李总")
    site.chat("@zhang").ask("zhang", f"定时任务 {number} 推迟半小时")
    assert "还发给别人" in chat.ask("zhao", "取消给李总的定时任务")["text"]
    stored = site.get(path)
    assert (stored["when"], stored["owner"]) == ("每周三 14:30", "赵晓东")
    assert "汇总件单价，发邮件给财务、李总" in stored["description"]
    site.request("DELETE", path)


def test_a_private_reminder_is_not_shown_in_a_group(site):
    made = site.chat("@chen").ask("chen", "明天下午三点提醒我去面试")
    for text in (
        "我有哪些定时任务",
        f"暂停定时任务 {number_in(made)}",
        "删除定时任务",
        f"把定时任务 {number_in(made)} 改到四点",
    ):
        assert "面试" not in site.chat().ask("chen", text)["text"]


def test_a_run_becomes_a_habit_and_an_outside_address_needs_approval_first(site):
    chat = site.chat()
    chat.ask("wang", "把上周的销售数据整理成报表发给财务")
    assert "几点" in chat.ask("wang", "以后每周一都这样发")["text"]
    assert "每周一 09:00 取上周的销售数据" in chat.ask("wang", "上午9点")["text"]

    chat.say("wang", "每月1号上午十点把上个月的销售报表发给 audit@outside.example")
    card = next(each for each in (chat.reply(), chat.reply()) if each["buttons"])
    assert ("每月1日 10:00" in card["text"], "audit@outside.example" in card["text"]) == (True, True)
    chat.click("li", card, "批准")
    assert "生效了" in chat.reply()["text"]


def test_nobody_is_to_be_reminded_who_cannot_be_reached(site):
    assert "财务没有聊天账号" in site.chat().ask("wang", "每月20号九点提醒财务开票")["text"]


def test_a_rule_is_tried_on_the_past_changed_and_then_acts_on_new_data(site):
    write_takings(site, 39)
    chat = site.chat()
    asked = chat.ask("wang", "如果哪个柜台收款连续三天下降超过20%就发分析报告到运营群")
    assert f"会触发 1 次（{TODAY - timedelta(18):%m-%d} 东柜）" in asked["text"]
    assert site.get("/api/rules")["rules"] == []
    number = number_in(chat.ask("wang", "对"))
    assert [rule["name"] for rule in site.get("/api/rules")["rules"]] == [f"规则{number}-盯收款"]
    assert "超过 15%" in chat.ask("wang", "改成15%")["text"]
    assert number_in(chat.ask("wang", "好的")) == number

    write_takings(site, 40)
    site.post(f"/api/schedules/{number}/runs")
    assert "2 条新的" in chat.reply()["text"]
    report = chat.reply(has_file=True)
    assert f"{TODAY - timedelta(1)} 东柜的收款是 550，连续 3 天比前一天下降超过 15%" in report["text"]

    (file,) = site.folder.glob("rules/规则*.yaml")
    file.write_text(file.read_text("utf-8").replace(f"name: 规则{number}-盯收款", "name: 柜台预警"), "utf-8")
    until(lambda: site.get(f"/api/schedules/{number}")["rule"] == "柜台预警")

    assert "已删除" in chat.ask("wang", f"删除规则 {number}")["text"]
    until(lambda: site.get("/api/rules")["rules"] == [])
    assert "已恢复" in chat.ask("wang", f"恢复规则 {number}")["text"]
    assert until(lambda: site.get("/api/rules")["rules"])[0]["name"] == "柜台预警"


def test_an_admins_rule_stays_within_their_limits_when_it_is_handed_over(site):
    chat = site.chat()
    chat.ask("zhang", "如果哪个渠道销售额连续三天下降超过20%就提醒我")
    number = number_in(chat.ask("zhang", "对"))
    name = site.get(f"/api/schedules/{number}")["rule"]
    site.request("PATCH", f"/api/schedules/{number}", {"owner": "陈静"})
    with connected(database_file(site.folder)) as sql:

        def handed_over():
            sql.rollback()
            return [each for each in versions.history(sql, "rule", name, 1) if "陈静" in each.text]

        assert until(handed_over)[0].publisher == "张总"


def test_the_command_line_tells_the_time_of_the_workspace(site):
    run = site.look(site.post("/api/runs", {"steps": [step("a", "data.fetch", dataset="收银")]})["id"])
    at = f"{datetime.fromisoformat(run['created_at']).astimezone(ZoneInfo('Asia/Shanghai')):%m-%d %H:%M}"
    for command in (["runs"], ["runs", "show", run["id"]]):
        assert at in zhaoban(*command, "--workspace", site.folder, ZHAOBAN_TOKEN=site.token, TZ="UTC").stdout


def test_a_query_in_a_file_records_its_rows_for_a_rule(site):
    site.write(
        "rules/低收款.yaml",
        """
        name: 低收款
        source: tills
        when: payload.收款 < 520
        steps:
          - {skill: chat.post, params: {to: [运营群], text: "${object} 只收了 ${payload.收款}"}}
        """,
    )
    until(lambda: any(rule["name"] == "低收款" for rule in site.get("/api/rules")["rules"]))
    write_takings(site, 40)
    chat = site.chat()
    site.write(
        "schedules/收银.yaml",
        """
        when: 0 0 29 2 *
        record: {source: tills, object: 柜台}
        steps:
          - {skill: data.fetch, params: {dataset: 收银, period: 昨天}}
        """,
    )
    (query,) = until(lambda: [each for each in site.get("/api/schedules")["schedules"] if each["file"]])
    site.post(f"/api/schedules/{query['id']}/runs")
    assert chat.reply()["text"] == "西柜 只收了 500"


def test_the_admin_is_told_of_a_credential_and_a_firing_outlasts_a_crash(site):
    until(lambda: "凭据「后台」已在" in str(site.chat("@zhang").replies()))
    chat, remind = site.chat(), step("a", "chat.remind", who=["我"], text="喝水")
    made = site.post("/api/schedules", {"when": soon(2), "steps": [remind], "sender": "wang", "chat": "ops"})
    site.kill_all()
    site.start("serve")
    assert chat.reply()["text"] == "提醒：喝水"
    until(lambda: [each["state"] for each in site.get(f"/api/schedules/{made['id']}")["firings"]] == ["completed"])
