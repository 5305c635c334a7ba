"""Plugins, packages, workflows and settings that change under a running site."""

import json
import shutil
import sys
from contextlib import suppress

import psutil
import pytest

from tests.harness import step, until
from tests.plugins import install, offline, plugin, wheel

WAITS = """
import os, pathlib, time
def wait(name):
    witness = pathlib.Path(os.environ["WITNESS"])
    (witness / name).write_text("started")
    while not (witness / f"{name}-go").exists():
        time.sleep(0.02)
"""


@pytest.fixture(scope="module")
def lab(shared_lab):
    lab = shared_lab
    (lab.root / "packages").mkdir()
    lab.env |= offline(lab.root) | {"PYTHONPATH": str(lab.root / "packages")}
    lab.write("plugins/from_the_start.py", "import os\nos.nothing\n")
    lab.start("up", "--workers", 1)
    return lab


def skills(lab):
    return {spec["name"]: spec for spec in lab.get("/api/skills")["skills"]}


def output(lab, name, **params):
    run = lab.run(step("s", name, **params))
    return run["steps"][0].get("output") if run["state"] == "completed" else run


def await_output(lab, name, expected, **params):
    until(lambda: name in skills(lab) and output(lab, name, **params) == expected, what=lambda: alerts(lab))


def alerts(lab):
    """From the log, where they stand a second before they reach the admin."""
    lines = lab.coordinator.log.read_text("utf-8").split("\n")[:-1]
    return "\n".join(json.loads(line)["text"] for line in lines if '"alert"' in line)


def await_alert(lab, words):
    until(lambda: words in alerts(lab), what=lambda: alerts(lab))


def kill_children(lab):
    children = []
    for each in lab.coordinator.family():
        with suppress(psutil.NoSuchProcess):
            if "--multiprocessing-fork" in each.cmdline():
                each.kill()
                children.append(each)
    assert children
    until(lambda: not any(map(is_alive, children)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stock(answer):
    options = 'effect="none", says=["查一下{thing}的库存"]'
    answer = f'(thing == "慢" and wait("look")) or {answer}'
    return plugin("stock.look", answer, params="thing: str", options=options, top=WAITS)


def greeting(value):
    return f"name: say.hi\nsteps:\n  - {{skill: t.echo, params: {{value: {value}}}}}\n"


def test_a_file_a_package_a_workflow_and_a_far_nodes_file_from_their_drop_to_their_removal(lab):
    """Side by side, since each change takes a moment to be noticed."""
    chat, packages, far = lab.chat(), lab.root / "packages", lab.root / "far" / "plugins" / "far.py"

    def await_outputs(*expected):
        await_output(lab, "stock.look", expected[0], thing="螺丝")
        for name, each in zip(("acme.hello", "say.hi", "far.hello"), expected[1:], strict=True):
            await_output(lab, name, each)

    far.parents[1].mkdir()
    lab.write("plugins/stock.py", stock('f"{thing}还有 3 件"'))
    install(packages, "acme", "1.0", plugin("acme.hello", '"1.0"'))
    lab.write("workflows/hi.yaml", greeting("甲"))
    node = lab.worker("far", folder=far.parents[1])
    far.parent.mkdir()
    far.write_text(plugin("far.hello", '"远"'), "utf-8")
    await_outputs("螺丝还有 3 件", "1.0", "甲", "远")
    until(lambda: "的库存" in str(chat.ask("wang", "帮助")))
    assert "螺丝还有 3 件" in chat.ask("wang", "查一下螺丝的库存")["text"]

    running = lab.submit(step("s", "stock.look", thing="慢"))
    lab.await_line("look")
    lab.write("plugins/stock.py", stock('"第二版"'))
    (packages / "acme" / "__init__.py").write_text(plugin("acme.hello", '"1.1"'), "utf-8")
    lab.write("workflows/hi.yaml", greeting("乙"))
    until(lambda: "第二版" in (lab.folder / "state" / "plugins.json").read_text())
    lab.open("look-go")
    assert lab.look(running)["steps"][0]["output"] == "慢还有 3 件"
    await_outputs("第二版", "1.1", "乙", "远")

    lab.write("plugins/stock.py", "\n\ndef (")
    shutil.rmtree(packages / "acme-1.0.dist-info")
    install(packages, "acme", "2.0", "\nimport nowhere_to_be_found")
    lab.write("workflows/hi.yaml", greeting("["))
    lab.write("workflows/taken.yaml", "steps: [{skill: t.echo}]\nname: t.echo")
    far.write_text("raise SystemExit")
    faults = ["from_the_start.py 第 2 行", "stock.py 第 3 行", "__init__.py 第 2 行", "hi.yaml 第 3 行"]
    faults += ["taken.yaml 第 2 行：已经有一个叫 t.echo", f"节点 far 没能加载 {far} 第 1 行"]
    for words in faults:
        await_alert(lab, words)
    kill_children(lab)
    assert output(lab, "stock.look", thing="螺丝") == "第二版"
    assert [output(lab, name) for name in ("acme.hello", "say.hi", "far.hello")] == ["1.1", "乙", "远"]

    (lab.folder / "plugins" / "stock.py").unlink()
    shutil.rmtree(packages / "acme-2.0.dist-info")
    shutil.rmtree(lab.folder / "workflows")
    far.unlink()
    until(lambda: skills(lab).keys().isdisjoint(["stock.look", "acme.hello", "say.hi", "far.hello"]))
    until(lambda: "的库存" not in str(chat.ask("wang", "帮助")))
    lab.write("workflows/hi.yaml", greeting("丙"))
    await_output(lab, "say.hi", "丙")
    node.stop()

    def told():
        return "\n".join(message["text"] for message in lab.chat("@zhang").replies())

    until(lambda: all(words in told() for words in faults), what=told)
    assert (told().count("stock.py"), "版本和现在用的不一致" in told()) == (1, False)


def test_an_approval_lapses_when_the_skill_changes_and_a_retry_takes_the_new_version(lab):
    top = "from zhaoban import NotDone\ndef refuse():\n    raise NotDone('还不行。')"

    def write(params, answer):
        lab.write("plugins/pay.py", plugin("pay.out", answer, params=params, options='risk="high"', top=top))
        until(lambda: len(skills(lab).get("pay.out", {}).get("params", ())) == params.count(":"))

    def approve():
        approver.click("li", until(lambda: (card := approver.reply())["buttons"] and card), "批准")

    approver = lab.chat("@li")
    write("to: str", '"第一版"')
    run_id = lab.submit(step("s", "pay.out", to="甲"))
    lab.await_state(run_id, "waiting")
    write("to: str, a: int = 0", "refuse()")
    approve()
    approve()
    until(lambda: lab.look(run_id, 0)["steps"][0]["actions"])
    write("to: str, a: int = 0, b: int = 0", '"第三版"')
    until(lambda: lab.look(run_id, 0)["holds"])
    if lab.look(run_id, 0)["holds"][0]["kind"] == "takeover":  # On a slow machine the retries have run out.
        lab.decide(run_id, "retry")
    approve()
    assert lab.await_state(run_id, "completed")["steps"][0]["output"] == "第三版"


def test_two_plugins_have_two_versions_of_a_library_that_the_product_uses_too(lab):
    top = (
        "import urllib3\ndef saved(ctx):\n    (ctx.scratch / 'a').touch()\n    return ctx.save(ctx.scratch / 'a').name"
    )
    for number in "12":
        wheel(lab.folder / "wheels", "urllib3", f"0.{number}")
        code = plugin(f"lib.v{number}", "saved(ctx) + urllib3.VERSION", top=top, needs=[f"urllib3==0.{number}"])
        lab.write(f"plugins/v{number}.py", code)
    lab.write("plugins/v3.py", plugin("lib.v3", needs=["urllib3==0.3"]))
    await_output(lab, "lib.v1", "a0.1")
    await_output(lab, "lib.v2", "a0.2")
    await_alert(lab, "v3.py 第 1 行：它的依赖没装上")
    assert "urllib3==0.3" in alerts(lab)


def test_settings_secrets_limits_and_declared_skills_follow_their_files(lab):
    top = "from pydantic import BaseModel\nclass Shop(BaseModel):\n    name: str"
    code = plugin("shop.name", 'ctx.settings("shop", Shop).name', options='effect="none", needs=["shop"]', top=top)
    lab.write("secrets.env", "SHOP_NAME=一号店")
    lab.write("zhaoban.toml", '[plugins.shop]\nname = "${SHOP_NAME}"\n', "a")
    lab.write("plugins/shop.py", code)
    await_output(lab, "shop.name", "一号店")
    script = f'[scripts."shop.open"]\ndescription = "开店"\ncommand = ["{sys.executable}", "-c", "print(1)"]\n'
    lab.write("zhaoban.toml", '[skills."shop.name"]\napprovals = 1\n' + script, "a")
    until(lambda: lab.run(step("s", "shop.name"))["state"] == "waiting" and "shop.open" in skills(lab))
    lab.write("zhaoban.toml", "[broken", "a")
    await_alert(lab, "不是有效的 TOML")
    assert "shop.open" in skills(lab)


@pytest.mark.parametrize(("ending", "code"), [("os._exit(1)", "crashed"), ("time.sleep(600)", "timeout")])
def test_a_child_takes_what_it_started_with_it(lab, ending, code):
    top = f"""
import os, pathlib, shutil, subprocess, time
def start():
    sleeper = subprocess.Popen([shutil.which("sleep"), "60"], close_fds=False, start_new_session=True, env={{}})
    pathlib.Path(os.environ["WITNESS"], "{code}").write_text(str(sleeper.pid))
    {ending}
"""
    lab.write(f"plugins/{code}.py", plugin(f"ends.{code}", "start()", options="timeout=1", top=top))
    until(lambda: f"ends.{code}" in skills(lab))
    assert output(lab, f"ends.{code}")["steps"][0]["error"]["code"] == code
    pid = int(lab.lines(code)[0])
    with suppress(psutil.NoSuchProcess):
        sleeper = psutil.Process(pid)
        until(lambda: not is_alive(sleeper))
