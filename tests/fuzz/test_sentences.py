"""Damaged requests and odd templates are read without an internal error, and noise never causes an effect."""

from hypothesis import given
from hypothesis import strategies as st

from nlu.reading import Memory, Speaker
from nlu.understander import Understander
from tests.fuzz.seeded import salad, seeded
from tests.nlu.company import NOW, SPECS, WORKSPACE, Talk, advance, label, water

NUMBERS = ["0", "3", "99999999999999999999", "1.5", "两", "半", "十十", "万", "²", "٣", "-1", "100"]
REQUESTS = """每天|N点|把|上周的|出圃|按品种|汇总|发到|苗圃群|，|数据没到就|等到|N点
每隔|N分钟|把|出圃表|发给|方总|，|最多等|N小时
如果|哪个品种|出圃|连续|N天|下降|超过|N%|就|发分析报告到|苗圃群
每天|N点|看一下|，|货款|低于|N万|就|提醒|我
把|定时任务|N|改到|N点
暂停|规则|N
把|每周一那个|改成|发给|方总
改成|连续|N天
改成|N%
最近|N天|出圃|前|N名|，|环比
给|方总|预支|N元|工资
N天后|提醒|宋佳|关水阀
第|N个
对""".splitlines()
PIECES = [piece for request in REQUESTS for piece in request.split("|")]
SKILLS = {spec.name: spec for spec in SPECS}


@st.composite
def requests(draw):
    pieces = draw(st.sampled_from(REQUESTS)).split("|")
    for at, piece in draw(st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["", *PIECES])), max_size=2)):
        pieces[at % len(pieces)] = piece
    return "".join(piece.replace("N", draw(st.sampled_from(NUMBERS))) if "N" in piece else piece for piece in pieces)


@seeded(100)
@given(st.lists(requests(), min_size=1, max_size=3))
def test_a_damaged_request_gets_an_answer(turns):
    talk = Talk(name="宋佳")
    for turn in turns:
        reading = talk.say(turn)
        assert reading.text or reading.steering or reading.decision in ("run", "control")


@seeded(50)
@given(st.text(max_size=30))
def test_noise_sends_nothing_even_after_a_report(text):
    reading = Talk(name="宋佳").say("上周出圃做个表", text)
    assert reading.decision != "run" or all(SKILLS[step.skill].effect == "none" for step in reading.steps)


@seeded(8)
@given(st.sampled_from([label, water, advance]), st.data())
def test_any_template_can_be_tried(plugin, data):
    holes = [f"{{{param.name}}}" for param in plugin.spec.params] * 2
    says = data.draw(st.lists(salad([*holes, *"()[]|{} ，", "给", "把", "挂上", "浇水", "元", "{无}"]), max_size=6))
    skills = SKILLS | {plugin.spec.name: plugin.spec.model_copy(update={"says": tuple(says)})}
    understander = Understander(WORKSPACE, list(skills.values()))
    for template in says:
        for value in ("方总", "3", "西坡"):
            text = template.translate(dict.fromkeys(map(ord, "()[]|")))
            for hole in holes:
                text = text.replace(hole, value)
            reading = understander.read(text, now=NOW, memory=Memory(), speaker=Speaker())
            assert reading.text or reading.decision in ("run", "control")
