"""The sample company on a web chat: limits, bad input, controls and files."""

import io
import re
from datetime import timedelta

import openpyxl
import pytest
import urllib3

from tests.harness import Mailbox, Site, step, until
from tests.system.test_conversation import MONDAY, TODAY, attachment, labels
from zhaoban.sample import write_sample

MORE = """
[datasets."退货"]
source = "data/退货.csv"
date = "日期"
measures = ["退款额"]
dimensions = ["网店"]

[datasets."考勤"]
source = "data/没有这个文件.xlsx"
date = "日期"
measures = ["工时"]

[groups."钉钉群"]
chat = "dingtalk:cidAway"
"""

PLUGIN = """
from zhaoban import Context, skill

@skill("crm.tag", effect="repeatable", says=["给{customer}打上{label}标签"])
def tag(ctx: Context, customer: str, label: str) -> None:
    "给客户打标签"
    (ctx.folder / customer).write_text(label)

@tag.undo
def untag(ctx: Context, customer: str, label: str) -> None:
    (ctx.folder / customer).unlink()

@skill("crm.sync", says=["同步{customer}的档案"])
def sync(ctx: Context, customer: str) -> None:
    "同步档案"
    (ctx.folder / "private" / "keys.txt").read_text()
"""


@pytest.fixture(scope="module")
def mailbox():
    mailbox = Mailbox()
    mailbox.start()
    yield mailbox
    mailbox.stop()


@pytest.fixture(scope="module")
def site(tmp_path_factory, mailbox):
    site = Site(tmp_path_factory.mktemp("office"))
    write_sample(site.folder, TODAY, mailbox.port)
    site.write("zhaoban.toml", MORE, "a")
    site.write("plugins/crm.py", PLUGIN)
    days = [MONDAY - timedelta(days=30) + timedelta(days=n) for n in range(33)]
    site.write(
        "data/退货.csv", "日期,网店,退款额\n" + "".join(f"{day},拼多多,1.10\n{day},唯品会,2.25\n" for day in days)
    )
    site.start("up", "--workers", 2)
    yield site
    site.close()


@pytest.fixture
def chat(site, mailbox):
    mailbox.mails.clear()
    return site.chat()


def send_file(site, name, content, text):
    fields = {"sender": "wang", "text": text, "file": (name, content)}
    body, content_type = urllib3.encode_multipart_formdata(fields)
    assert site.request("POST", "/api/chats/ops/messages", body, headers={"Content-Type": content_type}).status == 200


def code_on(card):
    return re.search(r"“\w+ (\d+)”", card["text"])[1]


def test_limited_data_reaches_only_those_it_is_for(site, chat, mailbox):
    private = site.chat("@li")
    assert "权限" in chat.ask("wang", "整理一下上个月的工资报表")["text"]
    notice = chat.ask("li", "整理一下上个月的工资报表")
    assert ("单独发给李总" in notice["text"], notice["files"]) == (True, [])
    assert private.reply(has_file=True)
    assert "不能发给财务" in chat.ask("li", "发给财务")["text"]
    assert "不能发到管理群" in chat.ask("li", "把上个月的工资报表发到管理群")["text"]
    assert "工资" not in chat.ask("li", "进度")["text"]

    built = site.run(step("f", "data.fetch", dataset="工资"), step("r", "report.build", "f"))
    forward = step("m", "mail.send", to=["管理层"]) | {"inputs": {"content": [{"run": built["id"], "step": "r"}]}}
    refusal = site.request("POST", "/api/runs", {"steps": [forward]})
    assert (refusal.status, "张总" in refusal.json()["error"], mailbox.mails) == (403, True, [])


def test_a_question_that_nobody_may_see_is_not_left_in_silence(site):
    admin = site.chat("@zhang")
    run = site.run(step("f", "data.fetch", dataset="工资"), step("s", "data.summarize", "f", by=["没有这一列"]))
    assert (run["state"], "找不到有权限看它的人" in admin.reply()["text"]) == ("waiting", True)
    site.decide(run["id"], "cancel")


def test_personal_details_are_whole_only_where_everyone_may_see_them(site, chat):
    def has_phone_number(where, reply):
        sheet = openpyxl.load_workbook(io.BytesIO(where.download(reply["files"][0])))["明细"]
        return any(re.fullmatch(r"1\d{10}", str(cell)) for row in sheet.values for cell in row)

    assert not has_phone_number(chat, chat.ask("zhang", "整理一下上周的订单报表"))
    private = site.chat("@zhang")
    assert has_phone_number(private, private.ask("zhang", "整理一下上周的订单报表"))
    assert "不能发给财务" in private.ask("zhang", "发给财务")["text"]


def test_nobody_is_trusted_because_they_can_reach_the_bot(site):
    runs, unlisted = site.get("/api/runs")["runs"], site.chat("new")
    assert "还没有启用" in unlisted.ask("wang", "整理一下上周的销售报表")["text"]
    assert "不认识你" in site.chat("@stranger").ask("stranger", "整理一下上周的销售报表")["text"]
    assert "只有管理员" in unlisted.ask("li", "启用本群")["text"]
    assert site.get("/api/runs")["runs"] == runs
    assert "已经启用" in unlisted.ask("zhang", "启用本群")["text"]
    assert unlisted.ask("wang", "整理一下上周的销售报表")["files"]


@pytest.mark.parametrize(
    ("sentence", "said"),
    [
        ("把上周的考勤整理成报表发给财务", "没有这个文件.xlsx"),
        ("把2019年3月的销售数据整理成报表发给财务", "2019-03-01"),
        ("把上周的销售报表发到钉钉群", "没能发到钉钉群"),
        ("报表" * 1001, "2000"),
    ],
)
def test_what_cannot_be_done_is_said_plainly(chat, mailbox, sentence, said):
    text = chat.ask("chen", sentence)["text"]
    assert said in text
    assert not re.search("Traceback|Error|/tmp/", text)
    assert mailbox.mails == []


def test_a_dead_mail_server_is_said_and_a_retry_sends_once(chat, mailbox):
    mailbox.stop()
    try:
        card = chat.ask("wang", "把上周的销售数据整理成报表发给财务")
    finally:
        mailbox.start()
    assert "邮件服务器" in card["text"]
    assert [file["name"].rpartition(".")[2] for file in card["files"]] == ["xlsx", "txt"]
    assert any(message["text"].startswith("收到，") for message in chat.replies()[-2:])
    chat.click("zhao", card, "重试")
    assert "只有发起人" in chat.reply()["text"]
    code = code_on(card)
    assert "李总" in chat.ask("wang", f"改参数 {code} to=李总")["text"]
    assert [mail[0] for mail in mailbox.mails] == [["li.zong@example.com"]]


def test_mail_to_an_outside_address_waits_for_a_typed_approval(chat, mailbox):
    card = chat.ask("wang", "把上周的销售报表发给 guest@example.org")
    assert "guest@example.org" in card["text"]
    assert mailbox.mails == []
    code = code_on(card)
    assert "mail.send" not in card["text"]
    again = chat.ask("li", "可以，批了")
    assert (again["text"].startswith("还没有批准"), code_on(again), mailbox.mails) == (True, code, [])
    assert "等李总或张总批准" in chat.ask("wang", "批下来没有")["text"]
    assert "guest@example.org" in chat.ask("li", f"批准{code}")["text"]
    assert [mail[0] for mail in mailbox.mails] == [["guest@example.org"]]
    closed = until(lambda: next(each for each in chat.replies() if each["id"] == card["id"] and not each["buttons"]))
    assert "李总 已批准" in closed["text"]
    assert "无法撤销" in chat.ask("wang", "撤销")["text"]
    assert "邮箱：guest@example.org" in chat.ask("wang", "发到哪儿了")["text"]


def test_an_earlier_result_is_shown_again_and_is_then_the_one_at_hand(chat, mailbox):
    first = chat.ask("zhao", "整理一下前天的库存报表")
    chat.ask("zhao", "前天的销售额是多少")
    shown = chat.ask("zhao", "刚才那份库存的表在哪")
    chat.ask("zhao", "发给财务")
    assert chat.download(shown["files"][0]) == chat.download(first["files"][0]) == attachment(mailbox.mails[0])


def test_a_stale_source_holds_the_send_for_the_requester(chat, mailbox):
    card = chat.ask("wang", "把上周的退货整理成报表发给财务")
    assert (labels(card), mailbox.mails) == (["继续", "先不发"], [])
    chat.click("wang", card, "继续")
    assert "财务" in chat.reply()["text"]
    assert len(mailbox.mails) == 1


def test_a_send_can_be_held_until_the_file_has_been_seen(chat, mailbox):
    shown = chat.ask("zhao", "把上周的销售报表发给财务，先给我看看")
    assert (len(shown["files"]), mailbox.mails) == (1, [])
    chat.click("zhao", shown, labels(shown)[0])
    assert "财务" in chat.reply()["text"]
    assert attachment(mailbox.mails[0]) == chat.download(shown["files"][0])


def test_two_people_talking_at_once_never_mix(chat, mailbox):
    chat.say("wang", "整理一下上周的销售报表")
    chat.say("zhao", "整理一下上周的订单报表")
    chat.say("wang", "发给李总")
    chat.say("zhao", "发给财务")
    for _ in range(4):
        chat.reply()
    subjects = {mail[0][0]: mail[1]["subject"] for mail in mailbox.mails}
    assert ("销售" in subjects["li.zong@example.com"], "订单" in subjects["caiwu@example.com"]) == (True, True)


def test_a_post_reaches_the_named_group(site, chat):
    leads = site.chat("leads")
    assert "管理群" in chat.ask("wang", "把上周的销售报表发到管理群")["text"]
    assert leads.reply(has_file=True)


def test_dimension_values_are_learned_from_the_data(chat):
    assert "6.75" in chat.ask("chen", "上周唯品会的退款额是多少")["text"]


def test_a_file_sent_in_the_chat_is_worked_on(site, chat):
    def send(name, content, text):
        send_file(site, name, content, text)
        return chat.reply()

    table = "渠道,城市,金额\n团购,杭州,10.10\n直播,杭州,5.00\n团购,苏州,20.20\n".encode("gbk")
    assert "30.30" in send("本月.csv", table, "把这个表按渠道汇总")["text"]
    assert "15.10" in chat.ask("wang", "改成按城市")["text"]
    offer = send("再一份.csv", table, "")
    chat.click("wang", offer, "按城市汇总")
    assert "15.10" in chat.reply()["text"]
    assert "照片.png" in send("照片.png", b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "按渠道汇总")["text"]


def test_a_corrected_file_is_reconciled_as_the_first_was(site, chat):
    send_file(site, "到账.csv", "订单号,到账\nA1,10.00\n".encode(), "这是银行给的，跟上个月的订单核一下")
    first = chat.reply()["text"]
    send_file(site, "到账2.csv", "订单号,到账\nA1,12.50\n".encode(), "刚才的不全，用这份重新对一遍")
    second = chat.reply()["text"]
    assert "到账2的到账：12.50" in second
    assert first.partition("【订单】")[2] in second.partition("【订单】")[2] != ""


def test_the_controls_answer(chat):
    assert "local-1" in chat.ask("wang", "现在谁在线")["text"]
    assert "报表" in chat.ask("wang", "帮助")["text"]
    chat.ask("wang", "整理一下昨天的销售报表")
    assert "已办好" in chat.ask("wang", "进度怎么样了")["text"]
    assert "没有正在办" in chat.ask("wang", "取消任务")["text"]
    assert "没有失败" in chat.ask("wang", "重试")["text"]


def test_after_a_file_that_cannot_be_read_the_earlier_report_is_not_sent(site, chat, mailbox):
    chat.ask("wang", "整理一下上周的销售报表")
    send_file(site, "坏.xlsx", bytes(range(256)), "")
    chat.reply()
    assert "销售" in labels(chat.ask("wang", "把这个发给财务"))
    assert mailbox.mails == []
    chat.ask("wang", "算了")


def test_a_follow_up_in_private_means_the_result_that_went_there(site, chat, mailbox):
    private = site.chat("@li")
    private.ask("li", "整理一下上周的销售报表")
    chat.ask("li", "整理一下上个月的工资报表")
    salaries = private.reply(has_file=True)
    private.ask("li", "发给陈静")
    assert attachment(mailbox.mails[0]) == private.download(salaries["files"][0])


def test_undo_asks_first_when_it_may_mean_something_else(site, chat):
    chat.ask("zhao", "给老孙打上重要标签")
    site.post("/api/chats/ops/messages", {"sender": "zhao", "text": "撤销", "quote": "never-sent"})
    assert labels(chat.reply()) == ["撤销"]
    chat.ask("zhao", "整理一下上个月的工资报表")
    question = chat.ask("zhao", "撤销")
    assert (labels(question), (site.folder / "老孙").exists()) == (["撤销"], True)
    assert "已撤销" in chat.ask("zhao", f"撤销 {code_on(question)}")["text"]

    chat.ask("zhao", "给老钱打上重要标签")
    chat.ask("zhao", "进度")
    assert "已撤销" in chat.ask("zhao", "撤销")["text"]
    assert [name for name in ("老孙", "老钱") if (site.folder / name).exists()] == []


def test_quoting_a_question_put_to_someone_else_does_not_send_ones_own_report(site, chat, mailbox):
    chat.ask("wang", "整理一下上周的销售报表")
    question = chat.ask("chen", "把上周的数据整理一下")
    site.post("/api/chats/ops/messages", {"sender": "wang", "text": "把这个发给财务", "quote": question["key"]})
    assert (bool(chat.reply()["buttons"]), mailbox.mails) == (True, [])
    for person in ("wang", "chen"):
        chat.ask(person, "算了")


def test_the_same_reports_get_one_card_and_one_line(site, chat):
    own = site.chat("@zhao")
    assert own.ask("zhao", "把前天的报表删掉")["text"].startswith("这里没有")
    for _ in range(2):
        own.ask("zhao", "整理一下上周的库存报表")
    approver = site.chat("@li")
    own.ask("zhao", "把今天的报表删掉")
    card = approver.reply()
    assert len(set(card["text"].splitlines())) == len(card["text"].splitlines())
    assert "已经申请删除" in own.ask("zhao", "把今天的报表删掉")["text"]
    assert approver.replies()[-1] == card

    assert f"批准 {code_on(card)}" in approver.ask("li", "同意")["text"]
    assert "记下了" in chat.ask("li", f"拒绝 {code_on(card)} 月底还要用")["text"]
    assert ("拒绝了" in own.reply()["text"], own.reply()["text"]) == (True, "李总说：月底还要用")


def test_a_correction_withdraws_the_send_that_waits(chat, mailbox):
    card = chat.ask("visitor", "把上周的销售报表发给 wrong@example.org")
    assert "已作废" in chat.ask("visitor", "不对，发给李总")["text"]
    assert "前一件事" not in chat.reply()["text"]
    assert "处理过了" in chat.ask("li", f"批准 {code_on(card)}")["text"]
    assert [mail[0] for mail in mailbox.mails] == [["li.zong@example.com"]]


def test_a_further_send_says_that_the_first_still_waits(chat, mailbox):
    card = chat.ask("visitor", "把上周的销售报表发给 wrong@example.org")
    assert card["text"].startswith("visitor（不在通讯录里）申请")
    assert "前一件事还没结束" in chat.ask("visitor", "也发给李总")["text"]
    assert labels(chat.ask("visitor", "取消")) == ["取消"]
    assert "取消了" in chat.ask("visitor", "对")["text"]
    assert [mail[0] for mail in mailbox.mails] == [["li.zong@example.com"]]


def test_a_crash_shows_no_folder_and_its_parameters_only_to_the_requester(site, chat):
    card = chat.ask("zhao", "同步老周的档案")
    for text in (card["text"], chat.download(card["files"][0]).decode()):
        assert ("keys.txt" in text, "private" in text) == (True, False)
    assert "老周" not in chat.ask("chen", f"改参数 {code_on(card)}")["text"]
    assert "老周" in chat.ask("zhao", f"改参数 {code_on(card)}")["text"]
    chat.ask("zhao", f"放弃 {code_on(card)}")


def test_a_held_send_of_limited_data_is_released_where_it_was_shown_and_once(site, chat, mailbox):
    private = site.chat("@li")
    notice = chat.ask("li", "把上个月的工资报表发给陈静，先给我看看")
    shown = private.reply(has_file=True)
    site.post("/api/chats/ops/messages", {"sender": "zhao", "text": "发给财物", "quote": notice["key"]})
    assert "工资" not in chat.reply()["text"]
    chat.ask("zhao", "算了")
    private.click("li", shown, labels(shown)[0])
    assert "陈静" in private.reply()["text"]
    chat.ask("li", "发吧")
    assert [attachment(mail) for mail in mailbox.mails] == [private.download(shown["files"][0])]


def test_a_request_that_is_said_again_takes_the_place_of_the_one_that_waits(chat, mailbox):
    first = chat.ask("chen", "把上周的库存报表发给 twice@example.org")
    assert "前一次已作废" in chat.ask("chen", "把上周的库存报表发给 twice@example.org")["text"]
    second = chat.reply()
    assert "处理过了" in chat.ask("li", f"批准 {code_on(first)}")["text"]
    chat.ask("li", f"批准 {code_on(second)}")
    assert len(mailbox.mails) == 1


def test_either_of_two_waiting_requests_can_be_cancelled_by_typing(chat):
    first, second = (chat.ask("chen", f"把上周的库存报表发给 {name}@example.org") for name in ("one", "two"))
    which = chat.ask("chen", "取消")
    assert "取消了" in chat.ask("chen", f"取消第二件 {code_on(which)}")["text"]
    assert "处理过了" in chat.ask("li", f"拒绝 {code_on(second)}")["text"]
    assert "拒绝了" in chat.ask("li", f"拒绝 {code_on(first)}")["text"]


def test_a_table_that_only_a_condition_looks_at_is_not_mailed_beside_its_report(site, chat, mailbox):
    mail = step("m", "mail.send", "f", "r", to=["财务"]) | {"when": "steps.f.rows > 0"}
    run = site.run(step("f", "data.fetch", dataset="库存"), step("r", "report.build", "f"), mail)
    assert [each["id"] for each in run["steps"]] == ["f", "r", "m"]
    assert attachment(mailbox.mails[0])
