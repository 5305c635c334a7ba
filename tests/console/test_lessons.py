"""Teaching the bot what a sentence or a word means."""

import pytest

from tests.console.visitor import Visitor

BY_CHANNEL = "把销售数据按渠道汇总"


@pytest.fixture
def admin(office):
    admin = Visitor.by_chat(office, "zhang")
    yield admin
    for lesson in office.get("/api/lessons")["lessons"]:
        admin.request("DELETE", f"/api/lessons/{lesson['id']}")


def missed(admin):
    return {each["text"]: each for each in admin.get("/api/misunderstood")["sentences"]}


def teach(admin, kind, said, means=""):
    return admin.request("POST", "/api/lessons", {"kind": kind, "said": said, "means": means})


def test_an_example_is_offered_works_at_once_for_everyone_and_can_be_removed(office, admin):
    chat = office.chat("@wang")
    for text in ("来一份老三样", "来一份老三样！", "你好"):
        assert "700" not in chat.ask("wang", text)["text"]
    assert "700" in chat.ask("wang", BY_CHANNEL)["text"]
    sentence = missed(admin)["来一份老三样！"]
    assert (sentence["count"], sentence["suggestions"][0]) == (2, BY_CHANNEL)
    assert missed(admin).keys().isdisjoint({"你好", BY_CHANNEL})
    lesson = teach(admin, "example", sentence["text"], BY_CHANNEL).json()
    assert "700" in office.chat("@zhao").ask("zhao", "来一份 老三样。")["text"]
    assert "来一份老三样！" not in missed(admin)
    assert admin.status("DELETE", f"/api/lessons/{lesson['id']}") == 200
    assert "700" not in chat.ask("wang", "来一份老三样")["text"]


def test_a_lesson_gives_way_to_a_follow_up_and_to_nothing_vaguer(office, admin):
    for said in ("照例整一个呗", "按渠道汇总"):
        assert teach(admin, "example", said, "复述甲乙丙").status == 200
    chat = office.chat("@zhao")
    for said, words in (("按渠道汇总", "门店：700"), ("照例整一个呗", "甲乙丙")):
        chat.ask("zhao", "把销售数据整理成报表")
        assert words in chat.ask("zhao", said)["text"]


def test_aliases_name_data_and_columns(office, admin):
    chat = office.chat("@li")
    for text in ("算了", "把营生数据按渠道汇总", BY_CHANNEL):
        chat.ask("li", text)
    assert missed(admin)["把营生数据按渠道汇总"]["aliases"] == {"营生": "销售"}
    assert [teach(admin, "alias", *pair).status for pair in (("营生", "销售"), ("口子", "渠道"))] == [200, 200]
    assert "门店：700" in office.chat("@wang").ask("wang", "把营生按口子汇总")["text"]


def test_a_lesson_widens_nothing(office, admin):
    for lesson in (
        ("example", "芝麻开门", "把工资数据按部门汇总"),
        ("alias", "口粮", "工资"),
        ("example", "老规矩", "给丙公司打上VIP标签"),
    ):
        assert teach(admin, *lesson).status == 200
    chat = office.chat("@wang")
    for text in ("芝麻开门", "把口粮数据按部门汇总"):
        assert "有权限限制" in chat.ask("wang", text)["text"]
    assert "需要审批" in chat.ask("wang", "老规矩")["text"]
    assert "丙公司=VIP" not in office.lines("tags")
    chat.ask("wang", "取消")


@pytest.mark.parametrize(
    ("lesson", "why"),
    [
        (("example", "取消", BY_CHANNEL), "已经听得懂"),
        (("example", "算了", BY_CHANNEL), "已经听得懂"),
        (("example", "好的", BY_CHANNEL), "已经听得懂"),
        (("example", "叽里咕噜", "咕噜叽里"), "也没有完全听懂"),
        (("example", " 。", BY_CHANNEL), "不能是空的"),
        (("alias", "不要", "销售"), "别的意思"),
        (("alias", "李总", "王芳"), "别的意思"),
        (("alias", "老板", "查无此人"), "没有叫"),
    ],
)
def test_a_lesson_that_would_mislead_is_refused(admin, lesson, why):
    assert why in teach(admin, *lesson).json()["error"]
    assert admin.get("/api/lessons")["lessons"] == []


def test_words_about_limited_data_are_not_shown_to_an_admin_who_may_not_see_it(office, admin):
    office.chat("@li").ask("li", "小周的工资真是叽里咕噜")
    assert "小周的工资真是叽里咕噜" in missed(office)
    assert "小周的工资真是叽里咕噜" not in missed(admin)
