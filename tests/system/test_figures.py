"""From a sentence to the figures: reconciling, trends, exclusions, corrected versions and a file sent in the chat."""

from datetime import timedelta

import pytest

from tests.harness import Mailbox, Site
from tests.system.test_conversation import MONDAY, TODAY, attachment
from tests.system.test_office import send_file
from zhaoban.sample import write_sample

MORE = """
[datasets."收银"]
source = "data/收银.csv"
date = "日期"
measures = ["收款"]
dimensions = { "柜台" = ["东柜", "西柜"] }

[datasets."流水"]
source = "data/流水.csv"
date = "日期"
measures = ["入账"]
"""
DAYS = [MONDAY + timedelta(days=n) for n in range(7)]
TAKINGS = {"东柜": [100, 100, 100, 100, 70, 40, 10], "西柜": [50] * 7, "快闪柜": [1] * 7}
ROWS = [(day, f"{till}{n}", till, each[n]) for till, each in TAKINGS.items() for n, day in enumerate(DAYS)]


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)])


@pytest.fixture
def office(tmp_path):
    mailbox, site = Mailbox(), Site(tmp_path)
    mailbox.start()
    try:
        write_sample(site.folder, TODAY, mailbox.port)
        site.write("zhaoban.toml", MORE, "a")
        site.write("data/收银.csv", table("日期,小票号,柜台,收款", ROWS))
        site.write("data/流水.csv", table("日期,小票号,入账", [(day, key, paid) for day, key, _, paid in ROWS[1:]]))
        site.start("up", "--workers", 1)
        yield site, site.chat(), mailbox.mails
    finally:
        site.close()
        mailbox.stop()


def test_the_data_skills_answer_to_their_words(office):
    site, chat, mails = office
    # 快闪柜 is not among the listed values, and still counts.
    assert "357" in chat.ask("wang", "上周的收款一共多少，除了东柜")["text"]
    assert "151" in chat.ask("zhao", "上周的收款按天汇总")["text"]
    assert "74.29" in chat.ask("chen", "上周东柜的平均收款")["text"]
    falling = chat.ask("li", "上周哪个柜台的收款连续三天下降超过20%")["text"]
    assert ("东柜" in falling, "西柜" in falling) == (True, False)
    assert "只在收银里：1 笔，差 100" in chat.ask("wang", "把上周的收银和流水对一下账，按小票号")["text"]
    chat.ask("wang", "发给财务")
    assert "对账" in mails.pop()[1]["subject"]

    chat.ask("wang", "把上周的收银报表发给财务")
    site.write("data/收银.csv", table("日期,小票号,柜台,收款", [*ROWS, (MONDAY, "补", "西柜", 9000)]))
    for words in ("再发一遍", "把数据更新一下再发个更正版"):
        chat.click("wang", chat.ask("wang", words), "对")
        chat.reply()
    first, again, corrected = map(attachment, mails)
    assert first == again != corrected
    assert ["更正版" in mail[1]["subject"] for mail in mails] == [False, False, True]

    upload = table("渠道,金额", [("团购", "10.10"), ("直播", "5.00"), ("团购", "20.20")]).encode()
    for words, figure in (("把这个表按渠道汇总", "30.30"), ("这个表的金额一共多少", "35.30")):
        send_file(site, "本月.csv", upload, words)
        reply = chat.reply()
        assert figure in reply["text"]
        assert not any(file["name"].endswith(".xlsx") for file in reply["files"])
    chat.ask("wang", "按渠道汇总发给财务")
    assert (len(mails), bool(attachment(mails[-1]))) == (4, True)
