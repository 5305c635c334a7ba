"""What holds for every message."""

import jsonschema_rs
from hypothesis import given, settings
from hypothesis import strategies as st

from nlu.words.vocabulary import vocabulary
from tests.nlu.company import SPECS, Talk, say, understander

seeded = settings(derandomize=True, deadline=None, max_examples=200)

NAMES = """出圃 领料 货款 品种 月季 园艺部 方总 小宋 股东 苗圃群 小算 花木快讯
上周 明天 三点 每天 2 挂上 牌子 浇水 ， ： “ a@b.cn http://a.cn"""
WORDS = st.one_of(st.sampled_from(NAMES.split()), st.sampled_from(sorted(vocabulary().words)), st.text(max_size=2))
SALAD = st.lists(WORDS, max_size=12).map("".join)

OPENINGS = st.sampled_from(["", "嗯，", "那个", "对了，", "麻烦你", "明天九点", "上周出圃做个表，"])
NEGATIONS = st.sampled_from(["别", "不要", "不用", "先别", "千万别", "暂时不", "不必", "请勿", "甭", "不许", "无需"])
ORDERS = st.sampled_from(
    [
        "把上周的出圃表发给方总",
        "给出纳发领料明细",
        "发到苗圃群",
        "往门市群里丢出圃表",
        "把今天的报表删掉",
        "归档上个月的报表",
        "提醒宋佳关水阀",
        "给西坡挂上休耕牌子",
        "给方总预支500元工资",
        "在苗圃群说：下午停水",
    ]
)
ENDINGS = st.sampled_from(["", "了", "啊", "吧", "，谢谢", "！"])
SKILLS = {spec.name: spec for spec in SPECS}


@seeded
@given(st.lists(st.one_of(SALAD, ORDERS, st.just("对")), min_size=1, max_size=4))
def test_any_conversation_gives_well_formed_readings(turns):
    talk, ran = Talk(name="宋佳"), set()
    for turn in turns:
        reading = talk.say(turn)
        ids = [step.id for step in reading.steps]
        assert reading.text or reading.decision in ("run", "control")
        assert reading.choices or reading.decision not in ("ask", "confirm")
        assert bool(ids) == (reading.decision in ("run", "confirm"))
        assert ran & {*ids} == reading.earlier
        for index, step in enumerate(reading.steps):
            assert {*step.after} <= {*ids[:index]}
            jsonschema_rs.validate(SKILLS[step.skill].json_schema, step.params)
        understander().describe(reading.steps)
        ran |= {*ids} if reading.decision == "run" else set()


@seeded
@given(st.sampled_from([(), ("上周领料做个表",)]), OPENINGS, NEGATIONS, ORDERS, ENDINGS)
def test_no_negated_order_runs(before, opening, negation, order, ending):
    reading = say(*before, opening + negation + order + ending)
    assert reading.decision != "run" or all(SKILLS[step.skill].effect == "none" for step in reading.steps)


@settings(seeded, max_examples=15)
@given(st.lists(WORDS, min_size=1, max_size=3).map("".join).filter(bool))
def test_the_longest_message_is_read_to_its_end(words):
    # A pattern that backtracks without bound would run into the suite's time-out here.
    assert say((words * 2000)[:2000]).decision in ("run", "confirm", "ask", "control", "none")
