"""Expressions, `${…}`, card codes and quotes give what they name, or a refusal."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import RootModel

from bot import cards
from bot.channels import plain
from bot.quotes import _squeezed
from engine.documents import Document, DocumentError
from engine.expressions import evaluate
from engine.plan import Refused
from engine.written import written_steps
from tests.fuzz.seeded import salad, seeded, words

Steps = RootModel[list[dict[str, object]]]
VARIABLES = {"p": {"金额": 12.5, "n": 3, "名": "甲", "l": [1, 2], "空": None}}
ATOMS = words(r"""
p p.金额 p.n p.名 p.l p.空 p.无 0 1 -1 0.1 1e308 1e-320 9223372036854775807 1u 0x10 "a" "" 'é' b"a" r'\'
null true [] {} x "\ud83d" "9999-12-31T23:59:59Z" "9999999999h" "("
""")
FORMS = words(r"""
A+B A-B A*B A/B A%B -A !A (A) A<B A==B A&&B A?B:A A[B] [A,B] {A:B} size(A) A.size() string(A) int(A) uint(A)
double(A) has(A) has(A.名) A.map(x,B) A.filter(x,B) A.all(项,B) A.matches(B) A.contains(B) timestamp(A)
duration(A) max(A,B) AB A.B A) (A
""")
EXPRESSIONS = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(lambda form, a, b: form.translate({65: a, 66: b}), st.sampled_from(FORMS), inner, inner),
    max_leaves=5,
)
YAML = words(r"""
steps: - skill: params: a : [ ] { } , ? !!int !!set !!binary !!bool !!float !!map !!seq &a *a << = ~ " ' |
0x 0b_ 0o9 .inf 1e9 ._ 1:2 ${ ---
""")


@seeded(150)
@given(st.one_of(EXPRESSIONS, salad([*ATOMS, *"()[]{}.,+-*/?:\\\"'"])))
def test_an_expression_gives_json_or_a_refusal(expression):
    with suppress(Refused):
        value = evaluate(expression, VARIABLES)
        assert json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode()) == value


@seeded(60)
@given(*[salad(["\\", '"', "'", "$", "}", "//", "\n", "\0", "\x7f", "😀", "+", "p.n", "\\u0041", "'''"], 5)] * 2)
def test_text_around_a_placeholder_and_in_its_value_stays_text(around, value):
    if "{" not in around:
        written = [{"skill": "chat.post", "params": {"text": f"{around}${{名}}{around}。"}}]
        (step,) = written_steps(Document("a.yaml", ""), written)
        assert evaluate(step.expressions["text"], {"名": value}) == f"{around}{value}{around}。"


def steps_with(value):
    document = Document("a.yaml", f"- skill: chat.post\n  params:\n    text: {value}")
    return written_steps(document, document.parsed(Steps).root)


@seeded(150)
@given(st.lists(st.sampled_from([*YAML, "\n", "\n "]), max_size=6).map(" ".join))
def test_a_yaml_value_gives_steps_that_can_be_stored_or_names_its_file(value):
    try:
        steps = steps_with(value)
    except DocumentError as error:
        assert str(error).startswith("a.yaml")  # noqa: PT017
    else:
        assert all(step.model_validate_json(step.model_dump_json()) == step for step in steps)


@seeded(60)
@given(salad("批准 不 拒绝 4321 ４３２１ ٤ ² # ： 。 ！ ？ 吗 如果", 6))
def test_a_typed_code_is_a_number_and_no_words_after_it_are_dropped(text):
    if match := cards._typed(text):
        assert int(match["code"] or 0) < 10**8
        assert _squeezed("".join(filter(None, match.groups()))) == _squeezed(text)


@seeded(60)
@given(salad("销售 1,234.50 _ * [ ] \\ &lt; &amp; & < @ http:// www. # - 1. ~ \u200b"))
def test_our_own_words_are_known_again_when_quoted(text):
    assert _squeezed(plain.unescape(plain.escape(text))) == _squeezed(text)


@pytest.mark.parametrize(
    "value", ["!!int", "!!bool x", r'"\ud83d"', r'"\U99999999"', "[" * 180 + "]" * 180, "退 ${a 元"]
)
def test_what_was_found_is_refused(value):
    with pytest.raises(DocumentError):
        steps_with(value)


def test_an_emoji_may_be_written_as_json_does():
    assert steps_with(json.dumps("😀"))[0].params == {"text": "😀"}
