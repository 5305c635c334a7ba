import pytest

from engine.documents import DocumentError
from engine.expressions import evaluate
from engine.workflows import load_workflows

GOOD = """name: crm.welcome
description: 欢迎新客户
says: ["欢迎{customer}"]
params:
  customer: {label: 客户}
steps:
  - {skill: chat.post, params: {text: "你好，${params.customer}", since: 2026-01-05}}
"""


def load(folder, data):
    (folder / "workflows").mkdir()
    (folder / "workflows" / "欢迎.yaml").write_bytes(data)
    return load_workflows(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_each_way_that_notepad_saves_it(tmp_path, encoding):
    (workflow,) = load(tmp_path, GOOD.replace("\n", "\r\n").encode(encoding))
    assert (workflow.spec.description, workflow.spec.says) == ("欢迎新客户", ("欢迎{customer}",))
    assert workflow.steps[0].params == {"since": "2026-01-05"}
    assert evaluate(workflow.steps[0].expressions["text"], {"params": {"customer": "甲"}}) == "你好，甲"


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"", "内容"),
        (b"- a list", "内容"),
        (b"\x89PNG\r\n\x1a\n\xff\x00\x80", "文本文件"),
        (GOOD.replace("  customer", "\tcustomer").encode(), "第 5 行"),
        (GOOD.replace("name: crm.welcome", "name: 欢迎").encode(), "name"),
        (GOOD.replace("steps:", "setps:").encode(), "steps"),
        (GOOD.replace("skill:", "skil:").encode(), "skill"),
        (GOOD.replace("欢迎{customer}", "欢迎{who}").encode(), "{who}"),
        (GOOD.replace("params.customer", "params.").encode(), "写法"),
        (GOOD.replace("2026-01-05", "!!int abc").encode(), "YAML"),
        (GOOD.replace("2026-01-05", "!!python/name:os.getcwd ").encode(), "YAML"),
        (GOOD.replace("2026-01-05", "[&a x, *a]").encode(), "别名"),
        ((GOOD + "name: crm.other").encode(), "第 8 行"),
        (b"[" * 5000, "YAML"),
        (b"#" * 1_000_001, "KB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named_with_its_fault(tmp_path, data, said):
    with pytest.raises(DocumentError, match=r"欢迎\.yaml") as caught:
        load(tmp_path, data)
    assert said in str(caught.value).partition("欢迎.yaml")[2]
