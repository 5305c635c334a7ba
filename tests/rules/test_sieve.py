"""Passing over a rule must never change what CEL would have said."""

from hypothesis import given, settings
from hypothesis import strategies as st

from scheduler.rules.condition import condition_in
from scheduler.rules.sieve import MIN_SHARING, Sieve
from skills.cel import programs

FIELDS = st.sampled_from(["payload.a", "payload.金额", 'payload["金额"]', "payload.a.b", "object"])
TESTS = st.sampled_from(
    [
        *(f"{sign} {value}" for sign in ("==", "!=", ">", ">=", "<", "<=") for value in (1, 1.0, -2.5, '"1"', "'x'")),
        *(
            "in [1, 'x']",
            "in [-2.5]",
            "* 2 > 1",
            "- payload.a == 0",
            "/ (payload.a - 1) <= -2.5",
            '+ "x" == "1x"',
            "* 2 > 1 == 0",
            "> 1 == false",
            '== "a && b"',
            "== true",
        ),
    ]
)
CONDITIONS = st.recursive(
    st.builds("{} {}".format, FIELDS, TESTS),
    lambda inner: st.builds(
        str.format, st.sampled_from(["{} && {}"] * 3 + ["{} || {}", "!({} && {})", "{} ? true : {}"]), inner, inner
    ),
    max_leaves=4,
)
VALUES = [1, 1.0, 2, -2.5, -3, 2**63 - 1, "1", "x", "a && b", True, None, [1], {"b": 1}, {"b": 5}]


def remaining(conditions, **variables):
    return list(Sieve([each.comparisons for each in conditions]).remaining(variables))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(CONDITIONS, min_size=4, max_size=8))
def test_only_a_false_condition_is_passed_over(texts):
    conditions = [condition_in(text) for text in texts] * MIN_SHARING
    for payload in [{}, *({"a": a, "金额": b} for a in VALUES for b in VALUES[::3])]:
        left, context = remaining(conditions, payload=payload, object="x"), None
        for position in set(range(len(texts))).difference(left):
            context = context or programs.context({"payload": payload, "object": "x"})
            assert conditions[position].program.execute(context) is False, (texts[position], payload)


def test_plain_comparisons_rule_out_and_a_missing_field_does_not():
    texts = ["payload.金额 > 100.0", "payload.金额 <= -1", "size(id) > 0 && payload.k in ['a', 'b']", 'object == "A"']
    conditions = [condition_in(text) for text in texts]
    assert remaining(conditions, payload={"金额": 5, "k": "c"}, object="B") == []
    assert remaining(conditions, payload={"金额": 101, "k": "b"}, object="A") == [0, 2, 3]
    assert remaining(conditions, payload={"金额": "5"}, object="B") == [0, 1, 2]


def test_arithmetic_that_rules_share_rules_out_too():
    conditions = [condition_in(f"(payload.单价 - 0.1) * payload['n'] > {least}") for least in (0.5, 0.7, 9)]
    assert remaining(conditions, payload={"单价": 0.3, "n": 3}) == [0]
    assert remaining(conditions, payload={"单价": "0.3", "n": 3}) == [0, 1, 2]
