import runpy
import threading
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "customer-tags"


@pytest.fixture(scope="module")
def zhaoban_workspace():
    return EXAMPLE


@pytest.fixture
def crm(monkeypatch):
    with runpy.run_path(str(EXAMPLE / "crm.py"))["Crm"](0, "crm-test-token") as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        monkeypatch.setenv("CRM_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CRM_TOKEN", server.token)
        yield server
        server.shutdown()


def test_a_dropped_tag_is_caught_and_a_later_failure_undoes_the_earlier_ones(crm, zhaoban_module_chat):
    chat = zhaoban_module_chat
    chat.say("给甲公司和乙公司打上重点标签", by="王芳", group="销售群")
    chat.expect("王芳申请", "甲公司", "乙公司")
    assert crm.history == []
    chat.approve(by="李总")
    chat.expect("已给甲公司打上重点标签", "已给乙公司打上重点标签")
    assert sorted(crm.history) == ["丢掉了：乙公司 重点", "打上了：乙公司 重点", "打上了：甲公司 重点"]

    chat.say("给甲公司、丙公司和丁公司打上续约标签", by="王芳")
    chat.approve(by="李总")
    chat.expect("没有叫丁公司的客户", "已撤销")
    assert crm.history[3:] == ["打上了：甲公司 续约", "去掉了：甲公司 续约"]
    assert crm.tags == {"甲公司": ["重点"], "乙公司": ["重点"], "丙公司": ["续约"]}
