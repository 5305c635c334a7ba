"""What nodes do while their coordinator is away, and when another takes over."""

import shutil
import signal

import pytest

from tests.harness import Process, free_port, step, until


def alerts(lab):
    return "\n".join(message["text"] for message in lab.chat("@zhang").replies())


def test_a_node_that_does_not_come_back_after_a_restart_is_missed_unless_it_left(lab):
    lab.start("serve")
    pair = {name: lab.worker(name) for name in "ab"}
    pair["a"].stop()
    lab.await_node("a", "offline")
    lab.coordinator.kill()
    pair["b"].kill()
    lab.start("serve")
    until(lambda: "失联" in alerts(lab))
    assert ("节点 a" in alerts(lab), "节点 b" in alerts(lab)) == (False, True)


def test_a_result_outlasts_a_killed_coordinator_and_its_valkey(lab):
    lab.start("serve")
    lab.worker("a")
    run_id = lab.submit(step("s", "t.pay", name="kept", before="go"), step("next", "t.echo", "s"))
    lab.await_line("kept-started")
    lab.coordinator.kill()
    lab.open("go")
    lab.await_line("kept")
    lab.start("serve")
    assert lab.look(run_id)["steps"][0]["output"] == "付了"
    assert len(lab.lines("kept")) == 1


def test_a_node_waits_for_its_coordinator_and_joins_through_the_systems_own_redis(lab, require):
    port = str(free_port())
    command = [require(shutil.which("redis-server"), "Redis"), "--port", port, "--bind", "127.0.0.1", "--save", ""]
    lab.processes.append(Process(command, lab.root / "redis.log", cwd=lab.root))
    lab.env |= {"ZHAOBAN_REDIS_URL": f"redis://127.0.0.1:{port}/2", "ZHAOBAN_TOKEN": ""}
    worker = lab.worker("a", wait=False)
    until(lambda: "在等" in worker.log.read_text())
    lab.start("serve")
    lab.token = (lab.folder / "state" / "token").read_text()
    assert lab.run(step("s", "t.pay", name="paid"))["state"] == "completed"


@pytest.mark.parametrize("is_valkey_frozen", [True, False])
def test_a_standby_takes_over_from_a_frozen_leader_which_then_cannot_write(lab, postgres, is_valkey_frozen):
    lab.env["ZHAOBAN_DATABASE_URL"] = postgres.new_database()
    leader, old_url, new_port = lab.start("serve"), lab.url, free_port()
    lab.worker("a", "--coordinator", f"{old_url},http://127.0.0.1:{new_port}")
    run_id = lab.submit(step("s", "t.pay", name="failover", before="go"), step("next", "t.echo", "s"))
    lab.await_line("failover-started")
    lab.port = new_port
    standby = lab.start("serve", wait=False)
    until(lambda: "备机" in standby.log.read_text())
    assert not lab.is_healthy()

    leader.freeze() if is_valkey_frozen else leader.popen.send_signal(signal.SIGSTOP)
    lab.open("go")
    until(lab.is_healthy)
    assert lab.look(run_id)["state"] == "completed"
    leader.thaw()
    assert leader.popen.wait(30) == 1
    assert "已经接手" in leader.log.read_text()
    assert len(lab.lines("failover")) == 1


def test_up_leaves_nothing_behind_even_when_killed(lab):
    coordinator = lab.start("up", "--workers", 1)
    family = coordinator.family()
    assert len(family) >= 4
    coordinator.stop(signal.SIGKILL)
    until(lambda: all(not each.is_running() or each.status() == "zombie" for each in family))
