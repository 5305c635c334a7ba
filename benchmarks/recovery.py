"""Times how long work stands still after a node, or the leading coordinator, has died or frozen.

python -m benchmarks.recovery
"""

import time

from benchmarks.common import a_site, heading, row
from tests.harness import free_port, step, until
from tests.servers import Postgres
from tests.system.conftest import Lab


def until_work_moves(fault):
    with a_site(Lab) as lab:
        lab.start("serve")
        doomed = lab.worker("a")
        lab.submit(step("s", "t.wait", name="tries", gate="never"))
        lab.await_line("tries")
        lab.worker("b")
        began = time.monotonic()
        getattr(doomed, fault)()
        lab.await_line("tries", 2)
        return time.monotonic() - began


def until_the_standby_works(fault, postgres):
    with a_site(Lab) as lab:
        lab.env["ZHAOBAN_DATABASE_URL"] = postgres.new_database()
        leader, port = lab.start("serve"), free_port()
        lab.worker("a", "--coordinator", f"{lab.url},http://127.0.0.1:{port}")
        lab.port = port
        standby = lab.start("serve", wait=False)
        until(lambda: "备机" in standby.log.read_text())
        time.sleep(2)
        began = time.monotonic()
        getattr(leader, fault)()
        until(lab.is_healthy)
        leads = time.monotonic() - began
        assert lab.run(step("s", "t.echo"))["state"] == "completed"
        return leads, time.monotonic() - began


def main():
    postgres = Postgres().start()
    heading("Fault", "Its node's step starts elsewhere", "The standby leads", "It has finished a new run")
    try:
        for fault in ("kill", "freeze"):
            row(fault, until_work_moves(fault), *until_the_standby_works(fault, postgres))
    finally:
        postgres.stop()


if __name__ == "__main__":
    main()
