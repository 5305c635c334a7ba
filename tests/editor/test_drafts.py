"""Between the forms' draft and the YAML that people write."""

import json
from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.editor.conditions import Formula, Row, Rows, as_cel, condition_of
from bot.editor.drafts import Draft, draft_of, text_of
from engine.documents import Document, DocumentError
from engine.expressions import evaluate
from engine.workflows import workflow_in

BY_HAND = dedent("""\
    # 周报，王芳维护
    name: sales.weekly   # 别改
    says: ["给{to}发周报"]
    params:
      to: {type: contact, many: true, default: [财务]}

    steps:
      # 先取数
      - {id: fetch, skill: data.fetch, params: {dataset: 销售, period: '上周'}}
      # 再做表
      - skill: report.build
        node: 机房   # 那里有字体
        params:
          corrected: no

      # 最后发出去
      - skill: mail.send
        when: steps.fetch.rows>0.0
        after: [fetch, step2]
        params:
          to: ${params.to}
          text: |
            各位好：
            # 共 ${steps.fetch.rows} 行
    # 完
    """)


def edited(text, change=lambda draft: None):
    """By way of JSON, as in a browser."""
    document = Document("file", text)
    draft = json.loads(draft_of(document).model_dump_json().replace(":0.0}", ":0}"))
    change(draft)
    return text_of(Draft.model_validate(draft), document)


def steps_in(text):
    return workflow_in(Document("file", text)).steps


@pytest.mark.parametrize("text", [BY_HAND, BY_HAND.replace("\n", "\r\n"), BY_HAND.rstrip()])
def test_a_file_that_is_opened_and_saved_stays_as_it_was(text):
    assert edited(text) == text


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_change_touches_only_its_own_line(newline):
    def change(draft):
        draft["steps"][0]["params"]["dataset"] = "订单"
        draft["steps"][1]["timeout"] = 5

    wanted = BY_HAND.replace("dataset: 销售", "dataset: 订单").replace("no\n", "no\n    timeout: 5\n")
    assert edited(BY_HAND.replace("\n", newline), change) == wanted.replace("\n", newline)


def test_a_comment_goes_with_its_step_and_what_was_implied_is_written_once_it_moves():
    def change(draft):
        fetch, build, send = draft["steps"]
        build["after"] = ["clean"]
        draft["steps"] = [fetch, {"id": "clean", "skill": "data.clean", "after": ["fetch"]}, build, send]

    text = edited(BY_HAND, change)
    assert "    skill: data.clean\n  # 再做表\n  - id: step2\n" in text
    assert [(step.id, step.after) for step in steps_in(text)] == [
        ("fetch", []),
        ("clean", ["fetch"]),
        ("step2", ["clean"]),
        ("step3", ["fetch", "step2"]),
    ]
    assert steps_in(text)[2:][1] == steps_in(BY_HAND)[2]

    shorter = edited(BY_HAND, lambda draft: draft["steps"].pop(1))
    assert [line.strip() for line in shorter.splitlines() if line.strip().startswith("#")] == [
        "# 周报，王芳维护",
        "# 先取数",
        "# 最后发出去",
        "# 共 ${steps.fetch.rows} 行",
        "# 完",
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "a", "steps": [{"skill": "x", "params": {"n": 1}}]}',
        "---\nname: a\nsteps:\n- skill: x\n  params: {n: 1}\n...\n",
        "name: a\nsteps: [{skill: x, params: {n: 1}}]",
        "  name: a\n  steps:\n    -\n      skill: x\n      params:\n        n: 1\n",
    ],
)
def test_any_layout_keeps_its_meaning(text):
    def change(draft):
        draft["steps"][0]["params"]["m"] = 1e20
        draft["steps"].append({"id": "b", "skill": "y"})
        draft["description"] = "8:30"

    assert Document("file", edited(text, change)).data == {
        "name": "a",
        "description": "8:30",
        "steps": [{"skill": "x", "params": {"n": 1, "m": 1e20}}, {"id": "b", "skill": "y", "after": []}],
    }


TYPED = st.lists(st.sampled_from([*"${}\"'\\\n #:,-是a0😀\t", "${", "${params.to}", "yes", "8:30", "007", "~"])).map(
    "".join
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(before=TYPED, after=TYPED)
def test_typed_text_stays_text(before, after):
    def change(draft):
        draft["steps"][2]["params"] = {"subject": before, "text": {"$": [before, {"cel": "params.who"}, after, "。"]}}

    text = edited(BY_HAND, change)
    step = steps_in(text)[2]
    params = step.params | {name: evaluate(cel, {"params": {"who": "甲"}}) for name, cel in step.expressions.items()}
    assert params == {"subject": before, "text": f"{before}甲{after}。"}
    assert "# 最后发出去" in text
    assert draft_of(Document("file", text)).steps[2].params["subject"] == before


@pytest.mark.parametrize("text", ["steps: 3", "- a", "steps: [{skill: x, params: {order: 12345678901234567891}}]"])
def test_what_a_form_would_spoil_is_left_to_the_yaml_tab(text):
    with pytest.raises(DocumentError):
        draft_of(Document("file", text))


@pytest.mark.parametrize(
    ("op", "value", "holds"),
    [
        ("==", '甲"&& 乙', True),
        ("contains", "&&", True),
        ("lacks", "乙", False),
        ("starts", "甲", True),
        ("ends", "甲", False),
    ],
)
def test_rows_mean_what_they_say_and_come_back_as_rows(op, value, holds):
    rows = Rows(rows=[Row(field='payload["名称"]', op=op, value=value), Row(field="payload.n", op=">", value=-1.5)])
    assert evaluate(as_cel(rows), {"payload": {"名称": '甲"&& 乙', "n": 1}}) is holds
    assert condition_of(as_cel(rows)) == rows


@pytest.mark.parametrize(
    "cel",
    [
        "a > 1 && b > 2 || c > 3",
        "!a == 1",
        "a + 1 > 2",
        "a.matches('x')",
        "a > 1 &&",
        "a == 12345678901234567891",
        "a > 1e3",
        "",
    ],
)
def test_any_other_condition_stays_a_formula(cel):
    assert condition_of(cel) == Formula(cel=cel)
