import json
import socket
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from skills.declared import listing
from skills.declared.connection import Session
from skills.declared.server import Address, Server
from skills.declared.sessions import keeper
from skills.declared.tools import Tool
from skills.errors import Failure, NotDone
from tests.harness import Process, free_port, until

SERVER = [sys.executable, "-P", str(Path(__file__).with_name("stock_server.py"))]
PLAIN_SERVER = [sys.executable, "-IS", str(Path(__file__).with_name("plain_server.py"))]


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    port = free_port()
    process = Process([*SERVER, str(port)], tmp_path_factory.mktemp("mcp") / "server.log")

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        until(is_up, 60, process.log.read_text)
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.kill()


def asked(office, more="", **address):
    """Declares a server that has just been asked for its tools."""
    lister = listing.Lister(office.folder, "stock", Address(**address))
    lister.ask()
    lister.path.with_suffix(".asked").touch()
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in address.items())
    return office.load(f"[mcp.stock]\n{keys}{more}")


def test_tools_are_high_risk_until_the_workspace_says_otherwise(office, url):
    asked(office, url=url)
    assert {(each.spec.effect, each.spec.risk) for each in office.skills.values()} == {("once", "high")}
    more = """only = ["getStock"]
    tools.getStock = { title = "查库存", says = ["查{item}"], labels.item = "商品", effect = "none", risk = "low" }
    tools.getStok = {}
    """
    assert "是不是想写 getStock" in asked(office, more, url=url)["mcp.stock.tools.getStok"]
    (spec,) = (each.spec for each in office.skills.values())
    assert (spec.name, spec.title, spec.effect, spec.risk) == ("stock.get_stock", "查库存", "none", "low")
    assert [(each.kind, each.label, each.required) for each in spec.params] == [
        ("string", "商品", True),
        ("choice", "", False),
        ("integer", "", False),
    ]


def test_tools_over_http(office, url):
    assert asked(office, "tools.hang.timeout = 0.3", url=url) == {}
    assert office.call("stock.get_stock", item="纸") == "东仓还有 12 件纸"
    assert office.call("stock.order", lines=[{"item": "纸", "count": 2}]) == {"total": 2}
    (file,) = office.call("stock.picture").files
    assert (file.name, office.shelf.fetch(file).read_bytes()) == ("附件1.png", b"picture")
    for name, params, kind, words in [
        ("order", {"lines": [{"item": "纸", "count": 0}]}, NotDone, "lines.0.count"),
        ("order", {"lines": [{"item": "停产", "count": 1}]}, Failure, "已经停产"),
        ("hang", {}, Failure, "0.3 秒没有回应"),
    ]:
        with pytest.raises(Failure, match=words) as caught:
            office.call(f"stock.{name}", **params)
        assert caught.type is kind


def test_a_program_is_asked_in_the_background_and_gets_only_its_own_environment(office, monkeypatch):
    monkeypatch.setenv("OTHER_TOKEN", "not-for-servers")
    monkeypatch.setenv("STOCK", "stock-password")
    toml = f'[mcp.stock]\ncommand = {json.dumps(PLAIN_SERVER)}\nenv = {{ P = "${{STOCK}}" }}\nstart_timeout = 60'
    monkeypatch.setattr(listing, "FIRST_WAIT_SECONDS", 0)
    assert "还没有回应" in office.load(toml)["mcp.stock"]
    until(lambda: list(office.folder.glob("state/mcp/*.json")), 60)
    office.declare(toml)
    env = office.call("stock.environment")
    keeper(office.folder, "stock").close()
    assert env["P"] == "***"
    assert "OTHER_TOKEN" not in env
    assert not any("stock-password" in path.read_text("utf-8") for path in office.folder.glob("state/mcp/*"))


def test_a_session_is_kept_for_one_person_and_never_leaves_a_doubt_or_a_process_behind(office):
    address, context = Address(command=PLAIN_SERVER), office.context()

    def process(requester, tool="pid", seconds=30, **how):
        with keeper(office.folder, "plain").session(replace(context, requester=requester), address) as session:
            return int(session.call(tool, {}, seconds, **how).content[0].text)

    first = process("王芳")
    assert process("王芳") == first
    second = process("李总")
    assert not psutil.pid_exists(first)
    psutil.Process(second).kill()
    psutil.Process(process("李总")).kill()
    third = process("李总", may_repeat=True)
    with pytest.raises(Failure, match="没有回应") as caught:
        process("李总", "hang", 0.1)
    assert (caught.type, psutil.pid_exists(third)) == (Failure, False)
    with pytest.raises(NotDone, match="没有这个工具"):
        process("李总", "gone")
    last = process("李总")
    keeper(office.folder, "plain").close()
    assert (len({first, second, third, last}), psutil.pid_exists(last)) == (4, False)


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ({"command": ["sh", "-c", "echo no licence >&2"]}, "退出了：no licence"),
        ({"command": ["sh", "-c", "cat > /dev/null"], "start_timeout": 0.3}, "0.3 秒没有回应"),
        ({"command": ["no-such-program"]}, "找不到程序"),
        ({"url": "http://127.0.0.1:{port}/mcp"}, "连不上"),
        ({"url": "${API}/mcp?key=${PASS}"}, "HTTP 401"),
    ],
)
def test_a_server_that_cannot_be_reached_has_done_nothing(office, api, address, words):
    api.answers = [(401, b"")]
    address = json.loads(json.dumps(address).replace("{port}", str(free_port())))
    with pytest.raises(NotDone, match=words), closing(Session("stock", Address(**address), office.folder)) as session:
        session.call("order", {}, 5)


def test_a_server_that_dies_keeps_its_skills(office, monkeypatch, url):
    monkeypatch.setenv("STOCK_URL", url)
    asked(office, url="${STOCK_URL}")
    monkeypatch.setenv("STOCK_URL", f"http://127.0.0.1:{free_port()}/mcp")
    assert asked(office, url="${STOCK_URL}") == {}
    with pytest.raises(NotDone, match="MCP 服务 stock 连不上"):
        office.call("stock.get_stock", item="纸")


def test_any_parameter_name_and_a_schema_that_refers_to_itself():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    properties = {"from": {"type": ["string", "null"]}, "page-size": True, "_id": {}, "ctx": {"$ref": "#/$defs/node"}}
    schema = {"properties": properties, "$defs": {"node": node}}
    listed = {"name": "Find-All", "title": None, "description": None, "input_schema": schema}
    spec = Tool("my-crm", Server(command=["server"]), listed).skill().spec
    assert spec.name == "my_crm.find_all"
    assert [each.name for each in spec.params] == ["from_", "page_size", "p_id", "ctx"]
