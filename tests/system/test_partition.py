"""A coordinator and two nodes, each in a network namespace of its own, and none able to see another's folder."""

import ctypes
import os
import secrets
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.harness import ZHAOBAN, Process, Site, environment, step, until, zhaoban

HUB, NODES = "192.0.2.1", {"a": "192.0.2.2", "b": "192.0.2.3"}


def ip(line):
    subprocess.run(["ip", *line.split()], check=True, capture_output=True)


def enter(namespace):
    """This thread only, with the sockets and processes that it makes."""
    assert ctypes.CDLL(None).setns(namespace.fileno(), 0) == 0


class Machines(Site):
    """The test runs in the hub's namespace, which has one cable to each node and none to anywhere else."""

    def __init__(self, root, prefix):
        super().__init__(root)
        self.prefix = prefix
        for name in NODES:
            (root / name).mkdir()

    def serve(self):
        """With no host and no port but those in the settings."""
        coordinator = self.spawn("serve", "--workspace", self.folder, log="coordinator")
        until(self.is_healthy, 60)
        return coordinator

    def cable(self, name, state):
        ip(f"-n {self.prefix}-hub link set to-{name} {state}")

    def join(self, name):
        """Runs the line that `node add` prints, in an empty folder, with the other folders covered over."""
        said = self.command("node", "add", name).stdout
        printed = next(line for line in said.splitlines() if "zhaoban worker" in line)
        others = [self.folder, *(self.root / other for other in NODES if other != name)]
        script = "".join(f"mount -t tmpfs none {shlex.quote(str(other))} && " for other in others) + printed
        programs = Path(ZHAOBAN[0]).parent
        env = environment(PATH=f"{programs}:{os.environ['PATH']}", WITNESS=str(self.root / name))
        command = ["ip", "netns", "exec", f"{self.prefix}-{name}", "sh", "-c", script]
        self.processes.append(Process(command, self.root / f"{name}.log", env=env, cwd=self.root / name))
        return said

    def effects(self, file):
        return {name: len((self.root / name / file).read_text().splitlines()) for name in self.having(file)}

    def having(self, file):
        return [name for name in NODES if (self.root / name / file).exists()]


@pytest.fixture
def machines(tmp_path, monkeypatch):
    monkeypatch.setattr("tests.harness.may_fork", False)  # A forked process would be in the wrong namespace.
    prefix = f"zhaoban-{secrets.token_hex(4)}"
    with ExitStack() as stack:
        for name in ("hub", *NODES):
            try:
                ip(f"netns add {prefix}-{name}")
            except (OSError, subprocess.CalledProcessError) as error:
                pytest.skip(f"network namespaces cannot be made here: {error}")
            stack.callback(ip, f"netns delete {prefix}-{name}")
            ip(f"-n {prefix}-{name} link set lo up")
        for name, address in NODES.items():
            ip(f"-n {prefix}-hub link add name to-{name} type veth peer name to-hub netns {prefix}-{name}")
            for place, other, here, there in (("hub", name, HUB, address), (name, "hub", address, HUB)):
                ip(f"-n {prefix}-{place} address add {here} peer {there} dev to-{other}")
                ip(f"-n {prefix}-{place} link set to-{other} up")
        stack.callback(enter, stack.enter_context(Path("/proc/thread-self/ns/net").open()))
        enter(stack.enter_context(Path(f"/run/netns/{prefix}-hub").open()))
        machines = Machines(tmp_path, prefix)
        stack.callback(machines.close)
        yield machines


def pass_a_file(site, writer, reader):
    text = f"从 {writer} 到 {reader}"
    run = site.run(step("w", "t.write", text=text) | {"node": writer}, step("r", "t.read", "w") | {"node": reader})
    assert [each["node"] for each in run["steps"]] == [writer, reader]
    assert run["steps"][1]["output"] == text


def test_nodes_that_share_nothing_outlast_a_partition_and_repeat_no_effect(machines):
    site = machines
    assert zhaoban("init", site.folder, "--url", f"{HUB}:{site.port}", stdin="").returncode == 0
    coordinator = site.serve()
    for name in NODES:
        said = site.join(name)
        assert f"--coordinator http://{HUB}:{site.port}\n" in said
        assert f" {site.port + 1} 端口" in said
    for name in NODES:
        site.await_node(name, "online")
        (site.root / name / "plugins").mkdir()
        shutil.copy(Path(__file__).with_name("probe_plugin.py"), site.root / name / "plugins" / "probe.py")
    until(lambda: all("t.pay" in node["skills"] for node in site.get("/api/nodes")["nodes"]))
    pass_a_file(site, "a", "b")

    # Each node has one slot, so one pays and the other reads. The payer is cut off first.
    paying = site.submit(step("s", "t.pay", name="paid", before="pay"), step("next", "t.echo", "s"))
    (payer,) = until(lambda: site.having("paid-started"))
    reading = site.submit(step("s", "t.wait", name="reading", gate="read"))
    (reader,) = until(lambda: site.having("reading"))
    site.cable(payer, "down")
    (site.root / payer / "pay").touch()
    assert site.look(paying)["steps"][0]["in_doubt"]
    assert until(lambda: site.effects("paid")) == {payer: 1}
    site.cable(payer, "up")
    assert site.await_state(paying, "completed")["steps"][0]["output"] == "付了"

    site.cable(reader, "down")
    (site.root / payer / "read").touch()
    moved = site.look(reading)
    assert (moved["state"], moved["steps"][0]["node"]) == ("completed", payer)
    site.await_node(reader, "offline")
    (site.root / reader / "read").touch()
    site.cable(reader, "up")
    site.await_node(reader, "online")
    pass_a_file(site, "b", "a")

    coordinator.kill()
    site.serve()
    pass_a_file(site, "a", "b")
    assert f" {site.port + 1} 端口" in site.command("node", "add", "c").stdout
    assert site.effects("paid") == site.effects("paid-started") == {payer: 1}
    assert site.look(reading)["steps"][0]["node"] == payer
