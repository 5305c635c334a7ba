"""The commands for schedules."""

from typing import Any

from zhaoban.admin import Admin, row
from zhaoban.states import FIRINGS, SCHEDULES, padded


class ScheduleAdmin(Admin):
    def show_all(self) -> None:
        schedules = list(self._pages("/schedules?limit=1000", "schedules", "after"))
        for schedule in schedules:
            _show(schedule)
        if not schedules:
            row("没有定时任务。")

    def show(self, number: int) -> None:
        schedule = self._call("GET", f"/schedules/{number}")
        _show(schedule)
        for firing in schedule["firings"]:
            row("", _minute(firing["due"]), padded(FIRINGS[firing["state"]]), firing["run"] or "", firing["note"])

    def change(self, number: int, **changes: object) -> None:
        schedule = self._call("PATCH", f"/schedules/{number}", changes)
        _show(schedule)
        if schedule["awaits_approval"]:
            row("其中有需要审批的操作，批准以后才生效。")

    def fire(self, number: int) -> None:
        row(f"已经开始：zhaoban runs show {self._call('POST', f'/schedules/{number}/runs')['id']}")

    def delete(self, number: int) -> None:
        self._call("DELETE", f"/schedules/{number}")
        row(f"已删除。想再用：zhaoban schedules resume {number}")


def _show(schedule: dict[str, Any]) -> None:
    file = f"（schedules/{schedule['file']}）" if schedule["file"] else ""
    row(
        schedule["id"],
        padded(SCHEDULES[schedule["state"]]),
        schedule["owner"] or "管理员",
        schedule["when"],
        schedule["description"] + file,
    )
    if schedule["next"]:
        row("", "接下来：" + "、".join(map(_minute, schedule["next"])))


def _minute(iso: str) -> str:
    return iso[:16].replace("T", " ")
