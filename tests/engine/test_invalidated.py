import pytest

from skills.errors import PAGE_TIMEOUT, Invalidated, NotDone
from tests.engine.desk import Desk
from tests.harness import step


@pytest.mark.parametrize("skill", ["read", "pay"])
@pytest.mark.parametrize(("can_replan", "asked"), [(True, "replan"), (False, "takeover")])
def test_an_invalidated_step_is_neither_retried_nor_in_doubt(skill, can_replan, asked):
    desk = Desk(step("a", skill))
    desk.rules.can_replan = can_replan
    desk.finish("a", diagnosis=Invalidated("找不到「导出」。", controls=["按钮「下载」"]).diagnosis)
    (failed,) = desk.run.steps
    assert [action.state for action in failed.actions] == ["invalidated"]
    assert (desk.hold.kind, failed.doubt, failed.diagnosis.controls) == (asked, False, ["按钮「下载」"])


def test_nobody_is_kept_waiting_for_a_page_that_has_twice_not_loaded():
    desk, slow = Desk(step("a", "read")), NotDone("没有加载完。", code=PAGE_TIMEOUT).diagnosis
    desk.finish("a", diagnosis=slow)
    desk.sleep()
    desk.finish("a", diagnosis=slow)
    assert desk.hold.kind == "takeover"
