"""The main job from end to end, in a web chat and in a DingTalk group: real workers, Valkey and SMTP."""

import csv
import io
import re
from datetime import datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from tests.emulators.dingtalk import DingTalkEmulator
from tests.harness import until
from zhaoban.sample import write_sample

TODAY = datetime.now(ZoneInfo("Asia/Shanghai")).date()
MONDAY = TODAY - timedelta(days=TODAY.weekday() + 7)
SUNDAY = MONDAY + timedelta(days=6)


class DingTalkChat:
    """Like the harness's web chat, on the emulator."""

    def __init__(self, ding):
        self._ding = ding
        self._seen = 0

    def say(self, sender, text, message_id=None):
        self._ding.say("cidOps", sender, text, message_id)

    def click(self, sender, card, label):
        self._ding.click(card["card"], label, sender)

    def replies(self):
        return self._ding.messages("cidOps")

    def _next(self):
        while True:
            message = until(lambda: self.replies()[self._seen :], what=self.replies)[0]
            self._seen += 1
            if not message.text.startswith("收到，"):
                return message

    def reply(self, has_file=False):
        message = self._next()
        files = [{"name": name, "data": data} for name, data in (self._next() if has_file else message).files]
        return {
            "text": message.text,
            "files": files,
            "buttons": [{"label": each} for each in message.buttons],
            "card": message,
        }

    def download(self, file):
        return file["data"]

    def reconnect(self):
        self._ding.drop()
        self._ding.wait_connected()


@pytest.fixture(params=["web", "dingtalk"])
def office(request, site, mailbox):
    """The sample company with its two employees, on nodes that share no folder."""
    write_sample(site.folder, TODAY, mailbox.port)
    with DingTalkEmulator() as ding:
        if request.param == "dingtalk":
            settings = (site.folder / "zhaoban.toml").read_text("utf-8").replace('"web:ops"', '"dingtalk:cidOps"')
            site.write("zhaoban.toml", settings.replace('["web:', '["dingtalk:'))
            section = f'client_id = "{ding.client_id}"\nclient_secret = "${{DING}}"\n'
            section += f'api_url = "{ding.url}"\noapi_url = "{ding.url}"'
            site.write("zhaoban.toml", f"\n[dingtalk]\n{section}\n", "a")
            site.env["DING"] = ding.client_secret
        site.start("serve")
        (site.root / "elsewhere").mkdir()
        site.worker("报表机器人", wait=False)
        site.worker("邮件机器人", folder=site.root / "elsewhere")
        site.await_node("报表机器人", "online")
        if request.param == "dingtalk":
            ding.wait_connected()
        yield DingTalkChat(ding) if request.param == "dingtalk" else site.chat()
        site.kill_all()


def attachment(mail):
    (part,) = [each for each in mail[1].iter_attachments() if each.get_filename().endswith(".xlsx")]
    return part.get_content()


def labels(message):
    return [button["label"] for button in message["buttons"]]


def test_a_sentence_becomes_a_report_a_mail_and_a_reply(office, site, mailbox):
    chat = office
    with (site.folder / "data" / "销售日报.csv").open(encoding="utf-8-sig") as source:
        wanted = [row for row in csv.DictReader(source) if str(MONDAY) <= row["日期"] <= str(SUNDAY)]
    total = sum(Decimal(row["销售额"]) for row in wanted)

    for _ in range(2):
        chat.say("wang", "把上周的销售数据整理成报表发给财务", "delivered-twice")
    reply = chat.reply(has_file=True)
    assert all(text in reply["text"] for text in (str(MONDAY), str(SUNDAY), f"{total:,}", "财务"))
    (run,) = site.get("/api/runs")["runs"]
    assert [(each["skill"], each["node"]) for each in site.look(run["id"])["steps"]] == [
        ("data.fetch", "报表机器人"),
        ("report.build", "报表机器人"),
        ("mail.send", "邮件机器人"),
    ]
    (mail,) = mailbox.mails
    assert mail[0] == ["caiwu@example.com"]
    assert chat.download(reply["files"][0]) == attachment(mail)
    workbook = openpyxl.load_workbook(io.BytesIO(attachment(mail)), data_only=True)
    _header, *rows = workbook["明细"].values
    assert [(str(row[0].date()), *row[1:4], Decimal(str(row[5]))) for row in rows] == [
        (row["日期"], row["渠道"], row["地区"], row["品类"], Decimal(row["销售额"])) for row in wanted
    ]
    assert float(total) in [cell for row in workbook["汇总"].values for cell in row]

    chat.say("wang", "直接发给李总吧")
    assert "李总" in chat.reply()["text"]
    assert (mailbox.mails[1][0], attachment(mailbox.mails[1])) == (["li.zong@example.com"], attachment(mail))
    assert [each["skill"] for each in site.look(site.get("/api/runs")["runs"][0]["id"])["steps"]] == ["mail.send"]

    chat.say("zhao", "把上周的数据整理一下")
    question = chat.reply()
    assert {"销售", "订单"} <= set(labels(question))
    assert "工资" not in labels(question)
    chat.click("wang", question, "销售")
    assert "本人" in chat.reply()["text"]
    chat.click("zhao", question, "订单")
    orders = chat.reply(has_file=True)["files"][0]["name"]

    chat.say("wang", "把上周的销售报表发给财物")
    doubt = chat.reply()
    assert re.search("你是想.*财务.*吗？", doubt["text"])
    chat.click("wang", doubt, "不是")
    chat.reply()
    assert (len(mailbox.mails), len(site.get("/api/runs")["runs"])) == (2, 3)

    chat.say("li", "把今天的报表删掉")
    card = chat.reply()
    names = [reply["files"][0]["name"], orders]
    assert labels(card) == ["批准", "拒绝"]
    assert all(name in card["text"] for name in names)
    for sender, why in (("li", "自己"), ("wang", "权限")):
        chat.click(sender, card, "批准")
        assert why in chat.reply()["text"]

    site.coordinator.kill()
    site.start("serve")
    if isinstance(chat, DingTalkChat):
        chat.reconnect()
    chat.say("zhao", "整理一份上个月的销售报表")
    later = chat.reply(has_file=True)["files"][0]["name"]
    assert not (site.folder / "state" / "trash").exists()
    for _ in range(2):
        chat.click("zhang", card, "批准")
    answers = sorted(chat.reply()["text"] for _ in range(2))
    assert "已把 2 份报表移到回收站" in answers[0]
    assert "处理过了" in answers[1]

    def shelved(place):
        return sorted(path.name for path in (site.folder / "state" / place).rglob("*.xlsx"))

    assert (shelved("trash"), shelved("reports")) == (sorted(names), [later])
    chat.say("li", "撤销")
    assert "已撤销" in chat.reply()["text"]
    assert (shelved("trash"), shelved("reports")) == ([], sorted([*names, later]))
    assert len(mailbox.mails) == 2
