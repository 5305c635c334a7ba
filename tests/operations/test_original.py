"""A restored copy beside its original."""

import time

from tests.harness import until
from tests.operations.test_running import logged, query
from tests.system.platforms import WeCom

SCHEDULE = 'name: 付款\nwhen: "@yearly"\nsteps: [{skill: chat.post, params: {to: [运营群], text: 付款}}]'


def test_a_copy_stands_back_while_the_original_runs(offices, tmp_path):
    with WeCom() as wecom:
        old, new, file = offices("old").furnish(wecom.settings()), offices("new"), tmp_path / "b"
        old.start("serve")
        wecom.wait_connected()
        old.command("backup", file)
        new.command("restore", file)
        new.write("schedules/pay.yaml", SCHEDULE)
        new.start("serve")
        assert new.request("POST", "/api/events/refunds", {"id": "1", "object": "订单", "payload": {}}).status == 503
        assert new.chat().ask("wang", "帮助")
        assert any(old.url in line["text"] for line in logged(new, "alert"))
        assert (new.get("/api/schedules")["schedules"], wecom.calls["aibot_subscribe"]) == ([], 1)

        old.kill_all()
        new.kill_all()
        stopped_at = time.time()
        new.start("serve")
        until(lambda: new.get("/api/schedules")["schedules"] and wecom.calls["aibot_subscribe"] == 2)
        # The original has been at work until now.
        assert query(new, "SELECT resumed_at FROM restores")[0] > stopped_at
