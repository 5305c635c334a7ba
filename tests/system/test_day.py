"""One scripted day on both platforms: every request runs once, and every result arrives."""

import re
from collections import Counter
from functools import partial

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


class Day:
    """The same people on one platform. Its groups are `cidops` and `cidleads`, of which the first is `name`."""

    def __init__(self, platform, name, site, mailbox):
        self.platform, self.name, self.site, self.mailbox = platform, name, site, mailbox
        self.see = Watcher(platform)

    def requests(self):
        platform, see, mails = self.platform, self.see, self.mailbox.mails
        mails.clear()

        # Text, delivered twice.
        for _ in range(2):
            platform.say("cidops", "wang", "把上周的销售数据整理成报表发给财务", "twice")
        first = see.until("cidops", "邮件已发给：财务")
        assert see.until("cidops", file=".xlsx").files[0][1] == attachment(mails[0])

        # A 1:1 memo whose result goes to a group, and a quoted memo.
        platform.memo("zhao", f"把昨天的订单报表发到{self.name}")
        see.until("cidops", "订单")
        see.until("cidops", file=".xlsx")
        assert f"我听到的是：把昨天的订单报表发到{self.name}" in see.until("zhao", f"已发到：{self.name}").text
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
        assert attachment(mails[-1]) == attachment(mails[0])
        assert [mail[0] for mail in mails] == [["caiwu@example.com"]] * 2 + [["li.zong@example.com"]]

    def ask_for_approval(self, asker, bystander):
        platform, see = self.platform, self.see
        platform.say(None, "li", "帮助")  # WeCom lets a bot write only to those who have written to it.
        see.until("li", "引用")
        platform.say("cidops", asker, "把今天的报表删掉")
        self._card = see.card("cidops", "批准")
        platform.click(self._card, "批准", bystander)
        see.until("cidops", "没有审批权限")
        see.card("li", "批准")  # He has never spoken in that group.

    def approve(self):
        self.platform.wait_connected()
        self.platform.click(self._card, "批准", "li")
        self.see.until("cidops", "已把 2 份报表移到回收站")  # The one asked for 1:1 belongs to that chat.
        self.await_words("cidops", "李总 已批准")

    def await_words(self, chat, pattern):
        messages = partial(self.platform.messages, chat)
        until(lambda: any(re.search(pattern, each.text + "".join(each.buttons)) for each in messages()), what=messages)


def open_office(site, mailbox, dingtalk, wecom):
    write_sample(site.folder, TODAY, mailbox.port)
    move_sample_to(site, dingtalk)
    settings = re.sub(r'\["dingtalk:(\w+)"', r'\g<0>, "wecom:\1"', (site.folder / "zhaoban.toml").read_text("utf-8"))
    groups = '[groups."门店群"]\nchat = "wecom:cidops"\n[groups."店长群"]\nchat = "wecom:cidleads"\n'
    site.write("zhaoban.toml", settings + wecom.settings() + groups)
    site.write("plugins/stock.py", PLUGIN)
    site.start("serve")
    site.worker("desk")
    return Day(dingtalk, "运营群", site, mailbox), Day(wecom, "门店群", site, mailbox)


def asked_runs(site):
    return [run["state"] for run in site.get("/api/runs")["runs"] if run["person"]]


def run_out_of_allowance(day):
    """It is forecast, and results then go by mail."""
    platform, mails = day.platform, day.mailbox.mails
    day.await_words("zhang", "本月的消息额度")
    platform.exhaust("calls")
    platform.say("cidops", "wang", "整理一下上周的销售报表")
    report = until(lambda: [mail for mail in mails if mail[0] == ["wang.fang@example.com"]])
    assert attachment(report[0])
    until(lambda: any("已经用完" in mail.get_body(("plain",)).get_content() for _, mail in mails))

    platform.exhaust("messages")
    runs = len(asked_runs(day.site))
    platform.say("cidops", "zhao", "整理一下上周的销售报表")
    until(lambda: any(to == ["zhao.xiaodong@example.com"] for to, _ in mails))
    assert len(asked_runs(day.site)) == runs


def test_a_day(site, mailbox):
    with DingTalk() as dingtalk, WeCom() as wecom:
        days = open_office(site, mailbox, dingtalk, wecom)
        for day in days:
            day.platform.wait_connected()
            day.requests()

        # A result that comes after the reply window, and meanwhile an approval that the wrong person clicks.
        for day in days:
            day.platform.say("cidleads", "zhang", "盘一下杭州仓")
        days[0].ask_for_approval("wang", "zhao")
        days[1].ask_for_approval("zhao", "wang")
        for day in days:
            day.await_words("cidleads", "收到，正在.*盘")
            day.platform.close_reply_window()
        (site.folder / "counted").touch()
        for day in days:
            day.see.until("cidleads", "杭州仓盘完了")

        # The right person clicks after a restart.
        site.coordinator.stop()
        settings = (site.folder / "zhaoban.toml").read_text("utf-8")
        site.write("zhaoban.toml", settings.replace("[dingtalk]", "[dingtalk]\nmonthly_messages = 8"))
        site.start("serve")
        for day in days:
            day.approve()
        assert (asked_runs(site), len(mailbox.mails)) == (["completed"] * 16, 3)

        run_out_of_allowance(days[0])
        site.kill_all()
