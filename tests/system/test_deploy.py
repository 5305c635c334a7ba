"""The files in deploy/, against a real coordinator: nginx in front of it, and the commands of compose and systemd."""

import re
import shlex
import shutil
import ssl
from pathlib import Path

import aiohttp
import pytest
import redis
import trustme
import typer.main
import urllib3
import yaml

from engine.events import Outcome
from engine.protocol import REPORT, Beat, Hello, Keys, Report, connect, fingerprint
from engine.worker.ledger import Ledger
from tests.harness import Process, free_port, step, until
from zhaoban.cli import app

DEPLOY = Path(__file__).parents[2] / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text("utf-8"))["services"]


@pytest.fixture(scope="module")
def lab(shared_lab):
    shared_lab.tls_port = free_port()
    shared_lab.public = f"https://127.0.0.1:{shared_lab.tls_port}"
    shared_lab.write("zhaoban.toml", f'[server]\nurl = "{shared_lab.public}"', "a")
    shared_lab.start("serve")
    return shared_lab


@pytest.fixture(scope="module")
def authority(lab, require):
    """Starts nginx with the sample, changing only its ports and certificate. Gives the file of the authority."""
    program, issuer, root = require(shutil.which("nginx"), "nginx"), trustme.CA(), lab.root
    issuer.cert_pem.write_to_path(root / "ca.pem")
    issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(root / "tls.pem")
    sample = re.sub(r"/etc/ssl/\S+pem", str(root / "tls.pem"), (DEPLOY / "nginx.conf").read_text("utf-8"))
    sample = sample.replace("listen 80", f"listen 127.0.0.1:{free_port()}").replace(":8700", f":{lab.port}")
    sample = sample.replace("listen 443", f"listen 127.0.0.1:{lab.tls_port}")
    paths = "".join(f"{each}_temp_path {root};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    main = f"daemon off; master_process off; pid {root}/nginx.pid; error_log stderr; events {{}}"
    (root / "nginx.conf").write_text(f"{main} http {{ access_log off; {paths}\n{sample} }}")
    lab.processes.append(Process([program, "-e", "stderr", "-c", root / "nginx.conf"], root / "nginx.log"))
    until((root / "nginx.pid").exists)
    return root / "ca.pem"


@pytest.fixture(scope="module")
def node(lab, authority):
    """Joins through the proxy as a worker in compose does: with a token in its own state/, and none in a variable."""
    folder = lab.root / "far"
    shutil.copytree(lab.folder / "plugins", folder / "plugins")
    assert "zbn_" not in lab.command("node", "add", "far", "--save", folder / "state" / "token").stdout
    lab.worker("far", "--coordinator", lab.public, folder=folder, ZHAOBAN_TOKEN="", SSL_CERT_FILE=str(authority))
    return folder


def test_a_node_works_through_the_proxy_with_a_token_of_its_own(lab, node):
    token = node / "state" / "token"
    assert (token.stat().st_mode & 0o777, lab.request("GET", "/api/runs", token=token.read_text()).status) == (
        0o600,
        401,
    )
    assert lab.run(step("w", "t.write", text="你好"), step("r", "t.read", "w"))["steps"][1]["output"] == "你好"


def test_a_join_token_replaces_no_other_file(lab):
    refused = lab.command("node", "add", "other", "--save", lab.folder / "zhaoban.toml")
    assert (refused.returncode, "[server]" in (lab.folder / "zhaoban.toml").read_text("utf-8")) == (1, True)


def test_node_add_says_when_only_this_machine_can_join(lab):
    said = lab.command("node", "add", "near").stdout
    assert (f"--coordinator {lab.url}\n" in said, "只监听本机" in said) == (True, True)


def test_a_sign_in_link_leads_through_the_proxy_to_a_secure_cookie(lab, authority):
    link = re.search(r"https://\S+", lab.chat("@zhang").ask("zhang", "登录")["text"])[0]
    assert link.startswith(lab.public + "/console")
    http, code = urllib3.PoolManager(ca_certs=authority), re.findall(r"[\w-]{20,}", link)[-1]
    cookie = http.request("POST", lab.public + "/api/session", json={"link": code}).headers["Set-Cookie"]
    assert {"Secure", "HttpOnly"} <= set(cookie.split("; "))
    me = http.request("GET", lab.public + "/api/session", headers={"Cookie": cookie.split(";")[0]})
    assert me.json()["person"] == "张总"


async def test_the_proxy_carries_a_websocket_and_a_large_upload(lab, authority):
    connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority))
    async with aiohttp.ClientSession(lab.public, connector=connector) as session:
        async with session.ws_connect("/microphone") as socket:
            await socket.send_json({"token": "wrong", "chat": "ops", "sender": "wang"})
            assert (await socket.receive_json())["type"] == "error"
        form = aiohttp.FormData({"id": "large", "sender": "wang"})
        form.add_field("file", bytes(5_000_000), filename="large.bin")
        headers = {"Authorization": f"Bearer {lab.token}"}
        assert (await session.post("/api/chats/ops/messages", data=form, headers=headers)).status == 200


def test_a_node_can_neither_read_nor_write_anothers_work(lab, node):
    run_id = lab.submit(step("w", "t.write", text="别人的"), step("s", "t.pay", "w", name="theirs", before="go"))
    lab.await_line("theirs-started")
    action = lab.look(run_id, 0)["steps"][1]["actions"][0]["id"]
    token = lab.post("/api/nodes/b/token")["token"]
    hello = Hello(name="b", host="test", ledger="1", session="s" * 32, slots=1, skills=[])
    joined = lab.request("POST", "/node/join", hello.model_dump(), token=token).json()
    own = Keys(joined["id"], "b")
    theirs = Keys(_id_of(node), "far")

    assert lab.request("POST", "/node/join", hello.model_dump() | {"name": "far"}, token=token).status == 401
    assert lab.request("POST", "/api/nodes/far/token", token=token).status == 401
    assert lab.request("POST", "/node/files", b"x", token=hello.session).status == 403
    assert lab.request("POST", f"/node/checkpoints/{action}", {"text": "x"}, token=hello.session).status == 409
    line = connect(joined["redis_url"], username=own.user, password=hello.session)
    for command in (
        ("XADD", theirs.results, "*", "report", "{}"),
        ("XRANGE", theirs.results, "-", "+"),
        ("BLPOP", theirs.stops, 0.01),
        ("DEL", f"rq:queue:{theirs.queue}"),
        ("BLMOVE", f"rq:queue:{theirs.queue}", f"rq:queue:{own.queue}", "LEFT", "LEFT", 0.01),
        ("HGETALL", f"rq:job:{theirs.id}-0"),
        ("HSET", f"rq:job:{theirs.id}-0", "data", "x"),
        ("MONITOR",),
        ("ACL", "LIST"),
    ):
        with pytest.raises(redis.exceptions.NoPermissionError):
            line.execute_command(*command)

    # Its own stream is open to it, but what it says there of another node's step counts for nothing.
    forged = Report(outcomes=[Outcome(action, "succeeded", output="假的")], returned=[action], beat=Beat([], {}, 0))
    line.xadd(own.results, {"report": REPORT.dump_json(forged)})
    lab.await_node("b", "online")
    assert lab.look(run_id, 0)["steps"][1]["state"] == "executing"
    lab.open("go")
    assert (lab.look(run_id)["steps"][1]["output"], len(lab.lines("theirs"))) == ("付了", 1)


def _id_of(folder):
    return fingerprint(f"far/{Ledger(folder / 'state' / 'nodes' / 'far' / 'ledger.db').id}")[:12]


def test_every_metric_and_label_that_an_alert_names_is_served(lab):
    served = lab.request("GET", "/metrics").data.decode()
    rules = yaml.safe_load((DEPLOY / "alerts.yml").read_text("utf-8"))["groups"][0]["rules"]
    named = {found for rule in rules for found in re.findall(r"(zhaoban_\w+)(?:\{(.*?)\})?", rule["expr"])}
    assert len(named) > 10
    for metric, label in named:
        assert f"# TYPE {metric} " in served
        assert not label or re.search(rf"^{metric}\{{.*{label}", served, re.MULTILINE)


def test_every_command_in_the_units_and_the_compose_file_is_one_that_we_have():
    units = (path.read_text().replace("\\\n", "") for path in DEPLOY.glob("systemd/*.service"))
    lines = [*units, *(" ".join(service.get("command", ())) for service in COMPOSE.values())]
    found = re.findall(r"(?:bin/|^|\|\| )zhaoban ([^'\n]+)", "\n".join(lines), re.MULTILINE)
    assert len(found) == 9
    for line in found:
        words, command = shlex.split(line), typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("--")} <= {name for p in command.params for name in p.opts}


def test_compose_has_no_default_password_and_keeps_the_coordinators_secrets_from_workers():
    assert set(re.findall(r"\$\{\w+_PASSWORD(..)", (DEPLOY / "compose.yaml").read_text("utf-8"))) == {":?"}
    for name in ("worker-1", "worker-2"):
        assert "environment" not in COMPOSE[name]
        assert COMPOSE[name]["volumes"] == ["./workspace:/workspace:ro", f"{name}:/workspace/state"]
