"""Times how long work stands still after a node, or the leading coordinator, has died or frozen.

python -m benchmarks.recovery
"""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.harness import free_port, step, until
from tests.servers import Postgres
from tests.system.conftest import Lab


@contextmanager
def a_lab():
    with tempfile.TemporaryDirectory() as root:
        lab = Lab(Path(root))
        try:
            yield lab
        finally:
            lab.kill_all()


def until_work_moves(fault):
    with a_lab() as lab:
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
    with a_lab() as lab:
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
    print("| Fault | Its node's step starts elsewhere | The standby leads | It has finished a new run |")
    print("|---|---|---|---|")
    try:
        for fault in ("kill", "freeze"):
            times = until_work_moves(fault), *until_the_standby_works(fault, postgres)
            print(f"| {fault} |", *(f"{seconds:.1f} s |" for seconds in times), flush=True)
    finally:
        postgres.stop()


if __name__ == "__main__":
    main()
