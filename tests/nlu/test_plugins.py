"""Skills that are known only by their `says` and their signatures."""

from datetime import datetime

import pytest

from engine.plan import Step
from nlu.reading import Speaker
from nlu.understander import Understander
from nlu.words.wording import wordings
from skills.registry import load_specs
from tests.nlu.company import NOW, WORKSPACE, plan, say, understander


@pytest.mark.parametrize(
    "text",
    [
        "给东三区挂上Lot7牌子",
        "麻烦把东三区挂个Lot7的牌子吧",
        "給东三区掛上Lot7牌子",
        "给西坡挂上Lot7牌子，不对，是给东三区挂上Lot7牌子",
    ],
)
def test_a_template_allows_for_fillers_and_corrections(text):
    reading = say(text)
    assert (reading.decision, plan(reading)) == ("run", {"plant.label": {"plot": "东三区", "label": "Lot7"}})


@pytest.mark.parametrize("plot", ["张三", "张珩家", "你好湾", "上坡地"])
def test_a_text_keeps_what_looks_like_a_filler(plot):
    assert plan(say(f"给{plot}挂上休耕牌子"))["plant.label"]["plot"] == plot


def test_typed_parameters_are_read_by_kind_also_outside_the_template():
    assert plan(say("给方国平预支两千块工资")) == {"pay.advance": {"who": "方总", "amount": 2000}}
    assert plan(say("预约后天给西坡浇水，用滴灌")) == {
        "plant.water": {"day": "2027-03-12", "plot": "西坡", "mode": "滴灌"}
    }


def test_a_missing_or_ambiguous_parameter_is_asked_for():
    assert "地块" in say("挂上休耕牌子").text
    assert plan(say("给西坡挂个牌子", "休耕")) == {"plant.label": {"plot": "西坡", "label": "休耕"}}
    assert plan(say("给小宋预支500元工资", "宋佳")) == {"pay.advance": {"who": "宋佳", "amount": 500}}


@pytest.mark.parametrize("text", ["上周出圃按品种汇总", "统计一下上周出圃发给方总", "盘一下上周的出圃"])
def test_a_template_of_common_words_takes_no_request_for_data(text):
    assert "data.summarize" in plan(say(text))
    assert plan(say("盘一下一号棚")) == {"stock.count": {"place": "一号棚"}}


def test_a_misheard_word_is_confirmed():
    assert say("给西坡挂上休耕排子").decision == "confirm"


@pytest.mark.parametrize("text", ["别给西坡挂上休耕牌子", "我昨天给西坡挂上休耕牌子了", "宋佳有没有给西坡挂上休耕牌子"])
def test_moods_apply(text):
    assert say(text).decision == "none"


def test_a_plugin_can_be_scheduled():
    assert say("明天上午九点给西坡挂上休耕牌子").fires == [datetime(2027, 3, 11, 9)]


def test_plugins_join_a_chain_by_their_types():
    steps = say("上周的出圃标出离群值，做成报表上传到网盘").steps
    assert [step.skill for step in steps] == ["data.fetch", "table.outliers", "report.build", "disk.upload"]
    assert [step.after for step in steps[1:]] == [[step.id] for step in steps[:-1]]


def test_any_step_can_be_described():
    steps = [Step(id="a", skill="plant.label", params={"plot": "西坡"}), Step(id="b", skill="gone", params={"n": [1]})]
    assert understander().describe(steps) == "给地块挂牌（地块：西坡），gone（n：1）"


def test_the_notation():
    assert set(wordings("[请](开|关[上])门")) == {"请开门", "请关上门", "请关门", "开门", "关上门", "关门"}


def test_an_example_asks_for_what_it_leaves_open():
    examples = [each for each in understander().examples(Speaker()) if "某" in each]
    assert {say(each).decision for each in examples} == {"ask"}


def test_writing_builds_on_a_page_only_when_told_to():
    page = "抓取 http://a.example/x"
    assert list(plan(say(page, "起草一份停水通知"))) == ["text.write"]
    assert list(plan(say(page, "据此起草一份停水通知"))) == ["web.read", "text.write"]
    assert list(plan(say(page, "判断一下是不是讲苗木的"))) == ["web.read", "text.judge"]


def test_a_feed_takes_its_period():
    assert "period" in plan(say("抓取花木快讯最近7天的文章"))["web.feed"]


def test_a_request_is_forgotten_when_its_plugin_is_gone():
    asked = say("给西坡挂上休耕排子")
    without = Understander(WORKSPACE, load_specs())
    assert without.read("对", now=NOW, memory=asked.memory, speaker=Speaker()).decision == "none"


@pytest.mark.parametrize(("words", "amount"), [("1,200.5元", 1200.5), ("-300元", -300), ("1.2万", 12000)])
def test_a_number_is_read_whole(words, amount):
    assert plan(say(f"给方总预支{words}工资"))["pay.advance"]["amount"] == amount


def test_a_name_keeps_a_noun_that_is_a_filler_elsewhere():
    assert plan(say("给青禾公司挂上休耕牌子"))["plant.label"]["plot"] == "青禾公司"


def test_quoted_words_are_passed_on_and_not_obeyed():
    words = "别把出圃表发给出纳，价格改了"
    assert plan(say(f"用对讲机对宋佳说{words}")) == {"radio.call": {"who": "宋佳", "text": words}}


@pytest.mark.parametrize("text", ["预订明天下午三点的南区温室", "明天下午三点把南区温室预订一下"])
def test_a_time_is_no_part_of_a_name_and_the_verb_may_come_last(text):
    reading = say(text)
    assert (reading.decision, plan(reading)) == ("run", {"shed.book": {"shed": "南区", "at": "2027-03-11T15:00:00"}})


@pytest.mark.parametrize(
    "turns",
    [
        ["调取上周的墒情，去重，按地块汇总，做成报表发给方总"],
        ["调取上周的墒情", "去重后按地块汇总", "做成报表", "发给方总"],
    ],
)
def test_built_in_skills_work_on_a_plugins_table(turns):
    steps = say(*turns).steps
    assert [step.skill for step in steps] == [
        "weather.log",
        "data.clean",
        "data.summarize",
        "report.build",
        "mail.send",
    ]
    assert [step.after for step in steps[1:]] == [[step.id] for step in steps[:-1]]
    assert steps[2].params == {"by": ["地块"]}


def test_a_plugin_gets_the_report_that_it_takes():
    assert list(plan(say("上周的出圃标出离群值，上传到网盘"))) == [
        "data.fetch",
        "table.outliers",
        "report.build",
        "disk.upload",
    ]


def test_a_reminder_of_a_plugins_work_does_not_do_it():
    assert plan(say("明天九点提醒我西坡挂上休耕牌子")) == {"chat.remind": {"who": ["我"], "text": "西坡挂上休耕牌子"}}


@pytest.mark.parametrize(
    "text", ["西坡不要挂上休耕牌子", "西坡已经挂上休耕牌子", "告诉宋佳给西坡挂上休耕牌子", "把南区温室预订会怎样"]
)
def test_a_name_swallows_no_mood(text):
    assert say(text).decision == "none"


@pytest.mark.parametrize("pause", ["", "："])
def test_a_post_that_names_a_plugins_work_does_not_do_it(pause):
    assert list(plan(say(f"在苗圃群说一声{pause}西坡挂上休耕牌子"))) == ["chat.post"]
