"""Expressions, rule files and event bodies, as pure functions."""

import json
from datetime import datetime
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.rules import Sent, problems_in
from engine.documents import Document, DocumentError
from engine.expressions import evaluate, for_text
from engine.plan import Refused
from engine.written import written_steps
from scheduler.rules.active import Active
from scheduler.rules.bodies import Reader
from scheduler.rules.rule import rule_in
from scheduler.rules.settings import Source
from skills.workspace import Workspace

PAYLOAD = {
    "金额": 30,
    "总额": 100.0,
    "客户": {"等级": "金"},
    "行": [{"数": 1}, {"数": 2.5}],
    "单号": 2**62 + 1,
    "空": None,
}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("payload.金额 > 29.5 && payload.总额 == 100", True),
        ("payload.金额 * 0.1 + 0.2", 3.2),
        ("payload.金额 / 100 > 0.2 ? -payload.金额 - -1 : 0", -29),
        ("payload.行[size(payload.行) - 1].数", 2.5),
        ("payload.行.filter(行, 行.数 > 1).size()", 1),
        ("[has(payload.客户.等级), !has(payload.备注), payload.客户.等级 in ['金']]", [True] * 3),
        ("'a.金额 + 1' + \"//\\\"\" + r'\\' // 说明", 'a.金额 + 1//"\\'),
        ("size('华东') + 1e1 + 0x10 + .5", 28.5),
        ("payload.单号 + 0", 2**62 + 1),
        ("{'k': 7 % 4 * 2}.k", 6),
        ("timestamp('2027-01-02T00:00:00Z') - duration('24h') < timestamp('2027-01-01T00:00:01Z')", True),
    ],
)
def test_expressions(expression, value):
    result = evaluate(expression, {"payload": PAYLOAD})
    assert (result, type(result)) == (value, type(value))


@pytest.mark.parametrize("expression", ["1 +", "(1", "1)", "1 2", "1 / 0", "'a' * 2", "'1' + 1", "true + 1", "1 ＞ 0"])
def test_faulty_expressions(expression):
    with pytest.raises(Refused):
        evaluate(expression, {})


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.recursive(
        st.sampled_from(["7", "-2", "0.1"]),
        lambda inner: st.tuples(st.sampled_from(["{} + {}", "{}-{}", "{}*{}", "-({})/4 + ({})"]), inner, inner).map(
            lambda parts: parts[0].format(*parts[1:])
        ),
        max_leaves=8,
    )
)
def test_arithmetic_agrees_with_fractions(expression):
    exact = eval(expression.replace("0.1", "F(1, 10)").replace("/4", "/F(4)"), {"F": Fraction})
    assert evaluate(expression, {}) == float(exact)


def test_a_fault_is_told_in_the_words_that_were_written():
    with pytest.raises(Refused, match=r"^表达式 \[1, 2\]\[1 / 2\] 算不出来：.*int"):
        evaluate(for_text("[1, 2][1 / 2]"), {})


def test_identifiers_and_times_in_yaml_stay_text():
    assert Document("d", "[0123, 8:30, 0, 10, 0.5]").data == ["0123", "8:30", 0, 10, 0.5]


def test_values_print_as_a_person_writes_them():
    text = "${payload.总额} ${payload.单号} ${19.9 * 3} ${1e21} ${0.00001} ${[1.0, 'a']}${payload.空} ${'$'}{"
    (step,) = written_steps(Document("d", ""), [{"skill": "s", "params": {"text": text}}])
    printed = evaluate(step.expressions["text"], {"payload": PAYLOAD})
    assert printed == "100 4611686018427387905 59.7 1000000000000000000000 0.00001 1、a ${"


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("when: 金额 > 1", "payload.字段名"),
        ("when: payload.a = 1", "=="),
        ("when: foo(1)", "没有 foo"),
        ("when: fell('a', 20, payload.n)", "直接写数字"),
        ("cooldown: soon", "10m"),
        ("cap: 0", "none"),
        ("when: ! payload.paid", "引号"),
        ("when: */10 * * * *", "加上引号"),
        ("when: * * * * *", "加上引号"),
        ("when: @daily", "加上引号"),
        ("priorty: 1", "拼写"),
        ("active: {hours: 9}", "09:00-18:00"),
    ],
)
def test_a_fault_in_a_rule_is_named_with_its_line(line, why):
    with pytest.raises(DocumentError, match=f"r.yaml 第 3 行.*{why}"):
        rule_in(Document("r.yaml", f"name: r\nsource: s\n{line}\nsteps: [{{skill: s}}]"))


@pytest.mark.parametrize(
    ("active", "inside", "outside"),
    [
        ({"from": "2026-03-02"}, "03-02T00:00", "03-01T23:59"),
        ({"until": "2026-03-02"}, "03-02T23:59", "03-03T00:00"),
        ({"until": "2026-03-02 10:00:00+00:00"}, "03-02T17:59", "03-02T18:00"),
        ({"hours": "22:00-6:00"}, "03-02T05:59", "03-02T06:00"),
        ({"days": "workdays"}, "02-14T09:00", "02-17T09:00"),
    ],
)
def test_active_periods(active, inside, outside):
    times = (datetime.fromisoformat(f"2026-{each}+08:00").timestamp() for each in (inside, outside))
    assert [Active.model_validate(active).covers(time, Workspace()) for time in times] == [True, False]


READER = Reader("s", Source(), "Asia/Shanghai")


def body(**changes):
    return json.dumps({"id": "1", "object": "o", "payload": {}} | changes).encode()


@pytest.mark.parametrize(
    "time", ["2027-01-01 8:00", "2027/1/1 08:00:00", "2027-01-01T00:00Z", 1798761600, "1798761600000"]
)
def test_times(time):
    assert READER.one(body(time=time)).time == 1798761600


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"\xff", "UTF-8"),
        (b"[]", "batch"),
        (body(id=1.5), "id"),
        (body(object="a\0"), "object"),
        (body(payload=[]), "payload"),
        (body(payload={"a": float("nan")}), "JSON"),
        (body(payload={"a": "\ud800"}), "JSON"),
        (body(payload={"a": "X"}).replace(b'"X"', b"1e999"), "太大"),
        (body(payload={"a": "X"}).replace(b'"X"', b"[" * 40 + b"]" * 40), "嵌套"),
        (body(time="昨天"), "time"),
        (body(time=10**400), "time"),
    ],
)
def test_a_malformed_event_is_refused_with_its_cause(raw, cause):
    with pytest.raises(Refused, match=cause):
        READER.one(raw)


def test_each_event_of_a_batch_keeps_its_bytes_and_long_identifiers_their_digits():
    first, second = '{"id":1,"object":"],","payload":{"单":123456789012345678901234}}'.encode(), body(id=2)
    events = READER.many(b"\xef\xbb\xbf [\n" + first + b" ,\r\n" + second + b"]")
    assert [event.raw for event in events] == [first, second]
    assert events[0].payload == {"单": "123456789012345678901234"}


@pytest.mark.parametrize(("order", "fault"), [("ab", None), ("ba", "out of order"), ("a", "lost"), ("abb", "extra")])
def test_the_benchmarks_check_can_fail(order, fault):
    problems = problems_in(
        [[Sent(0, key, "o", 0, 9600) for key in "ab"]], ["a", "b"], [f"o {key} s0-r0" for key in order]
    )
    assert [fault in problem for problem in problems] == [True] * bool(fault)
