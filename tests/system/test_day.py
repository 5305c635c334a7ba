"""One scripted day on each platform: every request runs once, and every result arrives."""

import re
from collections import Counter

import pytest

from tests.harness import until
from tests.system.platforms import DingTalk, WeCom, move_sample_to
from tests.system.test_conversation import TODAY, attachment
from zhaoban.sample import write_sample

PLUGIN = """
import time
from zhaoban import Context, skill

@skill("stock.count", effect="none", says=["盘一下{place}"])
def count(ctx: Context, place: str) -> str:
    "盘点"
    while not (ctx.folder / "counted").exists():
        time.sleep(0.02)
    return f"{place}盘完了"
"""


class Watcher:
    def __init__(self, platform):
        self._platform = platform
        self._seen = Counter()

    def until(self, chat, words=None, *, file=None):
        """The next message in the chat with these words, or with a file of this kind."""

        def find():
            for number, message in enumerate(self._platform.messages(chat)[self._seen[chat] :], self._seen[chat] + 1):
                has_file = any(name.endswith(file) for name, _ in message.files) if file else False
                if has_file or (words and re.search(words, message.text) and "收到，正在" not in message.text):
                    self._seen[chat] = number
                    return message
            return None

        return until(find, what=lambda: (words or file, [each.text for each in self._platform.messages(chat)]))

    def card(self, chat, label):
        return until(
            lambda: next((each for each in self._platform.messages(chat)[::-1] if label in each.buttons), None)
        )


def open_office(site, mailbox, platform):
    write_sample(site.folder, TODAY, mailbox.port)
    move_sample_to(site, platform)
    site.write("plugins/stock.py", PLUGIN)
    site.start("up", "--workers", 2)
    platform.wait_connected()
    return Watcher(platform)


@pytest.mark.parametrize("emulator", [DingTalk, WeCom])
def test_a_day(emulator, site, mailbox):
    with emulator() as platform:
        see = open_office(site, mailbox, platform)

        # Text, delivered twice.
        for _ in range(2):
            platform.say("cidops", "wang", "把上周的销售数据整理成报表发给财务", "twice")
        first = see.until("cidops", "邮件已发给：财务")
        assert see.until("cidops", file=".xlsx").files[0][1] == attachment(mailbox.mails[0])

        # A 1:1 memo whose result goes to a group, and a quoted memo.
        platform.memo("zhao", "把昨天的订单报表发到运营群")
        see.until("cidops", "订单")
        see.until("cidops", file=".xlsx")
        assert "我听到的是：把昨天的订单报表发到运营群" in see.until("zhao", "已发到：运营群").text
        platform.quoted_memo("cidleads", "li", "上周的销售额是多少", "照这个办")
        assert "我听到的是：上周的销售额是多少" in see.until("cidleads", r"销售额.*\d").text

        # A quoted spreadsheet, after a dropped socket.
        platform.drop()
        platform.wait_connected()
        table = "渠道,金额\n团购,10.10\n直播,5.00\n团购,20.20\n".encode("gbk")
        platform.quote_file("cidleads", "li", "本月.csv", table, "把这个表按渠道汇总")
        see.until("cidleads", r"30\.30")

        # A confirmation, under an expired token and a rate limit.
        platform.say("cidops", "wang", "把上个月的销售报表发给财物")
        assert "@我" in see.until("cidops", "你是想").text + see.card("cidops", "对").text
        platform.expire_token()
        platform.rate_limit(1)
        platform.click(see.card("cidops", "对"), "对", "wang")
        see.until("cidops", "邮件已发给：财务")

        # Someone else carries on from the first result.
        platform.quote("cidops", "zhao", first, "发给李总")
        see.until("cidops", "邮件已发给：李总")
        assert attachment(mailbox.mails[-1]) == attachment(mailbox.mails[0])

        # An approval: the wrong person, a restart, then the right one.
        platform.say(None, "li", "帮助")  # WeCom lets a bot write only to those who have written to it.
        see.until("li", "引用")
        platform.say("cidops", "wang", "把今天的报表删掉")
        card = see.card("cidops", "批准")
        platform.click(card, "批准", "zhao")
        see.until("cidops", "没有审批权限")
        see.card("li", "批准")  # He has never spoken in that group.
        site.coordinator.stop()
        site.start("up", "--workers", 2)
        platform.wait_connected()
        platform.click(card, "批准", "li")
        see.until("cidops", "已把 2 份报表移到回收站")  # The one asked for 1:1 belongs to that chat.
        until(lambda: any("李总 已批准" in each.text + "".join(each.buttons) for each in platform.messages("cidops")))

        # A result that comes after the reply window.
        platform.say("cidleads", "zhang", "盘一下杭州仓")
        until(lambda: any("收到，正在" in each.text and "盘" in each.text for each in platform.messages("cidleads")))
        platform.close_reply_window()
        (site.folder / "counted").touch()
        see.until("cidleads", "杭州仓盘完了")

        runs = [run for run in site.get("/api/runs")["runs"] if run["person"]]
        assert [run["state"] for run in runs] == ["completed"] * 8
        assert [mail[0] for mail in mailbox.mails] == [["caiwu@example.com"]] * 2 + [["li.zong@example.com"]]
        site.kill_all()


def test_dingtalks_allowance_is_forecast_and_results_then_go_by_mail(site, mailbox):
    with DingTalk() as platform:
        write_sample(site.folder, TODAY, mailbox.port)
        move_sample_to(site, platform)
        site.write("zhaoban.toml", "monthly_messages = 8\n", "a")
        site.start("up", "--workers", 1)
        platform.wait_connected()
        see = Watcher(platform)
        for _ in range(4):
            platform.say("cidops", "wang", "帮助")
        assert "引用" in see.until("cidops", "语音").text
        see.until("zhang", "本月的消息额度")

        platform.exhaust("calls")
        platform.say("cidops", "wang", "整理一下上周的销售报表")
        report = until(lambda: [mail for mail in mailbox.mails if mail[0] == ["wang.fang@example.com"]])
        assert attachment(report[0])
        until(lambda: any("已经用完" in mail.get_body(("plain",)).get_content() for _, mail in mailbox.mails))

        platform.exhaust("messages")
        runs = len([run for run in site.get("/api/runs")["runs"] if run["person"]])
        platform.say("cidops", "zhao", "整理一下上周的销售报表")
        until(lambda: any(to == ["zhao.xiaodong@example.com"] for to, _ in mailbox.mails))
        assert len([run for run in site.get("/api/runs")["runs"] if run["person"]]) == runs
        site.kill_all()
