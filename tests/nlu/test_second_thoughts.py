"""Words that hold something back or pass a verdict, and days that are picked or left out."""

import pytest

from nlu.grammar.stances import hesitates, postpones
from tests.nlu.company import LAST_MONTH, Talk, plan, say


@pytest.mark.parametrize(
    "text", ["那封压一压", "等我核完再说", "先hold住", "邮件还不能发", "数还要改，拦下来", "等我消息", "下午再发吧"]
)
def test_putting_off_is_told_from_other_talk(text):
    assert postpones(text)


@pytest.mark.parametrize(
    "text", ["怎么还不发", "先别停", "不用等我", "等邮箱好了再发", "先不聊了", "不着急", "要缓缓吗"]
)
def test_what_is_only_negative_stops_nothing(text):
    assert (postpones(text), hesitates(text)) == (False, True)


@pytest.mark.parametrize(
    "text",
    [
        "别发错了",
        "记得别发漏了",
        "你还不发",
        "不用暂缓",
        "不用等我核完再发",
        "不能发太晚",
        "我截下图",
        "这个threshold不错",
    ],
)
def test_words_that_urge_a_send_or_pass_it_by_do_not_stop_it(text):
    assert (postpones(text), say("把上周的出圃发给方总", text).control) == (False, None)


@pytest.mark.parametrize("text", ["别发了", "暂时还不发", "不用等了，别发了", "别发错了，先压一压", "别发，错了"])
def test_a_stop_beside_such_words_holds(text):
    assert postpones(text) or say("把上周的出圃发给方总", text).control == "cancel"


@pytest.mark.parametrize("verdict", ["同意发", "同意", "批准发送", "我同意了，发吧", "审批通过，可以发"])
@pytest.mark.parametrize(("asked", "yes"), [("上周的出圃发给方总？", "对"), ("上周的出圃发给方总，先给我看看", "发吧")])
def test_a_verdict_is_no_yes_to_ones_own_question(asked, verdict, yes):
    talk = Talk()
    reading = talk.say(asked, verdict)
    assert (reading.decision, "没有等你批准" in reading.text) == ("none", True)
    assert talk.say(yes).steps[-1].skill == "mail.send"


def test_a_verdict_with_a_recipient_does_not_send_ones_own_result():
    assert say("导出上周的出圃", "同意，发给出纳吧").decision == "confirm"


@pytest.mark.parametrize(
    ("text", "period"),
    [
        ("上个月底的货款", "2027-02-22/2027-03-01"),
        ("1月初的货款", "2027-01-01/2027-01-08"),
        ("上月末那天的货款", "2027-02-28/2027-03-01"),
        ("去年年底的货款", "2026-12-01/2027-01-01"),
        ("上个月的货款，去掉28号", "2027-02-01/2027-02-28"),
        ("本月的货款，不算今天", "2027-03-01/2027-03-10"),
    ],
)
def test_the_ends_of_a_period(text, period):
    reading = say(text)
    assert (reading.decision, plan(reading)["data.fetch"]["period"]) == ("run", period)


def test_the_days_taken_for_the_end_of_a_month_are_confirmed_before_a_send():
    reading = say("上个月底的出圃发给出纳")
    assert (reading.decision, "最后7天" in reading.text) == ("confirm", True)


@pytest.mark.parametrize("words", ["去掉情人节那天", "14号不算", "不算周末", "剔除节假日", "只看工作日"])
def test_a_hole_in_a_period_is_refused(words):
    for turns in (["上个月的货款", words], [f"上个月的货款，{words}"]):
        talk = Talk()
        reading = talk.say(*turns)
        assert (reading.decision, "去不掉" in reading.text) == ("none", True)
        sending = talk.say("发给方总")
        assert (sending.decision, plan(sending)["data.fetch"]["period"]) == ("confirm", LAST_MONTH)


@pytest.mark.parametrize(
    ("turns", "summary"),
    [
        (["上个月的货款", "前三的日子"], {"per": "day", "top": 3}),
        (["上个月货款排前五的是哪几天"], {"per": "day", "top": 5}),
        (["去年货款最低的月份"], {"per": "month", "order": "asc"}),
    ],
)
def test_days_and_months_are_ranked(turns, summary):
    assert plan(say(*turns))["data.summarize"] == {"measure": "货款", **summary}
