"""Roundabout ways to say plain things, and the look-alikes that must not pass for them."""

from datetime import datetime

import pytest

from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from skills.workspace import Workspace
from tests.nlu.company import LAST_WEEK, NOW, SPECS, WORKSPACE, plan, say

ROSES = {"品种": ["月季"]}


@pytest.mark.parametrize(
    ("text", "where"),
    [
        ("上周总共发了多少株数", None),
        ("上周登记的出圃导一下", None),
        ("上周月季发出去的株数合计一下", ROSES),
        ("上周月季苗的出圃导一下", ROSES),
        ("上周的出圃导一下，我们只关心月季", ROSES),
        ("上周的出圃拉出来我对一对", None),
    ],
)
def test_words_that_pick_no_rows_need_no_yes(text, where):
    reading = say(text)
    fetch = plan(reading)["data.fetch"]
    assert (reading.decision, fetch["period"], fetch.get("where")) == ("run", LAST_WEEK, where)
    assert set(plan(reading)) <= {"data.fetch", "data.summarize"}


@pytest.mark.parametrize(
    "text",
    ["上周退的出圃发给方总", "月季上周退回的苗，株数有多少", "上周补登的出圃发给方总", "上周退给一号棚的出圃发给方总"],
)
def test_a_verb_that_may_pick_rows_is_confirmed(text):
    assert say(text).decision == "confirm"


@pytest.mark.parametrize(
    "ending", ["弄好给方总", "发邮件告诉方总", "方总那边给一份", "苗圃群发一份，方总也用邮件发一份", "to 方总"]
)
def test_ways_to_address_a_mail(ending):
    reading = say(f"上周的出圃做个表，{ending}")
    assert (reading.decision, plan(reading)["mail.send"]) == ("run", {"to": ["方总"]})


def test_an_idle_word_that_begins_a_value_may_be_a_condition():
    config = WORKSPACE.model_dump()
    config["datasets"]["出圃"]["dimensions"]["类别"] = ["苗木", "种子"]
    understander = Understander(Workspace.model_validate(config), SPECS)
    reading = understander.read("上周一号棚的苗货款合计一下", now=NOW, memory=Memory(), speaker=Speaker())
    assert (say("上周一号棚的苗货款合计一下").decision, reading.decision) == ("run", "confirm")


def test_a_feed_is_asked_what_it_has_put_out():
    assert plan(say("花木快讯最近发了啥新文章")) == {"web.feed": {"feed": "花木快讯"}}


def test_a_reason_may_come_before_a_cancel():
    assert say("今年的出圃做成表", "行数太吓人了，停掉吧").control == "cancel"
    assert say("今年的出圃做成表", "外面雨，停了").decision == "none"


def test_what_the_speaker_does_about_a_task_asks_for_no_status():
    assert say("浇水的事我盯着呢").decision == "none"


@pytest.mark.parametrize("text", ["每月逢15号、25号上午十点提醒我盘苗", "3月15号上午十点提省我盘苗"])
def test_reminders(text):
    reading = say(text)
    assert (reading.fires[0], plan(reading)["chat.remind"]["text"]) == (datetime(2027, 3, 15, 10), "盘苗")


@pytest.mark.parametrize(
    "text",
    [
        "上周月季桂花两样的货款多少",
        "上周单是月季的货款就有多少",
        "月底关账，上周的出圃发给出纳",
        "上周货款收得最少的品种",
    ],
)
def test_framing_words_need_no_yes(text):
    reading = say(text)
    assert (reading.decision, plan(reading)["data.fetch"]["period"]) == ("run", LAST_WEEK)


def test_numbered_steps_rank_nothing():
    reading = say("上周的出圃，第一清洗，第二按基地统计，第三发给出纳")
    assert (reading.decision, plan(reading)["data.summarize"]) == ("run", {"by": ["基地"]})


@pytest.mark.parametrize("verb", ["剔除", "删掉吧"])
def test_removing_what_was_called_a_duplicate_cleans(verb):
    assert list(plan(say("导一下上周的出圃", f"里面似乎有重复的，{verb}"))) == ["data.fetch", "data.clean"]


def test_a_name_misheard_whole_is_repaired_before_a_word_for_data_and_confirmed():
    reading = say("上周贵话的出圃发给方总")
    assert (reading.decision, plan(reading)["data.fetch"]["where"]) == ("confirm", {"品种": ["桂花"]})


def test_a_change_with_a_resend_is_no_retry():
    reading = say("上个月的出圃表发给出纳", "换成上周的重发")
    assert (reading.decision, plan(reading)["data.fetch"]["period"]) == ("confirm", LAST_WEEK)


def test_a_reminder_may_hold_the_words_of_a_control():
    assert plan(say("下午三点提醒我看苗浇好了没"))["chat.remind"]["text"] == "看苗浇好了没"


def test_a_stranger_named_by_a_value_is_asked_about():
    assert say("上周的出圃表发给一号棚的吴师傅").missing == ["to"]


@pytest.mark.parametrize(
    ("text", "decision"),
    [
        ("上周两个基地的货款各是多少", "run"),
        ("上周两个品种的货款各是多少", "confirm"),
        ("上周货款位居前二的品种", "run"),
    ],
)
def test_a_count_is_passed_over_only_if_it_leaves_nothing_out(text, decision):
    assert say(text).decision == decision


def test_asking_which_rows_there_are_fetches_them():
    assert plan(say("位于一号棚的出圃都有哪些"))["data.fetch"]["where"] == {"基地": ["一号棚"]}


def test_an_audience_is_no_part_of_a_groups_name():
    assert plan(say("上周的出圃表发门市群供各位参考"))["chat.post"] == {"to": ["门市群"]}


@pytest.mark.parametrize("text", ["银杏的也导进来", "银杏的一块儿查"])
def test_a_value_is_added(text):
    assert plan(say("查一下月季的出圃", text))["data.fetch"]["where"] == {"品种": ["月季", "银杏"]}


def test_regret_may_come_before_an_undo():
    assert say("删掉昨天的报表", "不该删，恢复一下").control == "undo"


def test_a_link_may_follow_what_it_was_called():
    assert say("这篇养护心得总结一下发给方总：https://example.com/care").decision == "run"


@pytest.mark.parametrize("when", ["每周五下班前五点", "每周五下班之前，五点整，"])
def test_a_clock_time_settles_the_end_of_work(when):
    assert say(f"{when}把本周的出圃表发给出纳").fires[0] == datetime(2027, 3, 12, 17)


@pytest.mark.parametrize(
    ("ending", "step"),
    [
        ("然后交给宋佳", {"mail.send": {"to": ["宋佳"]}}),
        ("给宋佳和方总，宋佳就不用给了", {"mail.send": {"to": ["方总"]}}),
        ("放到门市群", {"chat.post": {"to": ["门市群"]}}),
        ("发门市群鼓励下大伙", {"chat.post": {"to": ["门市群"]}}),
    ],
)
def test_exactly_the_meant_delivery_is_planned(ending, step):
    steps = plan(say(f"上周的出圃做个表，{ending}"))
    assert {name: params for name, params in steps.items() if name in ("mail.send", "chat.post")} == step


def test_a_forgotten_copy_is_added():
    assert plan(say("上周的出圃表发给出纳", "抄送再加上宋涛"))["mail.send"] == {"to": ["出纳"], "cc": ["宋涛"]}


def test_a_value_may_carry_part_of_its_dimensions_synonym():
    assert say("上周银杏树的货款多少").decision == "run"


def test_asking_whether_something_is_needed_fetches_nothing():
    assert say("移栽到杭州的还需要领料吗").decision == "none"


@pytest.mark.parametrize("months", ["一二两个月", "去年七八两个月"])
def test_two_months_in_a_row(months):
    period = "2026-07-01/2026-09-01" if "去年" in months else "2027-01-01/2027-03-01"
    assert plan(say(f"{months}的出圃做个表"))["data.fetch"]["period"] == period


@pytest.mark.parametrize("text", ["难怪还是月季见效", "一亩地领料多少划算", "出圃汇总宋佳说她会做"])
def test_a_conclusion_a_call_for_advice_and_an_offer_are_no_orders(text):
    assert say("上周出圃按品种汇总", text).decision == "none"


@pytest.mark.parametrize(
    "text",
    [
        "上周出圃按品种算好给出纳",
        "把昨天的报表移去存档",
        "今年的货款，别今年了就上周吧",
        "上周出圃做表，发方总这个环节交给小信",
    ],
)
def test_plain_requests_run(text):
    assert say(text).decision == "run"


def test_a_word_for_the_rows_is_not_taken_for_a_foreign_task():
    assert plan(say("月季的合同，上周收了多少货款"))["data.fetch"]["where"] == ROSES
    assert say("做一份月季的合同").decision == "none"
